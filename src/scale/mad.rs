//! The scale s, and residuals in its units, over the whole range of floats.

use crate::kernel::Standardizer;

/// Φ⁻¹(¾), the median absolute deviation of a standard Gaussian.
pub(crate) const GAUSSIAN_MAD: f64 = 0.6744897501960817;

/// s as a quotient, because s can overflow where the MAD does not.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Scale {
    spread: f64,
    divisor: f64,
}

impl Scale {
    pub(crate) fn fixed(scale: f64) -> Self {
        Self { spread: scale, divisor: 1.0 }
    }

    /// The `given` scale, or else the one that goes with this median absolute deviation.
    pub(crate) fn new(given: Option<f64>, deviation: f64) -> Self {
        given.map_or(Self { spread: deviation, divisor: GAUSSIAN_MAD }, Self::fixed)
    }

    pub(crate) fn value(self) -> f64 {
        self.spread / self.divisor
    }

    pub(crate) fn is_zero(self) -> bool {
        self.spread == 0.0
    }

    pub(crate) fn is_finite(self) -> bool {
        self.spread.is_finite()
    }

    /// From units of s to units of the data.
    pub(crate) fn length(self, residual: f64) -> f64 {
        residual / self.divisor * self.spread
    }

    /// From units of the data to units of s.
    pub(crate) fn residual(self, length: f64) -> f64 {
        length / self.spread * self.divisor
    }

    /// The length that a lane's accuracy is measured against.
    pub(crate) fn resolution(self, deviation: f64, range: f64) -> f64 {
        if deviation > 0.0 && deviation.is_finite() { deviation } else { self.value().min(range) }
    }

    pub(crate) fn standardizer(self, center: f64) -> Standardizer<f64> {
        // A quarter keeps a difference from overflowing. The large unit does that for 1/s.
        let is_tiny = self.spread < 1e-290 && center.abs() < 1e200;
        let unit = if is_tiny { 2f64.powi(100) } else { 0.25 };
        let gain = (self.divisor / (self.spread * unit)).min(f64::MAX);
        Standardizer { center: center * unit, unit, gain, offset: 0.0 }
    }
}

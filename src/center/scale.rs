//! The scale s, and residuals in its units, over the whole range of floats.

use std::ops::Range;

use super::plan::Plan;
use crate::Result;
use crate::error::require_positive;
use crate::kernel::{BLOCK, Samples, Standardizer};
use crate::simd::{MAX_WIDTH, Register, dispatch};
use crate::table::Table;

/// Φ⁻¹(¾), the median absolute deviation of a standard Gaussian.
const GAUSSIAN_MAD: f64 = 0.6744897501960817;

/// A quarter of the accuracy that is promised, as a share of the lane's MAD. Stopping early and
/// rounding may each cost this much.
pub(super) const TOLERANCE: f64 = 2.5e-13;

/// s as a quotient, because s can overflow where the MAD does not.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Scale {
    spread: f64,
    divisor: f64,
}

impl Scale {
    pub(super) fn fixed(scale: f64) -> Self {
        Self { spread: scale, divisor: 1.0 }
    }

    /// The `given` scale, or else the one that goes with this median absolute deviation.
    pub(super) fn new(given: Option<f64>, deviation: f64) -> Self {
        given.map_or(Self { spread: deviation, divisor: GAUSSIAN_MAD }, Self::fixed)
    }

    pub(super) fn value(self) -> f64 {
        self.spread / self.divisor
    }

    pub(super) fn is_zero(self) -> bool {
        self.spread == 0.0
    }

    pub(super) fn is_finite(self) -> bool {
        self.spread.is_finite()
    }

    /// From units of s to units of the data.
    pub(super) fn length(self, residual: f64) -> f64 {
        residual / self.divisor * self.spread
    }

    /// From units of the data to units of s.
    pub(super) fn residual(self, length: f64) -> f64 {
        length / self.spread * self.divisor
    }

    /// The length that a lane's accuracy is measured against.
    pub(super) fn resolution(self, deviation: f64, range: f64) -> f64 {
        if deviation > 0.0 && deviation.is_finite() { deviation } else { self.value().min(range) }
    }

    /// Keeps an unbounded ψ from overflowing within `reach`. So far out, it does not feel the scale.
    pub(super) fn for_reach(self, plan: &Plan<'_>, reach: f64) -> Self {
        let least = reach * 1e-280;
        if plan.is_unbounded() && self.value() < least { Self::fixed(least) } else { self }
    }

    pub(super) fn standardizer(self, center: f64) -> Standardizer<f64> {
        // A quarter keeps a difference from overflowing. The large unit does that for 1/s.
        let is_tiny = self.spread < 1e-290 && center.abs() < 1e200;
        let unit = if is_tiny { 2f64.powi(100) } else { 0.25 };
        let gain = (self.divisor / (self.spread * unit)).min(f64::MAX);
        Standardizer { center: center * unit, unit, gain }
    }
}

/// A block's residuals, padded with zeros to whole vectors.
pub(super) fn residuals<'a>(
    standardizer: Standardizer<f64>,
    samples: Samples<'_>,
    out: &'a mut [f64],
) -> &'a [f64] {
    dispatch!(f64, zero => {
        for (values, out) in samples.values.chunks(zero.elements().len()).zip(out.chunks_exact_mut(zero.elements().len())) {
            standardizer.splat(zero).residual(zero.load_padded(values, 0.0)).store(out);
        }
    });
    out[samples.len()..].fill(0.0);
    out
}

/// Lends `work` `N` zeroed columns for a block of `len` samples. A short block gets short columns,
/// because zeroing long ones would cost more than its arithmetic.
pub(super) fn with_columns<const N: usize, R>(
    len: usize,
    work: impl FnOnce([&mut [f64]; N]) -> R,
) -> R {
    const SHORT: usize = BLOCK / 8;
    let len = len.next_multiple_of(MAX_WIDTH);
    if len <= SHORT {
        work([[0.0; SHORT]; N].each_mut().map(|column| &mut column[..len]))
    } else {
        work([[0.0; BLOCK]; N].each_mut().map(|column| &mut column[..len]))
    }
}

/// Reads and checks some of the scales that a user gave.
pub(super) fn read_scales(
    scales: Option<&dyn Table>,
    part: Range<usize>,
) -> Result<Option<Vec<f64>>> {
    let Some(scales) = scales else { return Ok(None) };
    let mut read = vec![0.0; part.len()];
    scales.read_lane(0, part, &mut read);
    read.iter().try_for_each(|&scale| require_positive("scale", scale).map(drop))?;
    Ok(Some(read))
}

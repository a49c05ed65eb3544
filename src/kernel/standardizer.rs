//! From samples to residuals.

use crate::simd::{Real, Vector, inlined};

/// Computes (c − x)/s without overflow, for one lane or for a vector of lanes.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Standardizer<N> {
    /// c, times `unit`.
    pub(crate) center: N,
    /// A power of two.
    pub(crate) unit: N,
    /// 1/(s·`unit`).
    pub(crate) gain: N,
    /// What c has beyond `center`, in units of s.
    pub(crate) offset: N,
}

impl<N> Standardizer<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn map<M>(self, convert: impl Fn(N) -> M) -> Standardizer<M> {
        let (center, unit) = (convert(self.center), convert(self.unit));
        Standardizer { center, unit, gain: convert(self.gain), offset: convert(self.offset) }
    }
}

impl<V: Vector> Standardizer<V> {
    /// For c = `origin` + `shift` and s = 1/`gain`, all of a moderate size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn about(origin: V, shift: V, gain: V) -> Self {
        Self { center: origin, unit: origin.splat(1.0), gain, offset: shift * gain }
    }

    /// With residuals that are this many times as large.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn times(self, factor: f64) -> Self {
        Self { gain: self.gain * factor, offset: self.offset * factor, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn with_offset(self, offset: V) -> Self {
        Self { offset, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn residual(self, x: V) -> V {
        x.mul_add(-self.unit, self.center).mul_add(self.gain, self.offset)
    }
}

impl Standardizer<f64> {
    /// As [`Self::residual`], of one number.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(self, x: f64) -> f64 {
        (self.center - x * self.unit) * self.gain + self.offset
    }

    /// Whether `f32` vectors can do the same.
    pub(crate) fn suits_single(self) -> bool {
        self.center.abs() < f32::MODERATE
            && (f32::MODERATE.recip()..f32::MODERATE).contains(&self.gain)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn splat<V: Vector>(self, zero: V) -> Standardizer<V> {
        let center: f64 = V::Real::from_f64(self.center).into();
        let rest = if V::Real::IS_SINGLE { (self.center - center) * self.gain } else { 0.0 };
        Self { center, offset: self.offset + rest, ..self }.map(inlined!(|x| zero.splat(x)))
    }
}

//! The parameter that says where a loss changes its shape.

use std::fmt;

use crate::data::weight_unit;
use crate::error::{Result, require_positive};
use crate::simd::{Real, Vector};

/// A positive size of residual, with what the inner loops need of it worked out once.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Width {
    pub(super) value: f64,
    /// Two factors of 1/`value`, which may itself be out of range. The first is a power of two.
    inverse: [f64; 2],
    /// What rounding `value` to `f32` leaves out.
    beyond_single: f64,
}

impl Width {
    pub(super) fn new(name: &'static str, value: f64) -> Result<Self> {
        require_positive(name, value).map(Self::of)
    }

    pub(super) fn of(value: f64) -> Self {
        let unit = weight_unit(value);
        let beyond_single = value - f64::from(value as f32);
        Self { value, inverse: [unit, (value * unit).recip()], beyond_single }
    }

    /// Whether the width's square and inverse square are far from the ends of `f32`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn suits_single(&self) -> bool {
        (1e-9..=1e9).contains(&self.value)
    }

    /// `x` over the width, without a division.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn divide<V: Vector>(&self, x: V) -> V {
        x * self.inverse[0] * self.inverse[1]
    }

    /// The width less `size`. It keeps its digits where the two are close, even in `f32`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn minus<V: Vector>(&self, size: V) -> V {
        let gap = size.splat(self.value) - size;
        if V::Real::IS_SINGLE { gap + self.beyond_single } else { gap }
    }

    /// Where `size` is at most the width, and not merely at most its nearest `f32`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn covers<V: Vector>(&self, size: V) -> V::Mask {
        if V::Real::IS_SINGLE { self.minus(size).ge(0.0) } else { size.le(self.value) }
    }
}

impl fmt::Debug for Width {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(formatter)
    }
}

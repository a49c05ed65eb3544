//! The two float types.

use fearless_simd::SimdFloatElement;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Send + Sync + Into<f64> + 'static {
    #[doc(hidden)]
    const IS_SINGLE: bool;
    #[doc(hidden)]
    const MANTISSA_BITS: u32 = if Self::IS_SINGLE { 23 } else { 52 };

    #[doc(hidden)]
    const ULP: f64 = if Self::IS_SINGLE { f32::EPSILON as f64 } else { f64::EPSILON };
    /// Lengths from its inverse up to this leave room for products of a few, and for their sums.
    #[doc(hidden)]
    const MODERATE: f64 = if Self::IS_SINGLE { 1e15 } else { 1e280 };

    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;

    /// The lowest bits, as an integer.
    #[doc(hidden)]
    fn low_bits(self) -> usize;

    /// The constant that suits this precision.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pick<C>(single: C, double: C) -> C {
        if Self::IS_SINGLE { single } else { double }
    }
}

impl Real for f32 {
    const IS_SINGLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn low_bits(self) -> usize {
        self.to_bits() as usize
    }
}

impl Real for f64 {
    const IS_SINGLE: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn low_bits(self) -> usize {
        self.to_bits() as usize
    }
}

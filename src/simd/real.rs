//! The two float types.

use fearless_simd::SimdFloatElement;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Send + Sync + Into<f64> + 'static {
    #[doc(hidden)]
    const IS_SINGLE: bool;
    #[doc(hidden)]
    const MANTISSA_BITS: u32 = if Self::IS_SINGLE { 23 } else { 52 };

    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;

    /// The constant that suits this precision.
    #[doc(hidden)]
    #[inline(always)]
    fn pick<C>(single: C, double: C) -> C {
        if Self::IS_SINGLE { single } else { double }
    }
}

impl Real for f32 {
    const IS_SINGLE: bool = true;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const IS_SINGLE: bool = false;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

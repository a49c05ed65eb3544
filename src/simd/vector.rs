//! The vector traits that formulas and kernels are written against.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::Real;

/// The most elements that a vector holds at any level. Only an interleaved pair of `f32` holds
/// twice as many.
pub(crate) const MAX_WIDTH: usize = 16;

/// A SIMD vector of floats. Write a formula once against this trait, and it runs on every
/// instruction set.
///
/// Operators and methods take another vector or an `f64` on the right. Force the formula inline,
/// or it is compiled without the wide instructions. Do so only in optimized builds, since in the
/// others that takes a large stack.
///
/// ```
/// use genhuber::{Mask, Vector};
///
/// #[cfg_attr(not(debug_assertions), inline(always))]
/// fn softplus<V: Vector>(x: V) -> V {
///     x.gt(0.0).select(x, 0.0) + (-x.abs()).exp().ln_1p()
/// }
/// ```
///
/// The trait is sealed: only this crate implements it.
pub trait Vector:
    Register
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// The result of a comparison.
    type Mask: Mask<Self>;

    /// A vector of this type with `value` in every element.
    fn splat(self, value: f64) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude of `self` with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// `self * factor + term`, fused where the processor can.
    fn mul_add(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self;
    /// The smaller of the two. A NaN in `self` stays NaN.
    fn min(self, other: impl Operand<Self>) -> Self;
    /// The larger of the two. A NaN in `self` stays NaN.
    fn max(self, other: impl Operand<Self>) -> Self;
    /// Where `self < other`.
    fn lt(self, other: impl Operand<Self>) -> Self::Mask;
    /// Where `self <= other`.
    fn le(self, other: impl Operand<Self>) -> Self::Mask;
    /// Where `self == other`.
    fn eq(self, other: impl Operand<Self>) -> Self::Mask;

    /// Where `self > other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn gt(self, other: impl Operand<Self>) -> Self::Mask {
        other.like(self).lt(self)
    }

    /// Where `self >= other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ge(self, other: impl Operand<Self>) -> Self::Mask {
        other.like(self).le(self)
    }

    /// Where `self` is NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_nan(self) -> Self::Mask {
        !self.eq(self)
    }

    /// `1 / self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recip(self) -> Self {
        self.splat(1.0) / self
    }

    /// eˣ.
    fn exp(self) -> Self;

    /// eˣ − 1, accurate near 0.
    fn exp_m1(self) -> Self;

    /// The natural logarithm.
    fn ln(self) -> Self;

    /// log(1 + x), accurate near 0.
    fn ln_1p(self) -> Self;
}

/// One truth value for each element of a [`Vector`]. Only this crate implements it.
pub trait Mask<V: Vector>:
    Bits + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    /// Takes each element from `if_true` or `if_false`. Both are always computed.
    fn select(self, if_true: impl Operand<V>, if_false: impl Operand<V>) -> V;
}

/// The part of a mask that only kernels use.
pub trait Bits: Copy {
    /// Bit `i` is element `i`.
    #[doc(hidden)]
    fn bits(self) -> u64;

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any(self) -> bool {
        self.bits() != 0
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(self) -> usize {
        self.bits().count_ones() as usize
    }
}

/// A vector, or an `f64` that stands for a vector of that value.
pub trait Operand<V> {
    fn like(self, vector: V) -> V;
}

impl<V: Vector> Operand<V> for V {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn like(self, _: V) -> V {
        self
    }
}

impl<V: Vector> Operand<V> for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn like(self, vector: V) -> V {
        vector.splat(self)
    }
}

/// The part of a vector that only kernels use: memory, bits and sums across elements.
pub trait Register: Copy {
    #[doc(hidden)]
    type Real: Real;
    #[doc(hidden)]
    const WIDTH: usize;

    /// The first `WIDTH` elements of `source`.
    #[doc(hidden)]
    fn load(self, source: &[Self::Real]) -> Self;
    #[doc(hidden)]
    fn store(self, target: &mut [Self::Real]);
    #[doc(hidden)]
    fn elements(&self) -> &[Self::Real];
    /// Moves the elements that `keep` marks to the front.
    #[doc(hidden)]
    fn compress(self, keep: <Self as Vector>::Mask) -> Self
    where
        Self: Vector;
    #[doc(hidden)]
    fn sum(self) -> f64;
    /// Adds the elements' bits as integers.
    #[doc(hidden)]
    fn add_bits(self, other: Self) -> Self;
    /// Shifts each element's lowest bits up into its exponent field.
    #[doc(hidden)]
    fn mantissa_to_exponent(self) -> Self;
    /// Shifts each element's exponent field down, and sets it into the lowest bits of `base`.
    #[doc(hidden)]
    fn exponent_to_mantissa(self, base: Self) -> Self;

    /// As `load`, but fills in for what `source` is too short to give.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load_padded(self, source: &[Self::Real], fill: f64) -> Self {
        if source.len() >= Self::WIDTH {
            return self.load(source);
        }
        let mut padded = [Self::Real::from_f64(fill); 2 * MAX_WIDTH];
        for (index, slot) in padded[..Self::WIDTH].iter_mut().enumerate() {
            *slot = source.get(index).copied().unwrap_or(*slot);
        }
        self.load(&padded)
    }
}

/// The elements of some vectors, one vector after another.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn flatten<V: Register>(vectors: &[V]) -> &[V::Real] {
    const { assert!(size_of::<V>() == V::WIDTH * size_of::<V::Real>()) };
    // SAFETY: each vector holds `V::WIDTH` floats in order, and the assertion leaves no room for
    // anything else.
    unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * V::WIDTH) }
}

/// Likewise, to write to.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn flatten_mut<V: Register>(vectors: &mut [V]) -> &mut [V::Real] {
    let len = flatten(vectors).len();
    // SAFETY: as in `flatten`, and any floats make a vector.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), len) }
}

/// As [`f64::midpoint`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn midpoint<V: Vector>(lower: V, upper: V) -> V {
    let sum = lower + upper;
    sum.abs().lt(f64::INFINITY).select(sum * 0.5, lower * 0.5 + upper * 0.5)
}

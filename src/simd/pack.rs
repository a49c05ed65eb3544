//! The one implementation of the vector traits, over the SIMD crate's native-width types.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::{Bytes, ExtractToken, Select, Simd, SimdBase, SimdFloat, SimdMask};

use super::math::elementary_functions;
use super::real::Real;
use super::vector::{Bits, Mask, Operand, Register, Vector};

/// A native-width vector of `T` on the instruction set `S`.
#[derive(Clone, Copy)]
pub(crate) struct Pack<S: Simd, T: Real>(T::Native<S>);

#[derive(Clone, Copy)]
pub(crate) struct PackMask<S: Simd, T: Real>(<T::Native<S> as SimdBase<S>>::Mask);

impl<S: Simd, T: Real> Pack<S, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn zero(simd: S) -> Self {
        Self(SimdBase::splat(simd, T::default()))
    }

    /// By `bitcast`, because the SIMD crate's `to_bits` and `from_bits` are not always inlined.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bits(self) -> <T::Native<S> as SimdFloat<S>>::Bits {
        self.0.bitcast()
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd, T: Real, R: Operand<Self>> $operator<R> for Pack<S, T> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: R) -> Self {
                Self(self.0.$method(other.like(self).0))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, T: Real> Neg for Pack<S, T> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// The min and max instructions of these processors return a NaN in their second operand.
const MIN_MAX_KEEP_NAN: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

impl<S: Simd, T: Real> Vector for Pack<S, T> {
    type Mask = PackMask<S, T>;

    elementary_functions!();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn splat(self, value: f64) -> Self {
        Self(SimdBase::splat(self.0.token(), T::from_f64(value)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mul_add(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self {
        Self(self.0.mul_add(factor.like(self).0, term.like(self).0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn min(self, other: impl Operand<Self>) -> Self {
        let other = other.like(self);
        if MIN_MAX_KEEP_NAN {
            Self(other.0.min(self.0))
        } else {
            other.lt(self).select(other, self)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max(self, other: impl Operand<Self>) -> Self {
        let other = other.like(self);
        if MIN_MAX_KEEP_NAN {
            Self(other.0.max(self.0))
        } else {
            other.gt(self).select(other, self)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lt(self, other: impl Operand<Self>) -> Self::Mask {
        PackMask(self.0.simd_lt(other.like(self).0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn le(self, other: impl Operand<Self>) -> Self::Mask {
        PackMask(self.0.simd_le(other.like(self).0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn eq(self, other: impl Operand<Self>) -> Self::Mask {
        PackMask(self.0.simd_eq(other.like(self).0))
    }
}

impl<S: Simd, T: Real> Register for Pack<S, T> {
    type Real = T;
    const WIDTH: usize = <T::Native<S> as SimdBase<S>>::LEN;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(self, source: &[T]) -> Self {
        Self(SimdBase::from_slice(self.0.token(), &source[..Self::WIDTH]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store(self, target: &mut [T]) {
        self.0.store_slice(&mut target[..Self::WIDTH]);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements(&self) -> &[T] {
        self.0.as_slice()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress(self, keep: <Self as Vector>::Mask) -> Self {
        if Self::WIDTH == 2 {
            // Whatever is kept of a pair, a gap at the front can only be filled by its second.
            return keep.select(self, self.elements()[1].into());
        }
        Self(self.0.compress(keep.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sum(self) -> f64 {
        self.0.reduce_sum().into()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_bits(self, other: Self) -> Self {
        Self((self.bits() + other.bits()).bitcast())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mantissa_to_exponent(self) -> Self {
        Self((self.bits() << T::MANTISSA_BITS).bitcast())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exponent_to_mantissa(self, base: Self) -> Self {
        Self(((self.bits() >> T::MANTISSA_BITS) | base.bits()).bitcast())
    }
}

impl<S: Simd, T: Real> Mask<Pack<S, T>> for PackMask<S, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(
        self,
        if_true: impl Operand<Pack<S, T>>,
        if_false: impl Operand<Pack<S, T>>,
    ) -> Pack<S, T> {
        let zero = Pack::zero(self.0.token());
        Pack(self.0.select(if_true.like(zero).0, if_false.like(zero).0))
    }
}

impl<S: Simd, T: Real> Bits for PackMask<S, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bits(self) -> u64 {
        self.0.to_bitmask()
    }
}

impl<S: Simd, T: Real> Not for PackMask<S, T> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<S: Simd, T: Real> BitAnd for PackMask<S, T> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<S: Simd, T: Real> BitOr for PackMask<S, T> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

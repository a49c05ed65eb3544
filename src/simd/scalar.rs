//! One `f64` as a vector, so that a formula for many lanes also serves a single one.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::vector::{Bits, Mask, Operand, Register, Vector};

#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Scalar(pub(crate) f64);

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<R: Operand<Self>> $operator<R> for Scalar {
            type Output = Self;

            #[inline]
            fn $method(self, other: R) -> Self {
                Self(self.0.$method(other.like(self).0))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

/// Each method's result, from the floats that it is called on.
macro_rules! methods {
    ($($method:ident($own:ident $(, $operand:ident)*) -> $output:ty = $result:expr;)*) => {$(
        #[inline]
        fn $method(self $(, $operand: impl Operand<Self>)*) -> $output {
            let $own = self.0;
            $(let $operand = $operand.like(self).0;)*
            $result
        }
    )*};
}

impl Neg for Scalar {
    type Output = Self;

    methods!(neg(x) -> Self = Self(-x););
}

impl Vector for Scalar {
    type Mask = bool;

    methods! {
        abs(x) -> Self = Self(x.abs());
        sqrt(x) -> Self = Self(x.sqrt());
        exp(x) -> Self = Self(x.exp());
        exp_m1(x) -> Self = Self(x.exp_m1());
        ln(x) -> Self = Self(x.ln());
        ln_1p(x) -> Self = Self(x.ln_1p());
        // Outside a kernel, a fused product would be a call into the C library.
        mul_add(x, factor, term) -> Self = Self(x * factor + term);
        min(x, other) -> Self = Self(if other < x { other } else { x });
        max(x, other) -> Self = Self(if other > x { other } else { x });
        lt(x, other) -> bool = x < other;
        le(x, other) -> bool = x <= other;
        eq(x, other) -> bool = x == other;
    }

    #[inline]
    fn splat(self, value: f64) -> Self {
        Self(value)
    }

    #[inline]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }
}

impl Register for Scalar {
    type Real = f64;
    const WIDTH: usize = 1;

    methods! {
        sum(x) -> f64 = x;
        mantissa_to_exponent(x) -> Self = Self(f64::from_bits(x.to_bits() << 52));
    }

    #[inline]
    fn load(self, source: &[f64]) -> Self {
        Self(source[0])
    }

    #[inline]
    fn store(self, target: &mut [f64]) {
        target[0] = self.0;
    }

    #[inline]
    fn elements(&self) -> &[f64] {
        std::slice::from_ref(&self.0)
    }

    #[inline]
    fn compress(self, _: bool) -> Self {
        self
    }

    #[inline]
    fn add_bits(self, other: Self) -> Self {
        Self(f64::from_bits(self.0.to_bits().wrapping_add(other.0.to_bits())))
    }

    #[inline]
    fn exponent_to_mantissa(self, base: Self) -> Self {
        Self(f64::from_bits(self.0.to_bits() >> 52 | base.0.to_bits()))
    }
}

impl Mask<Scalar> for bool {
    #[inline]
    fn select(self, if_true: impl Operand<Scalar>, if_false: impl Operand<Scalar>) -> Scalar {
        if self { if_true.like(Scalar(0.0)) } else { if_false.like(Scalar(0.0)) }
    }
}

impl Bits for bool {
    #[inline]
    fn bits(self) -> u64 {
        self.into()
    }
}

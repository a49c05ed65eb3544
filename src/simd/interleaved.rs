//! Two vectors that act as one.
//!
//! A formula such as exp is one long chain of dependent operations, and the processor cannot look
//! far enough ahead to overlap one loop iteration with the next. A pair interleaves two chains.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::math::elementary_functions;
use super::vector::{Bits, Mask, Operand, Register, Vector, flatten};

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Interleaved<V>(V, V);

#[derive(Clone, Copy)]
pub(crate) struct InterleavedMask<V: Vector>(V::Mask, V::Mask, V);

impl<V: Vector> Interleaved<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(vector: V) -> Self {
        Self(vector, vector)
    }
}

/// Methods that apply to each half, with any number of operands.
macro_rules! halves {
    ($($method:ident($($operand:ident),*);)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $method(self $(, $operand: impl Operand<Self>)*) -> Self {
            $(let $operand = $operand.like(self);)*
            Self(self.0.$method($($operand.0),*), self.1.$method($($operand.1),*))
        }
    )*};
}

macro_rules! comparisons {
    ($($method:ident),*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $method(self, other: impl Operand<Self>) -> InterleavedMask<V> {
            let other = other.like(self);
            InterleavedMask(self.0.$method(other.0), self.1.$method(other.1), self.0)
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $method:ident),*; $($logic:ident $gate:ident),*) => {
        $(impl<V: Vector, R: Operand<Self>> $operator<R> for Interleaved<V> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: R) -> Self {
                let other = other.like(self);
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        })*

        $(impl<V: Vector> $logic for InterleavedMask<V> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $gate(self, other: Self) -> Self {
                Self(self.0.$gate(other.0), self.1.$gate(other.1), self.2)
            }
        })*
    };
}
operators!(Add add, Sub sub, Mul mul, Div div; BitAnd bitand, BitOr bitor);

impl<V: Vector> Neg for Interleaved<V> {
    type Output = Self;

    halves!(neg(););
}

impl<V: Vector> Vector for Interleaved<V> {
    type Mask = InterleavedMask<V>;

    halves!(abs(); sqrt(); min(other); max(other); mul_add(factor, term););
    comparisons!(lt, le, eq);
    elementary_functions!();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn splat(self, value: f64) -> Self {
        Self::of(self.0.splat(value))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0), self.1.copysign(sign.1))
    }
}

impl<V: Vector> Register for Interleaved<V> {
    type Real = V::Real;
    const WIDTH: usize = 2 * V::WIDTH;

    halves!(mantissa_to_exponent(););

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(self, source: &[V::Real]) -> Self {
        Self(self.0.load(source), self.0.load(&source[V::WIDTH..]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store(self, target: &mut [V::Real]) {
        self.0.store(target);
        self.1.store(&mut target[V::WIDTH..]);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements(&self) -> &[V::Real] {
        flatten(std::slice::from_ref(self))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress(self, keep: <Self as Vector>::Mask) -> Self {
        let mut packed = [V::Real::default(); 2 * super::MAX_WIDTH];
        self.0.compress(keep.0).store(&mut packed);
        self.1.compress(keep.1).store(&mut packed[keep.0.count()..]);
        self.load(&packed)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sum(self) -> f64 {
        (self.0 + self.1).sum()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_bits(self, other: Self) -> Self {
        Self(self.0.add_bits(other.0), self.1.add_bits(other.1))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exponent_to_mantissa(self, base: Self) -> Self {
        Self(self.0.exponent_to_mantissa(base.0), self.1.exponent_to_mantissa(base.1))
    }
}

impl<V: Vector> Mask<Interleaved<V>> for InterleavedMask<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(
        self,
        if_true: impl Operand<Interleaved<V>>,
        if_false: impl Operand<Interleaved<V>>,
    ) -> Interleaved<V> {
        let (yes, no) =
            (if_true.like(Interleaved::of(self.2)), if_false.like(Interleaved::of(self.2)));
        Interleaved(self.0.select(yes.0, no.0), self.1.select(yes.1, no.1))
    }
}

impl<V: Vector> Bits for InterleavedMask<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bits(self) -> u64 {
        self.0.bits() | self.1.bits() << V::WIDTH
    }
}

impl<V: Vector> Not for InterleavedMask<V> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn not(self) -> Self {
        Self(!self.0, !self.1, self.2)
    }
}

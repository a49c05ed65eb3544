//! Sums that carry their own rounding error.

use std::ops::{Add, Neg, Sub};

use super::Vector;

/// A sum of floats or of vectors, kept to twice their precision. Sums of weights rely on it: equal
/// weights on two sides must cancel exactly, in whatever order they were added.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Compensated<N = f64> {
    sum: N,
    error: N,
}

impl<N: Copy + Add<Output = N> + Sub<Output = N>> Compensated<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn starting_at(zero: N) -> Self {
        Self { sum: zero, error: zero }
    }

    /// Knuth's two-sum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push(&mut self, term: N) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.error = self.error + ((self.sum - (sum - taken)) + (term - taken));
        self.sum = sum;
    }

    /// What the plain sum has lost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn error(self) -> N {
        self.error
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn value(self) -> N {
        self.sum + self.error
    }
}

impl<V: Vector> Compensated<V> {
    /// As `push`, where neither the sum nor the term is negative. Knowing which is the larger
    /// saves half of the additions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push_weight(&mut self, weight: V) {
        let (larger, smaller) = (self.sum.max(weight), self.sum.min(weight));
        self.sum = self.sum + weight;
        self.error = self.error + (smaller - (self.sum - larger));
    }

    /// The product with `factor`, which is exact if that is a power of two.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn scaled(self, factor: V) -> Self {
        Self { sum: self.sum * factor, error: self.error * factor }
    }

    /// The sum over the vector's elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn total(self) -> Compensated {
        let mut total = Compensated { sum: 0.0, error: self.error.sum() };
        for &element in self.sum.elements() {
            total.push(element.into());
        }
        total
    }
}

impl Compensated {
    /// As [`Self::value`], but an infinite sum stays infinite, though its error is NaN.
    pub(crate) fn value_or_infinity(self) -> f64 {
        if self.sum.is_finite() { self.value() } else { self.sum }
    }

    /// The product with `factor`, still at twice the precision.
    pub(crate) fn times(self, factor: f64) -> Self {
        // Equal sums must give equal products, however their two parts came to be divided.
        let mut exact = Self::from(self.sum);
        exact.push(self.error);
        let sum = exact.sum * factor;
        let error = exact.sum.mul_add(factor, -sum) + exact.error * factor;
        Self { sum, error }
    }

    /// The quotient by `divisor`, likewise.
    pub(crate) fn over(self, divisor: f64) -> Self {
        let sum = self.value() / divisor;
        Self { sum, error: (self - Self::from(sum).times(divisor)).value() / divisor }
    }
}

impl From<f64> for Compensated {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(sum: f64) -> Self {
        Self { sum, error: 0.0 }
    }
}

impl<N: Copy + Add<Output = N> + Sub<Output = N>> Add for Compensated<N> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(mut self, other: Self) -> Self {
        self.push(other.sum);
        self.error = self.error + other.error;
        self
    }
}

impl<N: Copy + Add<Output = N> + Sub<Output = N> + Neg<Output = N>> Sub for Compensated<N> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sub(self, other: Self) -> Self {
        self + Self { sum: -other.sum, error: -other.error }
    }
}

//! The loss and its derivatives from samples of f, however those were taken.
//!
//! With L = g(f(r) + f(−r)) and g′ = 1/f′(L), eqs. 9 to 11 of the paper read
//!
//! ρ = L − g(2f(0)), ψ = (f′(r) − f′(−r))/f′(L), ψ′ = (f″(r) + f″(−r) − f″(L)ψ²)/f′(L).
//!
//! Both differences cancel at a small r. There they come from integrals of f″ instead.

use crate::loss::Terms;
use crate::simd::{Mask, Vector};

/// f is never sampled nearer to 0, so that a jump of f″ there counts as the mean of its sides.
pub(super) const SMALLEST_SIZE: f64 = 1e-300;

/// A difference this many times smaller than its operands is worth replacing by an integral.
const CANCELLATION: f64 = 5.0;

/// An integral must match its difference to this fraction of the operands. If it does not, f is too
/// rough for the quadrature, and the difference stands.
const AGREEMENT: f64 = 64.0 * f64::EPSILON;

/// A point of [0, 1] and its weight.
pub(super) type Node = (f64, f64);

/// The 16-point Gauss–Legendre rule, from `mpmath.gauss_quadrature`.
pub(super) const NODES: [Node; 16] = [
    (0.005299532504175033, 0.013576229705877048),
    (0.02771248846338371, 0.031126761969323947),
    (0.06718439880608412, 0.04757925584124639),
    (0.12229779582249849, 0.06231448562776694),
    (0.19106187779867811, 0.07479799440828837),
    (0.2709916111713863, 0.08457825969750127),
    (0.35919822461037054, 0.09130170752246179),
    (0.4524937450811813, 0.09472530522753425),
    (0.5475062549188188, 0.09472530522753425),
    (0.6408017753896295, 0.09130170752246179),
    (0.7290083888286137, 0.08457825969750127),
    (0.8089381222013219, 0.07479799440828837),
    (0.8777022041775016, 0.06231448562776694),
    (0.9328156011939158, 0.04757925584124639),
    (0.9722875115366163, 0.031126761969323947),
    (0.994700467495825, 0.013576229705877048),
];

/// What is known of a generalized loss before any residual comes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Construction {
    /// g(2f(0)).
    pub(crate) offset: f64,
    pub(crate) is_convex: bool,
    /// Beyond this size the loss is a straight line, of slope `limit`.
    pub(super) reach: f64,
    pub(super) limit: f64,
    /// |f(−∞)|. An f such as eˣ − 1 has rounding errors of this order even where it is 0.
    pub(super) floor: f64,
}

/// f at ± a residual's size, and at the level L that they lead to.
#[derive(Clone, Copy)]
pub(super) struct AuxiliaryTerms<V> {
    pub(super) ahead: Terms<V>,
    pub(super) behind: Terms<V>,
    pub(super) level: V,
    pub(super) at_level: Terms<V>,
}

/// A difference, and the size of its operands, to which its rounding error is proportional.
#[derive(Clone, Copy)]
struct Subtraction<V> {
    value: V,
    operands: V,
}

impl<V: Vector> Subtraction<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cancels(self) -> V::Mask {
        (self.value * CANCELLATION).lt(self.operands)
    }

    /// Takes `integral` where that is the better of the two.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn refined(self, integral: V) -> V {
        let agrees = (integral - self.value).abs().le(self.operands * AGREEMENT);
        (self.cancels() & agrees).select(integral, self.value)
    }
}

/// The formulas as they stand.
#[derive(Clone, Copy)]
pub(super) struct Direct<V> {
    value: Subtraction<V>,
    /// f′(r) − f′(−r).
    pull: Subtraction<V>,
    /// f″(r) + f″(−r).
    curvatures: V,
    /// f′(L).
    rate: V,
    /// f″(L)/f′(L).
    growth: V,
}

impl<V: Vector> Direct<V> {
    /// Where the [`Integrals`] are needed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn cancels(&self) -> V::Mask {
        self.value.cancels() | self.pull.cancels()
    }
}

/// Means over t in [0, 1], summed node by node.
#[derive(Clone, Copy)]
pub(super) struct Integrals<V> {
    /// Of f″(rt) + f″(−rt). Times r, it is f′(r) − f′(−r).
    pull: V,
    /// Of the same times 1 − t. Times r², it is f(r) + f(−r) − 2f(0), which is f(L) − f(offset).
    rise: V,
    /// Of f′ from the offset to L. The rise over it is L − offset.
    rate: V,
}

impl<V: Vector> Integrals<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(like: V) -> Self {
        let zero = like.splat(0.0);
        Self { pull: zero, rise: zero, rate: zero }
    }

    /// Takes in f″(x) + f″(−x) and f′ at the two points of [`Construction::nodes`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, (t, weight): Node, curvatures: V, slope: V) {
        self.pull = curvatures.mul_add(weight, self.pull);
        self.rise = curvatures.mul_add(weight * (1.0 - t), self.rise);
        self.rate = slope.mul_add(weight, self.rate);
    }
}

impl Construction {
    /// A construction that samples f at every finite residual.
    pub(super) fn unsurveyed(offset: f64, is_convex: bool) -> Self {
        Self { offset, is_convex, reach: f64::MAX, limit: f64::INFINITY, floor: 0.0 }
    }

    /// Where to sample f for a residual. It is positive and finite, even for a NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn size<V: Vector>(&self, r: V) -> V {
        r.abs().gt(SMALLEST_SIZE).select(r.abs().min(self.reach), SMALLEST_SIZE)
    }

    /// A node's place between 0 and `size`, and between the offset and `level`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn nodes<V: Vector>(&self, (t, _): Node, size: V, level: V) -> (V, V) {
        (size * t, (level - self.offset).mul_add(t, self.offset))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn direct<V: Vector>(&self, samples: AuxiliaryTerms<V>) -> Direct<V> {
        let AuxiliaryTerms { ahead, behind, level, at_level } = samples;
        // A Newton step undoes the rounding of L, which a steep f would magnify in f′(L).
        let step = (ahead.value - at_level.value + behind.value) / at_level.slope;
        let rate = at_level.curvature.mul_add(step, at_level.slope);
        let heights = ahead.value.abs() + behind.value.abs() + self.floor;
        Direct {
            value: Subtraction {
                value: level - self.offset + step,
                operands: level.abs() + self.offset.abs() + heights / rate,
            },
            pull: Subtraction {
                value: ahead.slope - behind.slope,
                operands: ahead.slope.abs() + behind.slope.abs(),
            },
            curvatures: ahead.curvature + behind.curvature,
            rate,
            growth: at_level.curvature / at_level.slope,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn terms<V: Vector>(
        &self,
        r: V,
        direct: Direct<V>,
        means: Integrals<V>,
    ) -> Terms<V> {
        let size = self.size(r);
        let value = direct.value.refined(means.rise / means.rate * size * size).max(0.0);
        let mut slope = direct.pull.refined(means.pull * size) / direct.rate;
        let mut curvature = direct.curvatures / direct.rate - direct.growth * slope * slope;
        if self.is_convex {
            // Rounding must not make the loss bend down.
            (slope, curvature) = (slope.min(self.limit), curvature.max(0.0));
        }

        // This is 1, unless r is NaN or smaller than any size.
        let share = r.abs().min(SMALLEST_SIZE) / SMALLEST_SIZE;
        let is_straight = r.abs().gt(self.reach);
        Terms {
            value: is_straight.select((r.abs() - size).mul_add(self.limit, value), value * share),
            slope: is_straight.select(self.limit, slope * share).copysign(r),
            curvature: r.is_nan().select(r, is_straight.select(0.0, curvature)),
        }
    }
}

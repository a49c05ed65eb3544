//! Barron's family, which runs from the squared loss through Cauchy's to Welsch's.

use std::f64::consts::{LN_2, SQRT_2};

use super::hyperbola::{Hyperbola, Triangle};
use super::numerics::{NEGLIGIBLE, Scaled, exp_excess_near_zero, ln_1p_of_power};
use crate::error::{Result, require, require_positive};
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Mask, Vector, decay, ln_1p_finite};

/// Below this α, the loss rounds to its limit at −∞.
const WELSCH_BELOW: f64 = -1e25;

/// Past this power of two, 1 + z is z, and further powers are only counted.
const LARGEST_SHIFT: f64 = 400.0;

/// ρ(r) = (|α − 2|/α)(((r/c)²/|α − 2| + 1)^(α/2) − 1), with its limits at α = 2, 0 and −∞.
///
/// It is convex if α ≥ 1. The default is α = 1 and c = 1.
///
/// ```
/// use genhuber::{Barron, ResidualLoss};
///
/// assert_eq!(Barron::new(2.0, 1.0)?.at(3.0).value, 4.5);
/// assert_eq!(Barron::new(f64::NEG_INFINITY, 1.0)?.at(100.0).value, 1.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barron {
    alpha: f64,
    c: f64,
}

impl Barron {
    /// The loss with shape `alpha` ≤ 2, which may be −∞, and scale `c` > 0.
    pub fn new(alpha: f64, c: f64) -> Result<Self> {
        require("alpha", alpha, alpha <= 2.0, "at most 2")?;
        Ok(Self { alpha, c: require_positive("c", c)? })
    }

    /// The shape α.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The width of the quadratic bowl.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// α = 2: ρ = (r/c)²/2.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn quadratic<V: Vector>(&self, r: V) -> Terms<V> {
        let x = r / self.c;
        let curvature = r.is_nan().select(r, 1.0 / self.c / self.c);
        Terms { value: x * 0.5 * x, slope: x / self.c, curvature }
    }

    /// α = 1: ρ = √(1 + (r/c)²) − 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn hyperbolic<V: Vector>(&self, r: V) -> Terms<V> {
        let triangle = Triangle::new(r, self.c);
        Terms {
            value: r.abs() / self.c * triangle.half_tangent(),
            slope: (triangle.sine() / self.c).copysign(r),
            curvature: triangle.over_hypotenuse(triangle.over_hypotenuse(triangle.cosine())),
        }
    }

    /// α = 0: ρ = log(1 + (r/c)²/2), for a moderate c.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn logarithmic<V: Vector>(&self, r: V) -> Terms<V> {
        let (size, twice_square) = (r.abs(), 2.0 * self.c * self.c);
        let x = size / self.c;
        // Beyond this, 2c² is lost in r², which goes on to overflow.
        let is_far = size.gt(1e100);
        let inverse = is_far.select(size, size.mul_add(size, twice_square)).recip();
        let shape = (-size).mul_add(size, twice_square) * inverse;
        Terms {
            value: ln_1p_of_power(x * 0.5 * x, size, self.c * SQRT_2, 2.0),
            slope: (is_far.select(2.0, size * 2.0) * inverse).copysign(r),
            curvature: is_far.select(-inverse, shape) * 2.0 * inverse,
        }
    }

    /// α = −∞: ρ = 1 − exp(−(r/c)²/2).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn welsch<V: Vector>(&self, r: V) -> Terms<V> {
        // The exponential is 0 long before this cap, which prevents ∞·0.
        let x = (r.abs() / self.c).min(100.0);
        // The exponential comes in two halves, so that a small c can make up for its underflow.
        let (half, half_m1) = decay(x * x * -0.25);
        let scaled = half / self.c;
        Terms {
            value: half_m1.abs() * (half + 1.0),
            slope: (x * half * scaled).copysign(r),
            curvature: (-x + 1.0) * (x + 1.0) * scaled * scaled,
        }
    }

    /// With k = 2 − α, z = (r/c)²/k and P = (1 + z)^(α/2): ρ = (k/α)(P − 1), ψ = rP/(c²(1 + z))
    /// and ψ′ = P(1 + (α − 1)z)/(c²(1 + z)²).
    ///
    /// z and P overflow long before the terms do, so their powers of two are carried apart.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn general<V: Vector>(&self, r: V) -> Terms<V> {
        let (alpha, k, zero) = (self.alpha, 2.0 - self.alpha, r.splat(0.0));
        let (size, c) = (Scaled::of(r.abs()), Scaled::of(r.splat(self.c)));
        let ratio = size.mantissa / c.mantissa;
        let shift = (size.exponent - c.exponent) * 2.0;
        let square = Scaled { mantissa: ratio * ratio, exponent: shift.min(LARGEST_SHIFT) };
        let square = square.times(r.splat(1.0), zero);
        let z = square / k;

        // 1 + z = 2ⁿ·e^log
        let base = Scaled::of(z + 1.0);
        let n = base.exponent + (shift - LARGEST_SHIFT).max(0.0);
        let log = ln_1p_finite(n.eq(0.0).select(z, base.mantissa - 1.0));
        let power = Scaled::power(n, log, alpha / 2.0);

        // Near P = 1, and so always at α = 0, ρ = (k/2)·log(1 + z)·(P − 1)/log P.
        let whole_log = n.mul_add(LN_2, log);
        let log_power = whole_log * (alpha / 2.0);
        let near = z.lt(NEGLIGIBLE).select(square, whole_log * k)
            * exp_excess_near_zero(log_power).mul_add(0.5, 0.5);
        let far = power.times(r.splat(k / alpha), zero) - k / alpha;
        let value = log_power.abs().le(1.0).select(near, far);

        let weight = Scaled {
            mantissa: power.mantissa / (base.mantissa * (c.mantissa * c.mantissa)),
            exponent: power.exponent - n - c.exponent * 2.0,
        };
        let slope = weight.times(size.mantissa, size.exponent);
        let curvature = weight.times(z.mul_add(alpha - 1.0, 1.0) / (z + 1.0), zero);

        let is_infinite = r.abs().eq(f64::INFINITY);
        let ceiling = if alpha < 0.0 { -k / alpha } else { f64::INFINITY };
        let last_pull = if alpha < 1.0 { 0.0 } else { f64::INFINITY };
        Terms {
            value: is_infinite.select(ceiling, value),
            slope: is_infinite.select(last_pull, slope).copysign(r),
            curvature: is_infinite.select(0.0, curvature),
        }
    }
}

impl Default for Barron {
    fn default() -> Self {
        Self { alpha: 1.0, c: 1.0 }
    }
}

impl ResidualLoss for Barron {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        match self.alpha {
            2.0 => self.quadratic(r),
            1.0 => self.hyperbolic(r),
            0.0 if (1e-50..1e50).contains(&self.c) => self.logarithmic(r),
            ..WELSCH_BELOW => self.welsch(r),
            _ => self.general(r),
        }
    }

    fn is_convex(&self) -> bool {
        self.alpha >= 1.0
    }

    fn form(&self) -> Form {
        match self.alpha {
            2.0 => Form::Mean,
            _ if self.c > 1e150 => Form::Underflowing,
            // In u = √z, |d log ψ′/du| = ku/(1 + u²)·(1 + 2/(1 + (α − 1)u²)) ≤ 3k/2.
            1.0.. => Form::Smooth { concordance: 1.5 * (2.0 - self.alpha).sqrt() / self.c },
            _ => Form::General,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        if self.alpha != 1.0 {
            return None;
        }
        Some(Hyperbola { delta: self.c }.scaled_tail(r, -self.c.ln()))
    }
}

//! The focal loss −(1 − p)^γ·log p, where p is the probability given to the true class.

use super::margin::MarginLoss;
use crate::Result;
use crate::error::require;
use crate::loss::Terms;
use crate::simd::{Mask, Real, Vector, decay, ln_1p_finite, two_to};

/// e⁻ˣ is 0 beyond this. Capping x here keeps ∞·0 out of the formulas.
#[cfg_attr(not(debug_assertions), inline(always))]
fn vanished<V: Vector>() -> f64 {
    V::Real::pick(120.0, 800.0)
}

/// −α·(1 − p)^γ·log p for two classes, from a logit (Lin et al., "Focal Loss for Dense Object
/// Detection"). p is the probability of the true class.
///
/// The labels are 0 and 1, or −1 and +1. The best constant is ±∞ if there is one class.
///
/// ```
/// use genhuber::{Focal, Loss};
///
/// let loss = Focal::new(2.0, Some(0.25))?;
/// assert!((loss.mean(&[1.0], &[0.0], None)? - 2f64.ln() / 16.0).abs() < 1e-16);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Focal {
    pub(crate) gamma: Gamma,
    alpha: Option<f64>,
}

impl Focal {
    /// `gamma` is finite and at least 0. `alpha`, from 0 to 1, weights the positive class and
    /// 1 − `alpha` the negative one. Without it both have weight 1.
    pub fn new(gamma: f64, alpha: Option<f64>) -> Result<Self> {
        if let Some(alpha) = alpha {
            require("alpha", alpha, (0.0..=1.0).contains(&alpha), "from 0 to 1")?;
        }
        Ok(Self { gamma: Gamma::new(gamma)?, alpha })
    }

    /// The focusing exponent γ.
    pub fn gamma(&self) -> f64 {
        self.gamma.0
    }

    /// The weight of the positive class, if the classes are weighted.
    pub fn alpha(&self) -> Option<f64> {
        self.alpha
    }

    /// Whether γ is 0. Otherwise the loss is concave far on the wrong side.
    pub fn is_convex(&self) -> bool {
        self.gamma.is_zero()
    }

    /// Whether `f32` holds α, and γ does not magnify its rounding errors too much.
    pub(crate) fn suits_single(&self) -> bool {
        self.gamma.0 <= 5.0 && self.alpha.is_none_or(|alpha| alpha == 0.0 || alpha > 1e-30)
    }
}

impl Default for Focal {
    /// γ = 2, without class weights.
    fn default() -> Self {
        Self { gamma: Gamma::USUAL, alpha: None }
    }
}

impl MarginLoss for Focal {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_margin<V: Vector>(&self, margin: V) -> Terms<V> {
        // Far out only the curvature, about γ·m·p, still depends on p. It would inherit the lost
        // digits of a subnormal p, so p is lifted there.
        const LIFT: f64 = 32.0;
        const EXP_OF_MINUS_LIFT: f64 = 1.2664165549094176e-14;
        let lifted = margin.lt(V::Real::pick(-80.0, -600.0));
        // No term exceeds e^((1 + γ)(¾ − m)). Once that is subnormal, q is set to 0, which spares
        // the slow products that underflow.
        let log_of_smallest = V::Real::pick(-87.4, -708.4);
        let is_lost = ((margin - 0.75) * (1.0 + self.gamma.0)).gt(-log_of_smallest);
        let shift = is_lost.select(f64::NEG_INFINITY, lifted.select(LIFT, 0.0));
        let odds = decay(shift - margin.abs()).0;
        let (chance, log_total) = Chance::at_margin(margin, odds);
        let focus = self.gamma.focus(chance.q, margin.max(0.0), log_total);
        let (pull, c_term) = self.gamma.derivative_factors(chance, focus);
        let curvature = pull.mul_add(chance.p, c_term) * chance.q;
        Terms {
            value: focus * chance.surprise,
            slope: -pull * chance.q,
            curvature: curvature * lifted.select(EXP_OF_MINUS_LIFT, 1.0),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn class_weights(&self) -> Option<[f64; 2]> {
        self.alpha.map(|alpha| [1.0 - alpha, alpha])
    }
}

/// A class's probability in three forms, since none can be had accurately from another.
#[derive(Clone, Copy)]
pub(crate) struct Chance<V> {
    pub(crate) p: V,
    /// 1 − p.
    pub(crate) q: V,
    /// −log p.
    pub(crate) surprise: V,
}

impl<V: Vector> Chance<V> {
    /// The chance at a margin m whose `odds` are e^−|m|, and log(1 + `odds`).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn at_margin(margin: V, odds: V) -> (Self, V) {
        let (wrong, log_total) = (margin.lt(0.0), ln_1p_finite(odds));
        let larger = (odds + 1.0).recip();
        let smaller = odds * larger;
        let (p, q) = (wrong.select(smaller, larger), wrong.select(larger, smaller));
        (Self { p, q, surprise: (-margin).max(0.0) + log_total }, log_total)
    }
}

/// The focusing exponent γ, and the formulas that two classes and many have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Gamma(pub(crate) f64);

impl Gamma {
    pub(crate) const ZERO: Self = Self(0.0);
    pub(crate) const USUAL: Self = Self(2.0);

    pub(crate) fn new(gamma: f64) -> Result<Self> {
        let allowed = (0.0..f64::INFINITY).contains(&gamma);
        require("gamma", gamma, allowed, "finite and at least 0").map(Self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    /// q^γ, where −log q is the exact number `far` plus the small number `near`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn focus<V: Vector>(self, q: V, far: V, near: V) -> V {
        if self.is_zero() {
            return q.splat(1.0);
        } else if self == Self::USUAL {
            return q * q;
        }
        // Rounding γ·far would cost hundreds of ULP. Two heads of half the bits have an exact
        // product.
        let (rounder, spare_bits) = V::Real::pick((two_to(18), 41), (two_to(36), 27));
        let gamma_head = f64::from_bits(self.0.to_bits() >> spare_bits << spare_bits);
        let far = far.min(vanished::<V>());
        let head = (far + rounder) - rounder;
        let rest = (far - head).mul_add(gamma_head, far * (self.0 - gamma_head));
        Difference::of(head * -gamma_head, near.mul_add(self.0, rest)).exp()
    }

    /// G and C such that, in the margin, the slope is −q·G and the curvature is q·(p·G + C).
    /// Neither has the textbook factor q^(γ − 1), which is infinite at p = 1 for γ < 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn derivative_factors<V: Vector>(self, chance: Chance<V>, focus: V) -> (V, V) {
        if self.is_zero() {
            return (focus, focus.splat(0.0));
        }
        let Chance { p, q, surprise } = chance;
        // −log(p)/(1 − p), which tends to 1.
        let ratio = q.lt(1e-30).select(1.0, surprise.min(vanished::<V>()) / q);
        let pull = focus * (p * ratio).mul_add(self.0, 1.0);
        (pull, focus * self.0 * p * ratio.mul_add(p.mul_add(self.0, -1.0), 2.0))
    }
}

/// a − b ≤ 0 with its rounding error, which an exponential would magnify hundreds of times.
#[derive(Clone, Copy)]
pub(crate) struct Difference<V> {
    pub(crate) rounded: V,
    pub(crate) error: V,
}

impl<V: Vector> Difference<V> {
    /// Knuth's two-sum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(a: V, b: V) -> Self {
        let rounded = a - b;
        let taken = rounded - a;
        let error = (a - (rounded - taken)) - (b + taken);
        Self { rounded, error: rounded.gt(-vanished::<V>()).select(error, 0.0) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn exp(self) -> V {
        let exp = decay(self.rounded).0;
        exp.mul_add(self.error, exp)
    }
}

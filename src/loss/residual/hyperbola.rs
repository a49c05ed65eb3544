//! Losses built on the hyperbola √(δ² + r²).

use super::numerics::{NEGLIGIBLE, ln_1p_of_power};
use super::width::Width;
use crate::Result;
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Mask, Real, Vector, two_to};

/// The right triangle with legs δ and |r| and hypotenuse h. It is measured in units of the longer
/// leg, so that no square overflows or underflows.
#[derive(Clone, Copy)]
pub(super) struct Triangle<V> {
    longer: V,
    /// δ, |r| and h over the longer leg.
    run: V,
    rise: V,
    hypotenuse: V,
}

impl<V: Vector> Triangle<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(r: V, delta: f64) -> Self {
        let (shorter, longer) = (r.abs().min(delta), r.abs().max(delta));
        let (ratio, is_flat) = (shorter / longer, r.abs().le(delta));
        let (run, rise) = (is_flat.select(1.0, ratio), is_flat.select(ratio, 1.0));
        Self { longer, run, rise, hypotenuse: ratio.mul_add(ratio, 1.0).sqrt() }
    }

    /// |r|/h.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn sine(self) -> V {
        self.rise * self.hypotenuse.recip()
    }

    /// δ/h.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn cosine(self) -> V {
        self.run * self.hypotenuse.recip()
    }

    /// (h − δ)/|r|, as |r|/(h + δ), which does not cancel.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn half_tangent(self) -> V {
        self.rise / (self.hypotenuse + self.run)
    }

    /// x/h.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn over_hypotenuse(self, x: V) -> V {
        x * self.hypotenuse.recip() / self.longer
    }
}

/// ρ(r) = √(δ² + r²) − δ. With its offset, it is eq. 4 of the paper.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hyperbola {
    pub(super) delta: f64,
}

impl Hyperbola {
    /// The tail of this loss times e^`log_limit`, from 1 − sine = cosine²/(1 + sine).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn scaled_tail<V: Vector>(self, r: V, log_limit: f64) -> Tail<V> {
        let triangle = Triangle::new(r, self.delta);
        let one_plus_sine = triangle.sine() + 1.0;
        let root = triangle.cosine() / one_plus_sine.sqrt();
        // Where δ/|r| underflows, its two logarithms are taken apart.
        let is_lost = root.lt(f64::MIN_POSITIVE);
        let log = is_lost.select(r.abs(), root).ln();
        let log_root = is_lost.select(-log + (self.delta.ln() - 2f64.ln() / 2.0), log);
        Tail {
            log_gap: log_root.mul_add(2.0, log_limit),
            decay: triangle.over_hypotenuse(one_plus_sine),
        }
    }
}

impl ResidualLoss for Hyperbola {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let triangle = Triangle::new(r, self.delta);
        Terms {
            value: r.abs() * triangle.half_tangent(),
            slope: triangle.sine().copysign(r),
            curvature: triangle.cosine() * triangle.over_hypotenuse(triangle.cosine()),
        }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn offset(&self) -> f64 {
        self.delta
    }

    /// |ψ″|/ψ′ = 3|r|/(δ² + r²), which peaks at δ.
    fn form(&self) -> Form {
        Form::Smooth { concordance: 1.5 / self.delta }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        Some(self.scaled_tail(r, 0.0))
    }
}

/// ρ(r) = δ²(√(1 + r²/δ²) − 1), as in SciPy. Eq. 4 of the paper is (ρ + offset)/δ.
///
/// The default, δ = 1.287, is 95% efficient on Gaussian data of unit scale.
///
/// ```
/// use genhuber::{PseudoHuber, ResidualLoss};
///
/// assert_eq!(PseudoHuber::new(4.0)?.at(3.0).value, 4.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PseudoHuber {
    delta: Width,
}

impl PseudoHuber {
    /// The loss whose slope tends to `delta` > 0.
    pub fn new(delta: f64) -> Result<Self> {
        Ok(Self { delta: Width::new("delta", delta)? })
    }

    /// The limit of the slope.
    pub fn delta(&self) -> f64 {
        self.delta.value
    }
}

impl Default for PseudoHuber {
    fn default() -> Self {
        Self { delta: Width::of(1.287) }
    }
}

impl ResidualLoss for PseudoHuber {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        // By here ψ is δ and ψ′ is 0, and u² is still finite. Powers of two keep the limit exact.
        let far = V::Real::pick(two_to(60), two_to(500));
        let u = self.delta.divide(r.abs()).min(far);
        let secant = u.mul_add(u, 1.0).sqrt();
        let cosine = secant.recip();
        // Two factors of δ·u, since u may have underflowed and the product may overflow.
        let (shorter, stretch) = (r.abs().min(self.delta.value), u.max(1.0));
        Terms {
            value: r.abs() * (shorter * stretch / (secant + 1.0)),
            slope: (shorter * (stretch * cosine)).copysign(r),
            curvature: cosine * cosine * cosine,
        }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn offset(&self) -> f64 {
        self.delta.value * self.delta.value
    }

    fn form(&self) -> Form {
        Hyperbola { delta: self.delta.value }.form()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        let delta = self.delta.value;
        Some(Hyperbola { delta }.scaled_tail(r, delta.ln()))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        self.delta.suits_single()
    }
}

/// ρ(r) = τ·log(1 + (√(δ² + r²) − δ)/τ): quadratic up to δ, linear up to τ, then logarithmic.
///
/// This is the shape that Section V of the paper describes. It is not convex. The default is δ = 1
/// and τ = 10.
///
/// ```
/// use genhuber::{LogLinear, ResidualLoss};
///
/// let value = LogLinear::new(4.0, 1.0)?.at(3.0).value;
/// assert!((value - 2f64.ln()).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogLinear {
    delta: Width,
    tau: Width,
}

impl LogLinear {
    /// The loss that turns linear near `delta` > 0 and logarithmic near `tau` > 0.
    pub fn new(delta: f64, tau: f64) -> Result<Self> {
        Ok(Self { delta: Width::new("delta", delta)?, tau: Width::new("tau", tau)? })
    }

    /// About where the loss turns linear.
    pub fn delta(&self) -> f64 {
        self.delta.value
    }

    /// About where the loss turns logarithmic.
    pub fn tau(&self) -> f64 {
        self.tau.value
    }
}

impl Default for LogLinear {
    fn default() -> Self {
        Self { delta: Width::of(1.0), tau: Width::of(10.0) }
    }
}

impl ResidualLoss for LogLinear {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Self { delta, tau } = self;
        let triangle @ Triangle { run, rise, hypotenuse, .. } = Triangle::new(r, delta.value);
        let height = r.abs() * triangle.half_tangent();
        let ratio = tau.divide(height);
        let log = ln_1p_of_power(ratio, height, tau.value, 1.0);

        // 1/(1 + ratio), with the height's own division folded in.
        let damping = (hypotenuse + run) / (hypotenuse + run + tau.divide(r.abs() * rise));
        let (sine, cosine) = (triangle.sine(), triangle.cosine());
        let slope = sine * damping;
        Terms {
            // The ratio can underflow where the loss does not.
            value: ratio.lt(NEGLIGIBLE).select(height, log * tau.value),
            slope: slope.copysign(r),
            curvature: (delta.divide(cosine) * cosine * cosine - tau.divide(slope) * sine)
                * damping,
        }
    }

    fn is_convex(&self) -> bool {
        false
    }
}

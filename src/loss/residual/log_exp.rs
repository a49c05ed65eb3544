//! The log-exp loss, eq. 21 of the paper: L(r) = log(eᵃʳ + e⁻ᵃʳ + b)/a.

use std::f64::consts::LN_2;

use super::numerics::NEGLIGIBLE;
use crate::error::{Result, require, require_positive};
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{
    LIFTED_ONE, Mask, Vector, atanh_excess_plus, decay, lifted_decay, ln_1p_finite, unlift,
};

/// ρ(r) = [log(eᵃʳ + e⁻ᵃʳ + b) − log(2 + b)]/a: quadratic near 0, |r| far out, smooth throughout.
///
/// It is convex if b ≥ 0. The default, a = 0.83 and b = 0, is 95% efficient on Gaussian data of
/// unit scale.
///
/// ```
/// use genhuber::{LogExp, ResidualLoss};
///
/// let loss = LogExp::new(2.0, 0.0)?;
/// assert_eq!(loss.at(1e300).slope, 1.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogExp {
    pub(super) a: f64,
    pub(super) b: f64,
    offset: f64,
}

impl LogExp {
    pub(crate) const DEFAULT: Self = Self { a: 0.83, b: 0.0, offset: LN_2 / 0.83 };

    /// The loss with sharpness `a` > 0 and shape `b` > −2.
    pub fn new(a: f64, b: f64) -> Result<Self> {
        require_positive("a", a)?;
        require("b", b, b > -2.0 && b.is_finite(), "finite and above -2")?;
        Ok(Self { a, b, offset: (1.0 + b).ln_1p() / a })
    }

    /// The sharpness.
    pub fn a(&self) -> f64 {
        self.a
    }

    /// The shape.
    pub fn b(&self) -> f64 {
        self.b
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn parts<V: Vector>(&self, r: V) -> Parts<V> {
        let exponent = r.abs() * -self.a;
        let (e, m) = decay(exponent);
        // Extreme parameters would magnify a subnormal e⁻ᵛ, so for them it comes in two halves.
        let (head, rest) = if self.a > 4.0 || !(-1.5..=4.0).contains(&self.b) {
            let (half, _) = decay(exponent * 0.5);
            (half * (2.0 + self.b), half)
        } else {
            (e * (2.0 + self.b), r.splat(1.0))
        };
        Parts { e, m, head, rest, sum: head.mul_add(rest, m * m) }
    }

    /// At b = 0, ρ = log(cosh v)/a and ψ = tanh v with v = a|r|, which take one division each.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn log_cosh_terms<V: Vector>(&self, r: V) -> Terms<V> {
        /// Where cosh v = √2, which is as far as the series for atanh reaches.
        const NEAR: f64 = 0.881373587019543;
        /// Beyond this, e⁻²ᵛ is lost in v.
        const FAR: f64 = 20.0;
        let Self { a, offset, .. } = *self;
        let v = r.abs() * a;

        // log cosh v = 2·atanh(m²/(m² + 4e)) = v − ln 2 + 2·atanh(e²/(e² + 2)).
        let (e, m) = lifted_decay(-v.min(FAR));
        let is_near = v.lt(NEAR);
        let root = is_near.select(m, e) * LIFTED_ONE.recip();
        let share = root / root.mul_add(root, is_near.select(e * (4.0 / LIFTED_ONE), 2.0));
        let stretch = atanh_excess_plus(root * share, r.splat(2.0));
        // Dividing the root by a first keeps its square from underflowing.
        let value =
            (root * a.recip() * share).mul_add(stretch, is_near.select(0.0, r.abs() - offset));

        let (e, m) = lifted_decay(v * -2.0);
        let inverse = (m + 2.0 * LIFTED_ONE).recip();
        let curvature = unlift(inverse * inverse * (4.0 * a * LIFTED_ONE * LIFTED_ONE) * e);
        Terms { value, slope: (m * inverse).copysign(r), curvature }
    }
}

/// The pieces of eq. 21 at v = a|r|, none of which overflows.
struct Parts<V> {
    /// e⁻ᵛ.
    e: V,
    /// e − 1.
    m: V,
    /// Two factors of (2 + b)e.
    head: V,
    rest: V,
    /// The logarithm's argument times e, as m² + (2 + b)e, which does not cancel as b nears −2.
    sum: V,
}

impl Default for LogExp {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl ResidualLoss for LogExp {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Self { a, b, offset } = *self;
        if b == 0.0 && a <= 4.0 {
            return self.log_cosh_terms(r);
        }
        let Parts { e, m, head, rest, sum } = self.parts(r);

        // ρ = log1p(q)/a with q = 4·sinh²(v/2)/(2 + b), which never subtracts the offset near 0.
        let growth = (head * rest).recip();
        let q = m * m * growth;
        // Dividing m by a first keeps a tiny q from underflowing.
        let tiny = m * a.recip() * m * growth;
        let near = q.lt(NEGLIGIBLE).select(tiny, ln_1p_finite(q) * a.recip());
        let value = q.lt(1e35).select(near, r.abs() - offset);

        // Remark 1, multiplied through by powers of e.
        let inverse = sum.recip();
        let slope = (m.mul_add(e, m) * inverse).copysign(r);
        let factor = (m * m).mul_add(b / (2.0 + b), e * 2.0) * inverse;
        Terms { value, slope, curvature: head * inverse * (factor * (rest * a)) }
    }

    fn is_convex(&self) -> bool {
        self.b >= 0.0
    }

    fn offset(&self) -> f64 {
        self.offset
    }

    fn form(&self) -> Form {
        match self.b {
            0.0 => Form::Tanh { rate: self.a },
            // 2 + 2·cosh(v) = 4·cosh²(v/2)
            2.0 => Form::Tanh { rate: self.a / 2.0 },
            0.0.. => Form::Smooth { concordance: 2.0 * self.a },
            _ => Form::General,
        }
    }

    /// 1 − |ψ| = e(b + 2e)/(1 + be + e²).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        let Self { a, b, .. } = *self;
        let Parts { e, sum, .. } = self.parts(r);
        let v = r.abs() * a;
        // At b = 0 the factor b + 2e would underflow, so its e joins the exponent.
        let (exponent, factor, share) = if b == 0.0 {
            (v * 2.0, r.splat(2.0), r.splat(1.0))
        } else {
            // A b so little below 0 that the loss passes for convex leaves a gap of only rounding.
            let factor = e.mul_add(2.0, b).max(0.0);
            (v, factor, e * 2.0 / factor)
        };
        let log_gap = (factor / sum).ln() - exponent;
        Some(Tail { log_gap, decay: (share + 1.0 - e * e.mul_add(2.0, b) / sum) * a })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        (0.01..=4.0).contains(&self.a) && self.b == 0.0
    }
}

/// ρ(r) = log cosh r, which is [`LogExp`] with a = 1 and b = 0.
///
/// ```
/// use genhuber::{LogCosh, ResidualLoss};
///
/// assert!((LogCosh.at(0.5).slope - 0.5f64.tanh()).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogCosh;

const LOG_COSH: LogExp = LogExp { a: 1.0, b: 0.0, offset: LN_2 };

impl ResidualLoss for LogCosh {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        LOG_COSH.terms(r)
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn offset(&self) -> f64 {
        LOG_COSH.offset
    }

    fn form(&self) -> Form {
        LOG_COSH.form()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        LOG_COSH.tail(r)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        true
    }
}

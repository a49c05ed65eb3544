//! The log-exp loss, eq. 21 of the paper: L(r) = log(eᵃʳ + e⁻ᵃʳ + b)/a.

use std::f64::consts::LN_2;

use crate::error::{Result, require, require_positive};
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Mask, Real, Vector, decay, ln_1p_finite};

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
    a: f64,
    b: f64,
    offset: f64,
}

impl LogExp {
    /// The loss with sharpness `a` > 0 and shape `b` > −2.
    pub fn new(a: f64, b: f64) -> Result<Self> {
        require_positive("a", a)?;
        require("b", b, b > -2.0 && b.is_finite(), "finite and above -2")?;
        Ok(Self { a, b, offset: (2.0 + b).ln() / a })
    }

    /// With v = a|r|: e = e⁻ᵛ, m = e − 1, and the logarithm's argument times e, which is
    /// 1 + be + e². None of them overflows, and m² + (2 + b)e does not cancel as b nears −2.
    #[inline(always)]
    fn parts<V: Vector>(&self, r: V) -> (V, V, V) {
        let (e, m) = decay(r.abs() * -self.a);
        (e, m, e.mul_add(2.0 + self.b, m * m))
    }
}

impl Default for LogExp {
    fn default() -> Self {
        Self { a: 0.83, b: 0.0, offset: LN_2 / 0.83 }
    }
}

impl ResidualLoss for LogExp {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Self { a, b, offset } = *self;
        let (e, m, sum) = self.parts(r);

        // ρ = log1p(q)/a with q = 4·sinh²(v/2)/(2 + b), which never subtracts the offset near 0.
        let ratio = m / (e * (2.0 + b));
        let q = m * ratio;
        // Dividing m by a first keeps a tiny q from underflowing.
        let near = q.lt(1e-18).select(m * a.recip() * ratio, ln_1p_finite(q) * a.recip());
        let value = q.lt(V::Real::pick(1e15, 1e35)).select(near, r.abs() - offset);

        // Remark 1, multiplied through by powers of e.
        let inverse = sum.recip();
        let slope = (m.mul_add(e, m) * inverse).copysign(r);
        let bend = e.mul_add(2.0 + b, m * m * (b / 2.0)) * inverse;
        Terms { value, slope, curvature: bend * a * (e * inverse * 2.0) }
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
            0.0.. => Form::Smooth { bend: 2.0 * self.a },
            _ => Form::General,
        }
    }

    /// 1 − |ψ| = e(b + 2e)/(1 + be + e²).
    #[inline(always)]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        let Self { a, b, .. } = *self;
        let (e, _, sum) = self.parts(r);
        let v = r.abs() * a;
        // At b = 0 the factor b + 2e would underflow, so its e joins the exponent.
        let (exponent, factor, share) = if b == 0.0 {
            (v * 2.0, r.splat(2.0), r.splat(1.0))
        } else {
            let factor = e.mul_add(2.0, b);
            (v, factor, e * 2.0 / factor)
        };
        let log_gap = (factor / sum).ln() - exponent;
        Some(Tail { log_gap, decay: (share + 1.0 - e * e.mul_add(2.0, b) / sum) * a })
    }

    #[inline(always)]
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
    #[inline(always)]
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

    #[inline(always)]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        LOG_COSH.tail(r)
    }

    #[inline(always)]
    fn suits_single(&self) -> bool {
        true
    }
}

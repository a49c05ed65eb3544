//! Remark 3 of the paper: the log-exp loss as two softplus arms, each with a slope of its own.
//!
//! Taken from the minimum, the arms' linear parts cancel. What is left of either one, at v = a|r|,
//! is a multiple of log(P·e^(Qv) + Q·e^(−Pv)), where P is how far its sigmoid has turned at the
//! minimum and Q = 1 − P. So every term is a sum of positive parts, and nothing cancels.

use super::numerics::{NEGLIGIBLE, exp_excess};
use crate::error::{Error, Result, require, require_positive};
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Mask, Vector, decay, ln_1p_finite};

/// Where eᵛ is about to overflow, and ρ takes its tail form.
const FAR: f64 = 709.0;

/// ρ(r) = right·A(r + r₀) + left·A(−r − r₀) − const, where A(u) = log(c·eᵃᵘ + 1/c)/a and
/// c² + c⁻² = b with c ≤ 1. The shift r₀ puts the minimum at 0.
///
/// It is smooth and convex, and its slope runs from −`left` to `right`. Its center is no quantile:
/// for that, use [`Quantile`](crate::Quantile). The default is a = 1, b = 2 and both slopes 1.
///
/// ```
/// use genhuber::{AsymmetricLogExp, ResidualLoss};
///
/// let loss = AsymmetricLogExp::new(1.0, 2.0, 3.0, 0.5)?;
/// assert_eq!([-1e3, 0.0, 1e3].map(|r| loss.at(r).slope), [-3.0, 0.0, 0.5]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AsymmetricLogExp {
    a: f64,
    b: f64,
    left: f64,
    right: f64,
    /// Both arms as a negative residual meets them, and as a positive one does.
    leftward: [Arm<f64>; 2],
    rightward: [Arm<f64>; 2],
    offset: f64,
}

/// One arm, on one side of the minimum.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Arm<V> {
    /// Its part of that side's limiting slope.
    share: V,
    p: V,
    q: V,
    log_p: V,
}

impl Arm<f64> {
    /// The two arms on one side, from the odds P/Q of that side's own arm and of the opposite one.
    fn pair(own_odds: f64, opposite_odds: f64) -> [Self; 2] {
        let split = |odds: f64| (odds / (1.0 + odds), 1.0 / (1.0 + odds));
        let ((p, q), (opposite_p, opposite_q)) = (split(own_odds), split(opposite_odds));
        [
            Self { share: q, p, q, log_p: -own_odds.recip().ln_1p() },
            Self { share: p, p: opposite_q, q: opposite_p, log_p: -opposite_odds.ln_1p() },
        ]
    }
}

impl<V: Vector> Arm<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn choose(is_left: V::Mask, left: Arm<f64>, right: Arm<f64>) -> Self {
        Self {
            share: is_left.select(left.share, right.share),
            p: is_left.select(left.p, right.p),
            q: is_left.select(left.q, right.q),
            log_p: is_left.select(left.log_p, right.log_p),
        }
    }

    /// 1/(P + Qe), for e = e⁻ᵛ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inverse(self, e: V) -> V {
        self.q.mul_add(e, self.p).recip()
    }

    /// The arm's part of ρ/|r|, on a side whose slope tends to `limit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mean_slope(self, limit: V, v: V, e: V) -> V {
        let Self { share, p, q, log_p } = self;
        let is_far = v.gt(FAR);
        // P·e^(Qv) + Q·e^(−Pv) − 1 = PQv·spread. Keeping the factors apart prevents underflow.
        let spread = exp_excess(q * v) - exp_excess(-p * v);
        let excess = (p * spread * (q * v)).max(NEGLIGIBLE);
        let log = ln_1p_finite(is_far.select(q * e / p, excess));
        let near = limit * share * p * (spread * (log / excess));
        is_far.select(limit * share * ((log_p + log) / (q * v) + 1.0), near)
    }
}

impl AsymmetricLogExp {
    /// The loss with sharpness `a` > 0, shape `b` ≥ 2, and limiting slopes `left` and `right` > 0.
    pub fn new(a: f64, b: f64, left: f64, right: f64) -> Result<Self> {
        require_positive("a", a)?;
        require("b", b, b >= 2.0 && b.is_finite(), "finite and at least 2")?;
        require_positive("left", left)?;
        require_positive("right", right)?;

        // With width = c⁻², y = exp(a|r₀|) solves width·y² − (ratio − 1)y − width·ratio = 0.
        let width = b / 2.0 + (b / 2.0 - 1.0).sqrt() * (b / 2.0 + 1.0).sqrt();
        let ratio = left.max(right) / left.min(right);
        let lean = (ratio - 1.0) / width / 2.0;
        let y = lean + lean.hypot(ratio.sqrt());
        let (gentle, steep) = (y / width, 1.0 / y / width);
        if !(steep.is_normal() && gentle.recip().is_normal()) {
            let reason = format!("is too large at {b:?}, with slopes {left:?} and {right:?}");
            return Err(match ratio > b {
                true => Error::invalid("left", "and right differ by more than a float can hold"),
                false => Error::invalid("b", reason),
            });
        }

        let (left_odds, right_odds) = if left < right { (gentle, steep) } else { (steep, gentle) };
        let height = |odds: f64| (width.ln() / 2.0 + odds.ln_1p()) / a;
        Ok(Self {
            a,
            b,
            left,
            right,
            leftward: Arm::pair(left_odds, right_odds),
            rightward: Arm::pair(right_odds, left_odds),
            offset: left * height(left_odds) + right * height(right_odds),
        })
    }

    /// The sharpness.
    pub fn a(&self) -> f64 {
        self.a
    }

    /// The shape.
    pub fn b(&self) -> f64 {
        self.b
    }

    /// The size of the slope far below 0.
    pub fn left(&self) -> f64 {
        self.left
    }

    /// The slope far above 0.
    pub fn right(&self) -> f64 {
        self.right
    }

    /// The limit of |ψ| on each residual's side, and the arms there.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn side<V: Vector>(&self, r: V) -> (V, [Arm<V>; 2]) {
        let is_left = r.lt(0.0);
        let own = Arm::choose(is_left, self.leftward[0], self.rightward[0]);
        let opposite = Arm::choose(is_left, self.leftward[1], self.rightward[1]);
        (is_left.select(self.left, self.right), [own, opposite])
    }
}

impl Default for AsymmetricLogExp {
    fn default() -> Self {
        let arms = Arm::pair(1.0, 1.0);
        Self {
            a: 1.0,
            b: 2.0,
            left: 1.0,
            right: 1.0,
            leftward: arms,
            rightward: arms,
            offset: 4f64.ln(),
        }
    }
}

impl ResidualLoss for AsymmetricLogExp {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let (limit, arms) = self.side(r);
        let v = r.abs() * self.a;
        let (e, e_m1) = decay(-v);
        // In two halves, e⁻ᵛ does not underflow before a large factor has met it.
        let (half, _) = decay(v * -0.5);

        let [mut mean_slope, mut slope, mut gap, mut curvature] = [r.splat(0.0); 4];
        for arm in arms {
            let (inverse, reach) = (arm.inverse(e), limit * arm.share);
            mean_slope = mean_slope + arm.mean_slope(limit, v, e);
            slope = slope - reach * arm.p * (e_m1 * inverse);
            gap = gap + reach * half * (half * inverse);
            curvature = curvature + reach * (arm.p * inverse) * half * (half * inverse * self.a);
        }
        // Subtracting the gap makes ψ reach its limit exactly.
        let slope = gap.lt(slope).select(limit - gap, slope);
        Terms { value: mean_slope * r.abs(), slope: slope.copysign(r), curvature }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn offset(&self) -> f64 {
        self.offset
    }

    /// ψ is a sum of rising sigmoids, and |σ″| ≤ σ′.
    fn form(&self) -> Form {
        Form::Smooth { concordance: self.a }
    }

    /// The gap is limit·e·Σ share/(P + Qe).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        let (limit, arms) = self.side(r);
        let v = r.abs() * self.a;
        let (e, _) = decay(-v);
        let [mut gap, mut fall] = [r.splat(0.0); 2];
        for arm in arms {
            let inverse = arm.inverse(e);
            gap = gap + arm.share * inverse;
            fall = fall + arm.share * inverse * (arm.p * inverse);
        }
        Some(Tail { log_gap: limit.ln() + gap.ln() - v, decay: fall / gap * self.a })
    }
}

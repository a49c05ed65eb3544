//! The scales that are solved for along with the center: Σψ(u) = 0, and Σψ(u)² takes a given value.
//!
//! With the center solved at each scale, Σψ² falls as s grows. So this is one more safeguarded
//! Newton search, on log s, and it always converges.

use crate::Result;
use crate::center::solver::{Newton, Plan, Probe};
use crate::data::{BLOCK, Samples};
use crate::kernel::{DynResidualLoss, LossPass, Standardizer, TermColumns, sum_in_turns};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::{Scale, ScaleRule, weights_around};
use crate::select::{Key, Lane};
use crate::simd::{Compensated, Real, Vector, dispatch};

/// Weighted sums at a center and a scale, of a ψ with a slope of 1 at 0.
#[derive(Clone, Copy)]
pub(crate) struct JointSums {
    /// Σψ².
    pub(crate) squares: f64,
    /// Σψ′ and Σuψ′.
    curvatures: [f64; 2],
    /// Σψψ′ and Σuψψ′.
    products: [f64; 2],
}

impl JointSums {
    pub(crate) fn at(
        plan: &Plan<'_>,
        lane: &mut impl Lane,
        center: f64,
        scale: Scale,
    ) -> LaneResult<Self> {
        let pass = JointPass { standardizer: scale.standardizer(center), gain: plan.slope_gain() };
        let [squares, a, b, c, d] =
            lane.run(&pass.with(plan.loss))?.map(Compensated::value_or_infinity);
        Ok(Self { squares, curvatures: [a, b], products: [c, d] })
    }

    /// How fast Σψ² falls with log s, while the center follows.
    pub(crate) fn fall(self) -> f64 {
        2.0 * (self.products[1] - self.products[0] * self.drift())
    }

    /// How fast the center rises with log s, in units of s.
    pub(crate) fn drift(self) -> f64 {
        if self.curvatures[0] > 0.0 { self.curvatures[1] / self.curvatures[0] } else { 0.0 }
    }

    /// The factor of ψ² in a sample's influence, and the curvature that divides that, for a result
    /// with this `drift` where the scale's equation has this `fall`.
    pub(crate) fn coupling(self, drift: f64, fall: f64) -> (f64, f64) {
        let curvature = self.curvatures[0] * fall / (fall + 2.0 * drift * self.products[0]);
        (drift * curvature / fall, curvature)
    }
}

/// The mean of ψ² that the rule asks for, in so many independent samples.
pub(crate) fn target_square(plan: &Plan<'_>, draws: f64) -> f64 {
    let total = if plan.settings.rule == ScaleRule::Joint { draws - 1.0 } else { draws.ln() };
    plan.reference_square * total / draws
}

/// Σψ² as s goes to infinity and to 0, where the lane has a finite median.
pub(crate) fn limits_of_squares(plan: &Plan<'_>, lane: &mut impl Lane) -> LaneResult<[f64; 2]> {
    let quantile = lane.quantile(Key::Value, plan.limit_quantile())?.midpoint();
    let ([below, at, above], infinite) = weights_around(lane, quantile.clamp(f64::MIN, f64::MAX))?;
    // The samples between those that are clipped share what is left of the pull.
    let squares = |[below, above]: [f64; 2], between: f64| {
        let [up, down] = plan.limits.map(|limit| limit * plan.slope_gain());
        let imbalance =
            if between > 0.0 { (below * down - above * up).powi(2) / between } else { 0.0 };
        match below * down * down + above * up * up + imbalance {
            _ if below + above == 0.0 => 0.0,
            squares if squares.is_nan() => f64::INFINITY,
            squares => squares,
        }
    };
    Ok([
        squares(infinite, below + at + above),
        squares([below + infinite[0], above + infinite[1]], at),
    ])
}

/// The scale at which `sums_at` gives the `target` as Σψ², along with how fast that falls. `limits`
/// are those of [`limits_of_squares`].
pub(crate) fn joint_scale(
    (target, limits): (f64, [f64; 2]),
    start: f64,
    mut sums_at: impl FnMut(Scale) -> LaneResult<[f64; 2]>,
) -> LaneResult<f64> {
    if limits[1] <= target || target <= 0.0 {
        return Ok(0.0);
    }
    if limits[0] >= target {
        return Ok(f64::INFINITY);
    }
    let start = start.clamp(f64::MIN_POSITIVE, f64::MAX);
    let scale_at = |log: f64| {
        (start * (log / 2.0).exp() * (log / 2.0).exp()).clamp(f64::from_bits(1), f64::MAX)
    };
    let mut newton = Newton::of_lane(Form::General, 0.0, 1.0, 1e-13);
    loop {
        let scale = scale_at(newton.at.0);
        let [squares, fall] = sums_at(Scale::fixed(scale))?;
        let excess = (target / squares).ln();
        let is_at_end = scale == if excess < 0.0 { f64::MAX } else { f64::from_bits(1) };
        let slope = if excess.abs() < 8.0 * f64::ULP || excess.is_nan() || is_at_end {
            0.0
        } else {
            excess
        };
        if let Some(log) = newton.root_after(Probe::new(slope, fall / squares, 4.0)) {
            return Ok(scale_at(log));
        }
    }
}

#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct JointPass {
    standardizer: Standardizer<f64>,
    gain: f64,
}

impl LossPass for JointPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 5];

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        let mut columns = TermColumns::default();
        dispatch!(f64, zero => sum_in_turns(zero, samples, #[inline(always)] |turn| {
            let (mut sums, fit) = ([zero; 5], self.standardizer.splat(zero));
            columns.for_each((loss, None), fit, turn, #[inline(always)] |[u, slope, bend], weight| {
                let (slope, stiffness) = (slope * self.gain, bend * self.gain * weight);
                let square = slope * slope * weight;
                let moment = u.min(1e300).max(-1e300) * stiffness;
                let terms = [square, stiffness, moment, slope * stiffness, slope * moment];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum = *sum + term;
                }
            })?;
            Ok(sums)
        }))
    }
}

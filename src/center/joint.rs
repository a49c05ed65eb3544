//! The scales that are solved for along with the center: Σψ(u) = 0, and Σψ(u)² takes a given value.
//!
//! With the center solved at each scale, Σψ² falls as s grows. So this is one more safeguarded
//! Newton search, on log s, and it always converges.

use crate::Result;
use crate::center::locate::locate;
use crate::center::solver::{Extent, Newton, Plan, Probe};
use crate::center::stderr::{ScaleSource, sample_size};
use crate::kernel::{FloatVector, OneLane, Residuals, Sums};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::{Scale, ScaleRule, Spread, weights_around};
use crate::select::{Key, Lane};
use crate::simd::{Real, inlined};

/// Σψ², Σψ′, Σuψ′, Σψψ′ and Σuψψ′, of a ψ that has been multiplied by this.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Squares(f64);

impl Sums<0, 5> for Squares {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], mut all: Residuals<'_, V>) -> Result<[V; 5]> {
        let mut sums = all.zeros::<5>();
        all.for_each_term(inlined!(|[u, slope, bend]: [V; 3], weight| {
            let (slope, stiffness) = (slope * self.0, bend * self.0 * weight);
            let moment = u.min(1e300).max(-1e300) * stiffness;
            let terms =
                [slope * slope * weight, stiffness, moment, slope * stiffness, slope * moment];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = *sum + term;
            }
        }))?;
        Ok(sums)
    }
}

/// For each lane, a point near its center and what its error needs to know.
type Outcomes<const N: usize> = [(Option<f64>, ScaleSource); N];

/// The scale of one lane, or that which two share. The lanes have these `spreads`.
pub(crate) fn joint_scale<const N: usize>(
    plan: &Plan<'_>,
    lanes: [&mut impl Lane; N],
    spreads: [Spread; N],
) -> LaneResult<(Scale, Outcomes<N>)> {
    let (mut arms, mut start) = (Vec::new(), f64::MIN_POSITIVE);
    for (lane, spread) in lanes.into_iter().zip(spreads) {
        let mad = Scale::new(None, spread.deviation);
        let has_mad = mad.is_finite() && !mad.is_zero();
        start = start.max(if has_mad { mad.value() } else { lane.run(&Extent)?.half_range() });
        arms.push((sample_size(plan, lane)?, limits_of_squares(plan, lane)?, lane));
    }
    let draws: f64 = arms.iter().map(|arm| arm.0.draws.0).sum();
    // These turn a lane's sums into its part of the means, whatever the unit of its weights.
    let parts: Vec<_> =
        arms.iter().map(|(size, ..)| size.draws.0 / draws / size.weight.0).collect();
    let limit =
        |end: usize| arms.iter().zip(&parts).map(|(arm, part)| arm.1[end] * part).sum::<f64>();
    let wanted = if plan.settings.rule == ScaleRule::Joint { draws - 1.0 } else { draws.ln() };
    let target = plan.reference_square * wanted / draws;
    let mut outcomes = [(); N].map(|()| (None, ScaleSource::Fixed));
    if limit(1) <= target || target <= 0.0 {
        return Ok((Scale::fixed(0.0), outcomes));
    } else if limit(0) >= target {
        return Ok((Scale::fixed(f64::INFINITY), outcomes));
    }
    let ends = [f64::from_bits(1), f64::MAX];
    let stretched = |log: f64| start.min(f64::MAX) * (log / 2.0).exp() * (log / 2.0).exp();
    let scale_at = |log: f64| Scale::fixed(stretched(log).clamp(ends[0], ends[1]));
    let (mut newton, mut sums) = (Newton::of_lane(Form::General, 0.0, 1.0, 1e-13), [[0.0; 5]; N]);
    // How fast each center rises with log s in units of s, and how fast the mean of ψ² falls.
    let (mut drifts, mut fall) = ([0.0; N], 0.0);
    while newton.is_pending {
        let (scale, mut square) = (scale_at(newton.at.0), 0.0);
        fall = 0.0;
        for (arm, (_, _, lane)) in arms.iter_mut().enumerate() {
            let center = locate(plan, *lane, (spreads[arm], scale), outcomes[arm].0)?;
            let (squares, at) = (Squares(plan.slope_gain()), scale.standardizer(center));
            (outcomes[arm].0, sums[arm]) =
                (Some(center), OneLane::new(*lane, plan.loss).total(squares, at, [])?);
            let [squares, curvature, moment, product, product_moment] = sums[arm];
            drifts[arm] = if curvature > 0.0 { moment / curvature } else { 0.0 };
            square += squares * parts[arm];
            fall += 2.0 * (product_moment - product * drifts[arm]) * parts[arm];
        }
        let excess = (target / square).ln();
        let is_at_end = scale.value() == ends[usize::from(excess < 0.0)];
        let is_done = excess.abs() < 8.0 * f64::ULP || excess.is_nan() || is_at_end;
        newton.advance(Probe::new(if is_done { 0.0 } else { excess }, fall / square, 4.0));
    }
    for (arm, [squares, curvature, _, product, _]) in sums.into_iter().enumerate() {
        // A shared scale moves a difference only as far as it moves the two centers apart.
        let drift = drifts[arm] - if N == 2 { drifts[1 - arm] } else { 0.0 };
        let coupling = curvature / (fall / parts[arm] + 2.0 * drift * product);
        let mean_square = squares / arms[arm].0.weight.0;
        outcomes[arm].1 =
            ScaleSource::Joint([mean_square, drift * coupling, fall / parts[arm] * coupling]);
    }
    Ok((scale_at(newton.at.0), outcomes))
}

/// Σψ² as s goes to infinity and to 0, where the lane has a finite median.
fn limits_of_squares(plan: &Plan<'_>, lane: &mut impl Lane) -> LaneResult<[f64; 2]> {
    let quantile = lane.quantile(Key::Value, plan.limit_quantile())?.midpoint();
    let ([below, at, above], [low, high]) =
        weights_around(lane, quantile.clamp(f64::MIN, f64::MAX))?;
    // The samples between those that are clipped share what is left of the pull.
    let squares = |below: f64, between: f64, above: f64| {
        let [up, down] = plan.limits.map(|limit| limit * plan.slope_gain());
        let imbalance =
            if between > 0.0 { (below * down - above * up).powi(2) / between } else { 0.0 };
        match below * down * down + above * up * up + imbalance {
            _ if below + above == 0.0 => 0.0,
            squares if squares.is_nan() => f64::INFINITY,
            squares => squares,
        }
    };
    Ok([squares(low, below + at + above, high), squares(below + low, at, above + high)])
}

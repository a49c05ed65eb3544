//! One lane's center at a known scale: by the plan's method, or else by the general solver.

use crate::center::global::{global_minimum, knot_minimum};
use crate::center::solver::{
    Extent, Method, Plan, Search, Start, descend, fast_roots, mean, roots_from_middle,
    saturated_root,
};
use crate::kernel::OneLane;
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::{Scale, Spread};
use crate::select::{Key, Lane, Resident, Selector};
use crate::simd::Scalar;

/// At a scale below this share of the spread, most samples have saturated. The median is then
/// nearer the center than a sample's center is.
const SHARP: f64 = 0.03;

/// The center of a lane with this `spread`. A `hint` is likely nearer to it than the median is.
pub(crate) fn locate(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (spread, scale): (Spread, Scale),
    hint: Option<f64>,
) -> LaneResult<f64> {
    let Spread { median, deviation, .. } = spread;
    match plan.degenerate_quantile(scale) {
        _ if plan.method == Method::Mean => return mean(lane),
        Some(q) => return quantile(lane, q, spread),
        None => {}
    }
    let range = if deviation > 0.0 { f64::INFINITY } else { lane.run(&Extent)?.range() };
    let fast = Fast { plan, scale, resolution: scale.resolution(deviation, range) };
    let found = match plan.method {
        Method::Knots { threshold } => {
            let tolerance = plan.tolerance(scale, fast.resolution);
            knot_minimum(plan, lane, [median, deviation, scale.length(threshold)], tolerance)?
        }
        Method::Series | Method::Newton if median.is_finite() => {
            let is_sharp = scale.value() < SHARP * deviation;
            if is_sharp && let Some(center) = fast.middle(lane)? {
                return Ok(center);
            }
            let start = match hint {
                // The local search is defined by its start.
                _ if plan.bounds.is_some() && plan.settings.search == Search::Local => None,
                None if !(is_sharp && plan.tends_to_median()) => pilot(plan, lane, scale)?.0,
                hint => hint,
            };
            match fast.downhill(lane, start.unwrap_or(median), start.is_none())? {
                None if !is_sharp => fast.middle(lane)?,
                found => found,
            }
        }
        _ => None,
    };
    found.map_or_else(|| general_center(plan, lane, spread, scale), Ok)
}

/// At a given scale, a long lane needs no median: its sample tells where to start.
pub(crate) fn locate_from_sample(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    scale: Scale,
) -> LaneResult<Option<f64>> {
    match pilot(plan, lane, scale)? {
        (_, resolution) if resolution.is_nan() => Ok(None),
        (Some(start), resolution) => Fast { plan, scale, resolution }.downhill(lane, start, false),
        (None, resolution) => Fast { plan, scale, resolution }.middle(lane),
    }
}

/// The fast methods, for a lane whose accuracy is measured against this `resolution`.
struct Fast<'a> {
    plan: &'a Plan<'a>,
    scale: Scale,
    resolution: f64,
}

impl Fast<'_> {
    /// The minimum below `origin`, unless rounding could hide it or another could be lower.
    fn downhill(
        &self,
        lane: &mut impl Lane,
        origin: f64,
        is_rough: bool,
    ) -> LaneResult<Option<f64>> {
        let (plan, scale) = (self.plan, self.scale.value());
        let mut start = Start::new(plan, [origin, 0.0, scale, self.resolution].map(Scalar));
        start.weight = lane.unweighted_count().map_or(start.weight, |_| Scalar(lane.len() as f64));
        start.is_rough = is_rough && start.is_pending;
        let tries_single = plan.suits_single() && lane.is_single();
        for is_single in [true, false].into_iter().skip(usize::from(!tries_single)) {
            let lane = &mut OneLane { lane: &mut *lane, loss: plan.loss, is_single };
            if let (root, true) = fast_roots(plan, lane, start)? {
                return Ok(Some(origin + root.0 * scale));
            }
        }
        Ok(None)
    }

    /// The center from the two middle samples.
    fn middle(&self, lane: &mut impl Lane) -> LaneResult<Option<f64>> {
        let (plan, scale) = (self.plan, self.scale.value());
        let is_tanh = matches!(plan.form, Form::Tanh { .. }) && lane.unweighted_count().is_some();
        if !(is_tanh || matches!(plan.form, Form::Clipped { .. })) {
            return Ok(None);
        }
        let middle = lane.quantile(Key::Value, 0.5)?;
        let (origin, clearance) = (middle.midpoint(), middle.upper.midpoint(-middle.lower));
        let start =
            Start::new(plan, [origin, 0.0, scale, self.resolution.max(clearance)].map(Scalar));
        let lane = &mut OneLane::new(lane, plan.loss);
        let (root, is_found) = roots_from_middle(plan, lane, start, Scalar(clearance / scale))?;
        Ok(is_found.then_some(origin + root.0 * scale))
    }
}

/// The `q`-quantile of the samples as they came.
fn quantile(lane: &mut impl Lane, q: f64, spread: Spread) -> LaneResult<f64> {
    let is_known = q == 0.5 && !spread.is_tied;
    Ok(if is_known { spread.median } else { lane.quantile(Key::Value, q)?.midpoint() })
}

/// The center of a long lane's sample unless the median is a better start, and a length that is
/// almost surely below the lane's MAD. That is NaN without a sample to go by.
fn pilot(plan: &Plan<'_>, lane: &impl Lane, scale: Scale) -> LaneResult<(Option<f64>, f64)> {
    let Some(samples) = lane.drawn() else { return Ok((None, f64::NAN)) };
    let selector = &mut Selector::default();
    let mut sample = Resident::new(samples, selector, plan.runner);
    let median = sample.quantile(Key::Value, 0.5)?.midpoint();
    if !median.is_finite() {
        return Ok((None, f64::NAN));
    }
    let mut reach = |share: f64| sample.quantile(Key::Distance(median), share);
    let resolution =
        Some(reach(0.4)?.midpoint()).filter(|length| length.is_finite()).unwrap_or(0.0);
    if plan.tends_to_median() && scale.value() < SHARP * reach(0.6)?.lower {
        return Ok((None, resolution));
    }
    // The sample's own error is far above this tolerance.
    let rough = 1e-5 / plan.relative_tolerance() * scale.resolution(resolution, f64::INFINITY);
    let start = Fast { plan, scale, resolution: rough }.downhill(&mut sample, median, false)?;
    Ok((start.or(Some(median)), resolution))
}

/// Serves infinities, extreme ranges, saturated losses and minima that compete.
fn general_center(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    spread: Spread,
    scale: Scale,
) -> LaneResult<f64> {
    let span = lane.run(&Extent)?;
    let has_no_root = span.least > span.greatest || plan.is_unbounded() && span.has_infinity;
    if has_no_root || span.range() == 0.0 {
        return quantile(lane, 0.5, spread);
    }
    let start = match quantile(lane, plan.limit_quantile(), spread)? {
        start if start.is_finite() => start,
        // Where an infinite sample does not pull at all, the finite ones still have a center.
        start if plan.limits == [0.0; 2] => start.clamp(span.least, span.greatest),
        start => return Ok(if spread.median.is_finite() { start } else { spread.median }),
    };
    // Residuals can be so small that ψ is a straight line, and may underflow.
    let [slope, curvature] = plan.loss.derivatives_at(scale.residual(span.range()))?;
    if !span.has_infinity
        && slope < 1e-140
        && curvature > 0.0
        && curvature == plan.curvature_at_zero
    {
        return mean(lane);
    }
    let scale = plan.scale_for_reach(scale, span.half_range());
    let from =
        (start, scale, plan.tolerance(scale, scale.resolution(spread.deviation, span.range())));
    let center = match (plan.bounds, plan.settings.search) {
        (None, _) => saturated_root(plan, lane, span, from)?,
        (_, Search::Local) => descend(plan, (lane, |_, _| {}), from)?.center,
        (Some(bounds), _) => global_minimum((plan, bounds), lane, span, from)?,
    };
    Ok(if span.has_infinity { center } else { center.clamp(span.least, span.greatest) })
}

//! One lane's center at a known scale: by the plan's method, or else by the general solver.

use crate::center::global::{global_minimum, knot_minimum};
use crate::center::solver::{
    CertificatePass, Extent, Method, Plan, Search, Span, descend, is_in_range, lane_root, mean,
    one_step, saturated_root, series_root, tail_root,
};
use crate::kernel::LossPass;
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::{Scale, Spread};
use crate::select::{Key, Lane, Resident, Selector};

/// At a scale below this share of the spread, most samples have saturated. The median is then
/// nearer the center than a sample's center is.
const SHARP: f64 = 0.03;

/// The center of a lane with this `spread`. A `hint` is likely nearer to it than the median is.
pub(crate) fn locate(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    spread: Spread,
    scale: Scale,
    hint: Option<f64>,
) -> LaneResult<f64> {
    let Spread { median, deviation, .. } = spread;
    if let Some(q) = plan.degenerate_quantile(scale).filter(|_| plan.method != Method::Mean) {
        return quantile(lane, q, spread);
    }
    let found = match plan.method {
        Method::Mean => Some(mean(lane)?),
        Method::Knots { threshold } => {
            let tolerance = plan.tolerance(scale, resolution(lane, scale, deviation)?);
            knot_minimum(plan, lane, [median, deviation, scale.length(threshold)], tolerance)?
        }
        Method::Series { .. } | Method::Newton if median.is_finite() => {
            let resolution = resolution(lane, scale, deviation)?;
            if scale.value() < SHARP * deviation
                && let Some(center) = from_middle(plan, lane, scale, resolution)?
            {
                return Ok(center);
            }
            // The local search is defined by its start.
            let start = match hint {
                _ if plan.bounds.is_some() && plan.settings.search == Search::Local => median,
                Some(hint) => hint,
                None => start_near(plan, lane, spread, scale)?,
            };
            match downhill_center(plan, lane, start, scale, resolution)? {
                None if scale.value() >= SHARP * deviation => {
                    from_middle(plan, lane, scale, resolution)?
                }
                found => found,
            }
        }
        _ => None,
    };
    found.map_or_else(|| general_center(plan, lane, spread, scale), Ok)
}

/// The length that the accuracy is measured against. It takes a pass only where the MAD is 0.
fn resolution(lane: &mut impl Lane, scale: Scale, deviation: f64) -> LaneResult<f64> {
    let range = if deviation > 0.0 { f64::INFINITY } else { lane.run(&Extent)?.range() };
    Ok(scale.resolution(deviation, range))
}

/// At a given scale, a long lane needs no median: its sample tells where to start.
pub(crate) fn locate_from_sample(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    scale: Scale,
) -> LaneResult<Option<f64>> {
    match pilot(plan, lane, scale)? {
        Some((Some(start), resolution)) => downhill_center(plan, lane, start, scale, resolution),
        Some((None, resolution)) => from_middle(plan, lane, scale, resolution),
        None => Ok(None),
    }
}

/// The center from the two middle samples, in the ways that need few samples near it.
fn from_middle(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    scale: Scale,
    resolution: f64,
) -> LaneResult<Option<f64>> {
    let threshold = match plan.form {
        Form::Tanh { rate } if lane.unweighted_count().is_some() => scale.length(rate.recip()),
        Form::Clipped { threshold } => scale.length(threshold),
        _ => return Ok(None),
    };
    let middle = lane.quantile(Key::Value, 0.5)?;
    let clearance = middle.upper.midpoint(-middle.lower);
    if let Form::Clipped { .. } = plan.form {
        return Ok((threshold..f64::INFINITY).contains(&clearance).then(|| middle.midpoint()));
    }
    tail_root(
        lane,
        [middle.lower, middle.upper],
        threshold,
        plan.tolerance(scale, resolution.max(clearance)),
    )
}

/// The `q`-quantile of the samples as they came.
fn quantile(lane: &mut impl Lane, q: f64, spread: Spread) -> LaneResult<f64> {
    Ok(if q == 0.5 && !spread.is_tied {
        spread.median
    } else {
        lane.quantile(Key::Value, q)?.midpoint()
    })
}

/// Whether the center nears the median as the scale shrinks.
fn tends_to_median(plan: &Plan<'_>) -> bool {
    plan.bounds.is_none() && plan.limit_quantile() == 0.5
}

/// A start that spares a costly pass.
fn start_near(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    spread: Spread,
    scale: Scale,
) -> LaneResult<f64> {
    let Spread { median, deviation, .. } = spread;
    if tends_to_median(plan) && scale.value() < SHARP * deviation {
        return Ok(median);
    }
    Ok(match (pilot(plan, lane, scale)?, plan.method) {
        (Some((Some(start), _)), _) => start,
        (None, Method::Series { rate }) if !plan.settings.is_single => {
            one_step(lane, median, scale.length(rate.recip()))?
        }
        _ => median,
    })
}

/// The center of a long lane's sample unless the median is a better start, and a length that is
/// almost surely below the lane's MAD.
fn pilot(
    plan: &Plan<'_>,
    lane: &impl Lane,
    scale: Scale,
) -> LaneResult<Option<(Option<f64>, f64)>> {
    let Some(samples) = lane.drawn() else { return Ok(None) };
    let mut selector = Selector::default();
    let mut sample = Resident::new(samples, &mut selector, plan.runner);
    let median = sample.quantile(Key::Value, 0.5)?.midpoint();
    if !median.is_finite() {
        return Ok(None);
    }
    let resolution = sample.quantile(Key::Distance(median), 0.4)?.midpoint();
    let resolution = if resolution.is_finite() { resolution } else { 0.0 };
    if tends_to_median(plan)
        && scale.value() < SHARP * sample.quantile(Key::Distance(median), 0.6)?.lower
    {
        return Ok(Some((None, resolution)));
    }
    // The sample's own error is far above this tolerance.
    let rough = 1e-5 / plan.relative_tolerance() * scale.resolution(resolution, f64::INFINITY);
    let start = downhill_center(plan, &mut sample, median, scale, rough)?.unwrap_or(median);
    Ok(Some((Some(start), resolution)))
}

/// The minimum below `start`, unless rounding could hide it or another minimum could be lower.
fn downhill_center(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    start: f64,
    scale: Scale,
    resolution: f64,
) -> LaneResult<Option<f64>> {
    let tolerance = plan.tolerance(scale, resolution);
    if tolerance == 0.0 {
        return Ok(None);
    }
    if plan.bounds.is_none() {
        let tries_single = plan.suits_single() && lane.is_single();
        let mut root = |is_single: bool| match (plan.method, is_single) {
            (Method::Series { rate }, true) => {
                series_root::<f32>(lane, (start, scale.length(rate.recip()), tolerance))
            }
            (Method::Series { rate }, false) => {
                series_root::<f64>(lane, (start, scale.length(rate.recip()), tolerance))
            }
            (_, true) => lane_root::<f32>(plan, lane, (start, scale, tolerance)),
            (_, false) => lane_root::<f64>(plan, lane, (start, scale, tolerance)),
        };
        return match tries_single.then(|| root(true)).transpose()?.flatten() {
            None => root(false),
            found => Ok(found),
        };
    }
    // The general solver knows what to do with an unbounded pull.
    if plan.is_unbounded() || !is_in_range(start, scale.value()) {
        return Ok(None);
    }
    let minimum = descend(plan, start, scale, tolerance, |sums| lane.run(&sums.with(plan.loss)))?;
    let is_center = minimum.is_trustworthy
        && match plan.certificate {
            Some(certificate) => {
                let standardizer = scale.standardizer(minimum.center);
                CertificatePass::is_conclusive(
                    lane.run(&CertificatePass { certificate: *certificate, standardizer })?,
                )
            }
            None => plan.settings.search == Search::Local,
        };
    Ok(is_center.then_some(minimum.center))
}

/// Serves infinities, extreme ranges, saturated losses and minima that compete.
fn general_center(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    spread: Spread,
    scale: Scale,
) -> LaneResult<f64> {
    let (Spread { median, deviation, .. }, span) = (spread, lane.run(&Extent)?);
    if span.least > span.greatest
        || (plan.is_unbounded() && span.has_infinity)
        || span.range() == 0.0
    {
        return quantile(lane, 0.5, spread);
    }
    let start = match quantile(lane, plan.limit_quantile(), spread)? {
        start if start.is_finite() => start,
        // Where an infinite sample does not pull at all, the finite ones still have a center.
        start if plan.limits == [0.0; 2] => start.clamp(span.least, span.greatest),
        start => return Ok(if median.is_finite() { start } else { median }),
    };
    if !span.has_infinity && is_quadratic_throughout(plan, span, scale)? {
        return mean(lane);
    }
    let scale = plan.scale_for_reach(scale, span.half_range());
    let tolerance = plan.tolerance(scale, scale.resolution(deviation, span.range()));
    let center = match plan.bounds {
        None => saturated_root(plan, lane, span, start, scale, tolerance)?,
        Some(bounds) => {
            let local =
                descend(plan, start, scale, tolerance, |sums| lane.run(&sums.with(plan.loss)))?;
            match plan.settings.search {
                Search::Local => local.center,
                Search::Global => {
                    global_minimum(plan, bounds, lane, span, local, scale, tolerance)?
                }
            }
        }
    };
    Ok(if span.has_infinity { center } else { center.clamp(span.least, span.greatest) })
}

/// Whether all residuals are so small that ψ is a straight line, and may underflow.
fn is_quadratic_throughout(plan: &Plan<'_>, span: Span, scale: Scale) -> LaneResult<bool> {
    let (mut slope, mut curvature) = ([0.0], [0.0]);
    plan.loss.evaluate_at(
        &[scale.residual(span.range())],
        [None, Some(&mut slope), Some(&mut curvature)],
    )?;
    Ok(slope[0] < 1e-140 && curvature[0] > 0.0 && curvature[0] == plan.curvature_at_zero)
}

//! Finds one lane's center: by a fast method that checks its own answer, or else by a general one.

use crate::Result;
use crate::center::global::{global_minimum, knot_minimum};
use crate::center::solver::{
    CertificatePass, ClippedPass, Extent, Fit, Goal, Plan, PsiPass, Search, Span,
    degenerate_quantile, descend, is_in_range, mean, newton_root, saturated_root, series_root,
};
use crate::center::stderr::standard_error;
use crate::data::{Samples, Tally};
use crate::kernel::LossPass;
use crate::loss::Form;
use crate::pass::{LaneResult, Source};
use crate::scale::{Scale, median_and_deviation};
use crate::select::{Key, Lane, Resident, Selector, Streamed, Workspace};

/// Fits a lane in cache, which may still hold NaN and zero weights.
pub(crate) fn fit_copy(
    plan: &Plan<'_>,
    workspace: &mut Workspace,
    raw: Samples<'_>,
    scale: Option<f64>,
) -> Result<Fit> {
    let (tally, mut lane) = workspace.load(raw, plan.runner)?;
    plan.conclude(plan.nan_policy.admit(tally).and_then(|()| fit(plan, &mut lane, scale)), tally)
}

/// Fits a lane without copying it.
pub(crate) fn fit_streamed(
    plan: &Plan<'_>,
    source: &mut impl Source,
    scale: Option<f64>,
) -> Result<Fit> {
    match Streamed::new(source, plan.nan_policy) {
        Ok(mut lane) => plan.conclude(fit(plan, &mut lane, scale), lane.tally),
        Err(exit) => plan.conclude(Err(exit), Tally::default()),
    }
}

/// Fits a lane at the `given` scale, or else at its MAD.
pub(crate) fn fit(plan: &Plan<'_>, lane: &mut impl Lane, given: Option<f64>) -> LaneResult<Fit> {
    let ignores_scale =
        plan.goal == Goal::Scale || matches!(plan.form, Form::Mean | Form::Quantile(_));
    let (center, scale, median) = if ignores_scale {
        let needs_mad = given.is_none() && plan.goal != Goal::Center;
        let deviation = if needs_mad { median_and_deviation(lane)?.1 } else { f64::NAN };
        let center = match plan.form {
            _ if plan.goal == Goal::Scale => f64::NAN,
            Form::Quantile(q) => lane.quantile(Key::Value, q)?,
            _ => mean(lane)?,
        };
        (center, Scale::new(given, deviation), None)
    // At a given scale, a long lane needs no median: its sample tells where to start.
    } else if let Some(scale) = given.map(Scale::fixed).filter(|_| plan.bounds.is_none())
        && let Some((start, resolution)) = pilot(plan, lane, scale)?
        && let Some(center) = downhill_center(plan, lane, start, scale, resolution)?
    {
        (center, scale, None)
    } else {
        let (median, deviation) = median_and_deviation(lane)?;
        let (center, scale) = locate(plan, lane, (median, deviation), given)?;
        (center, scale, given.is_none().then_some(median))
    };
    let stderr = standard_error(plan, lane, center, scale, median)?;
    Ok(Fit { center, scale: scale.value(), median: median.unwrap_or(f64::NAN), stderr, count: 0 })
}

/// The center and the scale of a lane whose median and median absolute deviation are known.
pub(crate) fn locate(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (median, deviation): (f64, f64),
    given: Option<f64>,
) -> LaneResult<(f64, Scale)> {
    let is_convex = plan.bounds.is_none();
    let scale = Scale::new(given, deviation);
    if let Some(q) = degenerate_quantile(plan, scale, false) {
        return Ok((quantile(lane, q, median)?, scale));
    }
    if let (Form::Kinked { threshold }, Search::Global) = (plan.form, plan.search)
        && let lengths = [median, deviation, scale.length(threshold)]
        && let tolerance = plan.tolerance(scale, deviation)
        && let Some(center) = knot_minimum(plan, lane, lengths, tolerance, false)?
    {
        return Ok((center, scale));
    }
    if plan.descends_to_center() && median.is_finite() {
        let range = if deviation > 0.0 { f64::INFINITY } else { lane.run(&Extent)?.range() };
        // The local search is defined by its start.
        let start = match is_convex || plan.search == Search::Global {
            true => pilot(plan, lane, scale)?.map(|(start, _)| start).or(lane.hint()),
            false => None,
        };
        let resolution = scale.resolution(deviation, range);
        if let Some(center) =
            downhill_center(plan, lane, start.unwrap_or(median), scale, resolution)?
        {
            return Ok((center, scale));
        }
    }
    Ok((general_center(plan, lane, median, deviation, scale)?, scale))
}

/// The `q`-quantile of a lane whose `median` is known.
fn quantile(lane: &mut impl Lane, q: f64, median: f64) -> LaneResult<f64> {
    if q == 0.5 { Ok(median) } else { lane.quantile(Key::Value, q) }
}

/// The center of a long lane's sample, and a length that is almost surely below the lane's MAD.
fn pilot(plan: &Plan<'_>, lane: &impl Lane, scale: Scale) -> LaneResult<Option<(f64, f64)>> {
    let Some(samples) = lane.drawn() else { return Ok(None) };
    let mut sample = Resident {
        runner: plan.runner,
        samples,
        selector: &mut Selector::default(),
        weight_unit: 1.0,
    };
    let median = sample.quantile(Key::Value, 0.5)?;
    if !median.is_finite() {
        return Ok(None);
    }
    let resolution = sample.quantile(Key::Distance(median), 0.4)?;
    // The sample's own error is far above this tolerance.
    let rough = 1e6 * scale.resolution(resolution, f64::INFINITY);
    let start = downhill_center(plan, &mut sample, median, scale, rough)?.unwrap_or(median);
    Ok(Some((start, if resolution.is_finite() { resolution } else { 0.0 })))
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
    if let Form::Tanh { rate } = plan.form {
        return series_root(lane, start, scale.length(rate.recip()), tolerance);
    }
    if plan.bounds.is_none() {
        return newton_root(plan.form, start, scale, tolerance, |center| {
            let (standardizer, extra) = (scale.standardizer(center), plan.unclipped_weight());
            match plan.form {
                Form::Clipped { threshold } => lane.run(&ClippedPass { standardizer, threshold }),
                _ => lane.run(&PsiPass { standardizer, extra }.with(plan.loss)),
            }
        });
    }
    // The general method knows what to do with an unbounded pull.
    if plan.is_unbounded() || !is_in_range(start, scale.value()) {
        return Ok(None);
    }
    let minimum = descend(plan, start, scale, tolerance, |sums| lane.run(&sums.with(plan.loss)))?;
    let is_center = minimum.is_trustworthy
        && match &plan.certificate {
            Some(certificate) => {
                let standardizer = scale.standardizer(minimum.center);
                lane.run(&CertificatePass { certificate, standardizer })?.is_conclusive()
            }
            None => plan.search == Search::Local,
        };
    Ok(is_center.then_some(minimum.center))
}

/// Serves infinities, extreme ranges, saturated losses and minima that compete.
fn general_center(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    median: f64,
    deviation: f64,
    scale: Scale,
) -> LaneResult<f64> {
    let span = lane.run(&Extent)?;
    if span.least > span.greatest || (plan.is_unbounded() && span.has_infinity) {
        return Ok(median);
    }
    if let Some(q) = degenerate_quantile(plan, scale, span.range() == 0.0) {
        return quantile(lane, q, median);
    }
    let start = match quantile(lane, plan.limit_quantile(), median)? {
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
    let center = match &plan.bounds {
        None => saturated_root(plan, lane, span, start, scale, tolerance)?,
        Some(bounds) => {
            let local =
                descend(plan, start, scale, tolerance, |sums| lane.run(&sums.with(plan.loss)))?;
            match plan.search {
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

//! One lane's scale, center and standard error.

use std::f64::consts::FRAC_PI_2;
use std::sync::atomic::Ordering;

use crate::Result;
use crate::center::fits::Fit;
use crate::center::joint::joint_scale;
use crate::center::locate::{locate, locate_from_sample};
use crate::center::solver::{Extent, Goal, Method, Plan, mean};
use crate::center::stderr::{ScaleSource, sample_size, standard_error};
use crate::data::{Samples, Tally};
use crate::pass::{EarlyExit, LaneResult, Source};
use crate::scale::{Pairwise, Scale, ScaleRule, SortedLane, Spread, survey, weights_around};
use crate::select::{Key, Lane, LongLane, Resident, Selector, Workspace};

/// What is known of a lane before it is fitted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    /// A fixed scale.
    pub(crate) scale: Option<f64>,
    pub(crate) spread: Option<Spread>,
    /// A point that is likely nearer the center than the median is.
    pub(crate) hint: Option<f64>,
}

impl Known {
    pub(crate) fn at(scale: Option<f64>) -> Self {
        Self { scale, ..Self::default() }
    }
}

/// Turns an early exit into the lane's NaN, or the call's error.
pub(crate) fn conclude(plan: &Plan<'_>, result: LaneResult<Fit>, tally: Tally) -> Result<Fit> {
    let count = plan.settings.nan_policy.count(tally);
    if count == 0 && !result.as_ref().is_err_and(EarlyExit::is_pending) {
        plan.shortfalls[0].fetch_add(1, Ordering::Relaxed);
    }
    match result {
        Err(EarlyExit::Failed(error)) => Err(error),
        result => Ok(Fit { count: count as f64, ..result.unwrap_or(Fit::EMPTY) }),
    }
}

/// Fits a lane in cache, which may still hold NaN and zero weights.
pub(crate) fn fit_raw(
    plan: &Plan<'_>,
    room: &mut Workspace,
    raw: Samples<'_>,
    known: Known,
) -> Result<Fit> {
    fit_clean(plan, room.load(raw, plan.runner)?, known)
}

/// Likewise, once those are left out.
pub(crate) fn fit_clean(plan: &Plan<'_>, loaded: (Tally, Resident), known: Known) -> Result<Fit> {
    let (tally, mut lane) = loaded;
    let found = match plan.settings.nan_policy.admit(tally) {
        Ok(()) if tally.numbers < plan.settings.min_count => Err(EarlyExit::Undefined),
        admitted => admitted.and_then(|()| fit(plan, &mut lane, known)),
    };
    conclude(plan, found, tally)
}

/// Fits a lane without copying it.
pub(crate) fn fit_long(plan: &Plan<'_>, source: &mut impl Source, known: Known) -> Result<Fit> {
    match LongLane::new(source, plan.settings.nan_policy) {
        Ok(mut lane) => conclude(plan, fit(plan, &mut lane, known), lane.tally),
        Err(exit) => conclude(plan, Err(exit), Tally::default()),
    }
}

/// Takes the ways that need no median, or else finds the lane's spread.
fn fit(plan: &Plan<'_>, lane: &mut impl Lane, known: Known) -> LaneResult<Fit> {
    let (goal, given) = (plan.settings.goal, known.scale.map(Scale::fixed));
    if plan.ignores_scale() && (goal == Goal::Center || given.is_some()) {
        let center = match plan.method {
            Method::Quantile(q) => lane.quantile(Key::Value, q)?.midpoint(),
            _ => mean(lane)?,
        };
        let scale = given.unwrap_or(Scale::fixed(1.0));
        return complete(plan, lane, (center, scale), &ScaleSource::Fixed);
    }
    if let (None, rule @ (ScaleRule::Qn | ScaleRule::Sn)) = (given, plan.settings.rule) {
        let kind = if rule == ScaleRule::Qn { Pairwise::Qn } else { Pairwise::Sn };
        let sorted = SortedLane::of(lane, plan.runner)?;
        let scale = Scale::fixed(sorted.scale(kind, !plan.settings.is_uncorrected, plan.runner)?);
        if goal == Goal::Scale {
            return Ok(Fit { scale: scale.value(), ..Fit::EMPTY });
        }
        let spread = survey(lane, None, plan.runner).spread(lane)?;
        let center = locate(plan, lane, (spread, scale), None)?;
        return complete(plan, lane, (center, scale), &ScaleSource::Pairwise(kind, sorted));
    }
    if let Some(spread) = known.spread {
        return fit_around(plan, lane, spread, known);
    }
    let survey = survey(lane, plan.tie_weights(given.is_some()), plan.runner);
    let spread = match (survey.few_runs(lane)?, given) {
        (Some(runs), _) if lane.unweighted_count().is_some() => {
            // The rest needs only each value and its count.
            let (counted, selector) = (runs.to_buffer(), &mut Selector::default());
            let mut lane = Resident::new(counted.samples(), selector, plan.runner).counted();
            return fit_around(plan, &mut lane, survey.of_complete(&runs), known);
        }
        (Some(runs), _) => survey.of_complete(&runs),
        (None, Some(scale)) if plan.bounds.is_none() => {
            if let Some(center) = locate_from_sample(plan, lane, scale)? {
                return complete(plan, lane, (center, scale), &ScaleSource::Fixed);
            }
            survey.spread(lane)?
        }
        _ => survey.spread(lane)?,
    };
    fit_around(plan, lane, spread, known)
}

fn fit_around(plan: &Plan, lane: &mut impl Lane, spread: Spread, known: Known) -> LaneResult<Fit> {
    let is_mad = plan.settings.rule.is_mad() || !spread.median.is_finite();
    let (scale, [(hint, source)]) = match known.scale {
        Some(scale) => (Scale::fixed(scale), [(known.hint, ScaleSource::Fixed)]),
        None if is_mad => {
            (Scale::new(None, spread.deviation), [(known.hint, ScaleSource::Mad(spread))])
        }
        None => joint_scale(plan, [&mut *lane], [spread])?,
    };
    if plan.settings.goal == Goal::Scale {
        return Ok(Fit { scale: scale.value(), ..Fit::EMPTY });
    }
    let center = locate(plan, lane, (spread, scale), hint)?;
    let median = if spread.is_tied { f64::NAN } else { spread.median };
    Ok(Fit { median, ..complete(plan, lane, (center, scale), &source)? })
}

/// Adds what else the goal asks for.
pub(crate) fn complete(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (center, scale): (f64, Scale),
    source: &ScaleSource,
) -> LaneResult<Fit> {
    let mut fit = Fit { center, scale: scale.value(), ..Fit::EMPTY };
    if plan.settings.goal == Goal::Scores && scale.is_zero() {
        let median = lane.quantile(Key::Value, 0.5)?.midpoint();
        fit.scale = scale_off_median(lane, median)?;
        // The mean of a constant lane may be a rounding away from it.
        fit.center = if fit.scale == 0.0 { median } else { center };
    }
    if plan.settings.goal != Goal::Estimate {
        return Ok(fit);
    }
    let size = sample_size(plan, lane)?;
    fit.df = size.draws.0 - 1.0;
    // Away from the tied samples in the middle, a quantile is like any other.
    let needs_scale = !plan.ignores_scale()
        || plan.method != Method::Mean
            && scale.is_zero()
            && center == lane.quantile(Key::Value, 0.5)?.midpoint();
    if !center.is_finite() || fit.df <= 0.0 || needs_scale && !scale.is_finite() {
        return Ok(fit);
    }
    if !(needs_scale && scale.is_zero()) {
        fit.stderr = standard_error(plan, lane, (center, scale), (source, size))?;
    } else if lane.run(&Extent)?.range() == 0.0 {
        fit.stderr = 0.0;
    } else {
        plan.shortfalls[1].fetch_add(1, Ordering::Relaxed);
    }
    Ok(fit)
}

/// The scale of a lane that is mostly its `median`: √(π/2) × the share of the finite samples that
/// are not × the low median of their distances. With their mean distance, one outlier could hide
/// another.
fn scale_off_median(lane: &mut impl Lane, median: f64) -> LaneResult<f64> {
    let ([below, at, above], infinite) = weights_around(lane, median)?;
    let (off, finite) = (below + above, below + at + above);
    if off == 0.0 || !median.is_finite() {
        return Ok(0.0);
    }
    let level = (at + off / 2.0) / (finite + infinite[0] + infinite[1]);
    Ok(FRAC_PI_2.sqrt() * (off / finite) * lane.quantile(Key::Distance(median), level)?.lower)
}

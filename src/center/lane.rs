//! One lane's scale, center and standard error.

use std::f64::consts::FRAC_PI_2;
use std::sync::atomic::Ordering;

use crate::Result;
use crate::center::joint::{JointSums, joint_scale, limits_of_squares, target_square};
use crate::center::locate::{locate, locate_from_sample};
use crate::center::solver::{Extent, Goal, Method, Plan, Settings, mean};
use crate::center::stderr::{ScaleSource, sample_size, standard_error};
use crate::data::{Samples, Tally};
use crate::pass::{EarlyExit, LaneResult, Source, WeightKind};
use crate::scale::{Pairwise, Scale, ScaleRule, SortedLane, Spread, survey, weights_around};
use crate::select::{Key, Lane, LongLane, Resident, Selector, Workspace};

/// One lane's results. Those that the goal does not ask for may be anything.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit<N = f64> {
    pub(crate) center: N,
    pub(crate) scale: N,
    pub(crate) stderr: N,
    /// The degrees of freedom of `stderr`.
    pub(crate) df: N,
    /// What the scale is measured from, where that is a MAD whose ties were not spread.
    pub(crate) median: N,
    pub(crate) count: N,
}

impl Fit {
    pub(crate) const EMPTY: Self = Self {
        center: f64::NAN,
        scale: f64::NAN,
        stderr: f64::NAN,
        df: f64::NAN,
        median: f64::NAN,
        count: 0.0,
    };

    /// Turns an early exit into the lane's NaN, or the call's error.
    pub(crate) fn conclude(
        plan: &Plan<'_>,
        result: LaneResult<Self>,
        tally: Tally,
    ) -> Result<Self> {
        let count = plan.settings.nan_policy.count(tally);
        if count == 0 && !result.as_ref().is_err_and(EarlyExit::is_pending) {
            plan.shortfalls[0].fetch_add(1, Ordering::Relaxed);
        }
        match result {
            Err(EarlyExit::Failed(error)) => Err(error),
            result => Ok(Self { count: count as f64, ..result.unwrap_or(Self::EMPTY) }),
        }
    }
}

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

/// Fits a lane in cache, which may still hold NaN and zero weights.
pub(crate) fn fit_resident(
    plan: &Plan<'_>,
    workspace: &mut Workspace,
    raw: Samples<'_>,
    known: Known,
) -> Result<Fit> {
    let (tally, mut lane) = workspace.load(raw, plan.runner)?;
    fit_tallied(plan, &mut lane, tally, known)
}

/// Likewise, once those are left out.
pub(crate) fn fit_tallied(
    plan: &Plan<'_>,
    lane: &mut Resident<'_>,
    tally: Tally,
    known: Known,
) -> Result<Fit> {
    let found = plan.settings.nan_policy.admit(tally).and_then(|()| {
        match tally.numbers < plan.settings.min_count {
            true => Err(EarlyExit::Undefined),
            false => fit(plan, lane, known),
        }
    });
    Fit::conclude(plan, found, tally)
}

/// Fits a lane without copying it.
pub(crate) fn fit_long(
    plan: &Plan<'_>,
    source: &mut impl Source,
    scale: Option<f64>,
) -> Result<Fit> {
    match LongLane::new(source, plan.settings.nan_policy) {
        Ok(mut lane) => Fit::conclude(plan, fit(plan, &mut lane, Known::at(scale)), lane.tally),
        Err(exit) => Fit::conclude(plan, Err(exit), Tally::default()),
    }
}

/// Takes the ways that need no median, or else finds the lane's spread.
fn fit(plan: &Plan<'_>, lane: &mut impl Lane, known: Known) -> LaneResult<Fit> {
    let (Settings { goal, rule, weight_kind: kind, .. }, given) =
        (plan.settings, known.scale.map(Scale::fixed));
    let pairwise = match rule {
        ScaleRule::Qn if given.is_none() => Some(Pairwise::Qn),
        ScaleRule::Sn if given.is_none() => Some(Pairwise::Sn),
        _ => None,
    };
    if plan.ignores_scale() && (goal == Goal::Center || given.is_some()) {
        let center = match plan.method {
            Method::Quantile(q) => lane.quantile(Key::Value, q)?.midpoint(),
            _ => mean(lane)?,
        };
        return complete(
            plan,
            lane,
            (center, given.unwrap_or(Scale::fixed(1.0))),
            &ScaleSource::Fixed,
            kind,
        );
    }
    if let Some(pairwise) = pairwise {
        let sorted = SortedLane::of(lane, plan.runner)?;
        let scale =
            Scale::fixed(sorted.scale(pairwise, !plan.settings.is_uncorrected, plan.runner)?);
        if goal == Goal::Scale {
            return Ok(Fit { scale: scale.value(), ..Fit::EMPTY });
        }
        let spread = survey(lane, None, plan.runner).spread(lane)?;
        let center = locate(plan, lane, spread, scale, None)?;
        return complete(
            plan,
            lane,
            (center, scale),
            &ScaleSource::Pairwise(pairwise, sorted),
            kind,
        );
    }
    if let Some(spread) = known.spread {
        return fit_around(plan, lane, spread, known, kind);
    }
    let survey = survey(lane, plan.tie_weights(given.is_some()), plan.runner);
    let spread = match survey.few_runs(lane)? {
        Some(runs) if lane.unweighted_count().is_some() => {
            // The rest needs only each value and its count.
            let (counted, mut selector) = (runs.to_buffer(), Selector::default());
            let mut lane = Resident::new(counted.samples(), &mut selector, plan.runner);
            return fit_around(
                plan,
                &mut lane,
                survey.of_complete(&runs),
                known,
                WeightKind::Counts,
            );
        }
        Some(runs) => survey.of_complete(&runs),
        None => {
            if let Some(scale) = given.filter(|_| plan.bounds.is_none())
                && let Some(center) = locate_from_sample(plan, lane, scale)?
            {
                return complete(plan, lane, (center, scale), &ScaleSource::Fixed, kind);
            }
            survey.spread(lane)?
        }
    };
    fit_around(plan, lane, spread, known, kind)
}

fn fit_around(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    spread: Spread,
    known: Known,
    kind: WeightKind,
) -> LaneResult<Fit> {
    let (mut scale, mut hint) = (Scale::new(known.scale, spread.deviation), known.hint);
    let mut source =
        if known.scale.is_some() { ScaleSource::Fixed } else { ScaleSource::Mad(spread) };
    if known.scale.is_none() && !plan.settings.rule.is_mad() && spread.median.is_finite() {
        let (size, limits) = (sample_size(lane, kind)?, limits_of_squares(plan, lane)?);
        let target = size.weight.0 * target_square(plan, size.draws.0);
        let start = joint_start(lane, scale)?;
        scale = Scale::fixed(joint_scale((target, limits), start, |scale| {
            let center = *hint.insert(locate(plan, lane, spread, scale, hint)?);
            let sums = JointSums::at(plan, lane, center, scale)?;
            source = ScaleSource::Joint { sums, drift: sums.drift(), fall: sums.fall() };
            Ok([sums.squares, sums.fall()])
        })?);
    }
    if plan.settings.goal == Goal::Scale {
        return Ok(Fit { scale: scale.value(), ..Fit::EMPTY });
    }
    let center = locate(plan, lane, spread, scale, hint)?;
    let mut fit = complete(plan, lane, (center, scale), &source, kind)?;
    fit.median = if spread.is_tied { f64::NAN } else { spread.median };
    Ok(fit)
}

/// Where the search for a joint scale starts.
pub(crate) fn joint_start(lane: &mut impl Lane, mad: Scale) -> LaneResult<f64> {
    Ok(if mad.is_zero() || !mad.is_finite() {
        lane.run(&Extent)?.half_range()
    } else {
        mad.value()
    })
}

/// Adds what else the goal asks for.
pub(crate) fn complete(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (center, scale): (f64, Scale),
    source: &ScaleSource,
    kind: WeightKind,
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
    let size = sample_size(lane, kind)?;
    fit.df = size.draws.0 - 1.0;
    let needs_scale = match plan.method {
        Method::Mean => false,
        // Away from the tied samples in the middle, a quantile is like any other.
        Method::Quantile(_) => {
            scale.is_zero() && center == lane.quantile(Key::Value, 0.5)?.midpoint()
        }
        _ => true,
    };
    if !center.is_finite() || fit.df <= 0.0 || needs_scale && !scale.is_finite() {
        return Ok(fit);
    }
    if !(needs_scale && scale.is_zero()) {
        fit.stderr = standard_error(plan, lane, (center, scale), source, size)?;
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

//! The differences between the centers of two independent samples, lane by lane.

use super::axes::Lanes;
use crate::Result;
use crate::center::fits::{Fits, collect_fits};
use crate::center::joint::{JointSums, joint_scale, limits_of_squares, target_square};
use crate::center::lane::{Fit, complete, joint_start};
use crate::center::locate::locate;
use crate::center::solver::Plan;
use crate::center::stderr::{ScaleSource, sample_size};
use crate::data::{Buffer, Steps, Tally};
use crate::error::ensure_room;
use crate::pass::{LaneResult, pieces};
use crate::scale::{Scale, ScaleRule, survey};
use crate::select::{Resident, Workspace};

/// Writes each difference as a `center`, with Welch's standard error and degrees of freedom.
pub(crate) fn fit_differences(
    plan: &Plan<'_>,
    arms: [Lanes<'_>; 2],
    mut out: Fits<'_>,
) -> Result<()> {
    let step = arms[0].lanes_per_task().min(arms[1].lanes_per_task());
    let tasks =
        pieces(0..arms[0].values.lanes(), step).map(|lanes| (out.split_off(lanes.len()), lanes));
    plan.runner.for_each(tasks, |(mut out, lanes)| {
        if plan.settings.rule == ScaleRule::Adaptive && arms[0].scales.is_none() {
            return lanes.enumerate().try_for_each(|(at, lane)| {
                out.set(at, welch(fit_together(plan, arms, lane)?));
                Ok(())
            });
        }
        let [x, y] =
            arms.map(|arm| collect_fits(lanes.len(), |fits| arm.fit(plan, lanes.clone(), fits)));
        x?.into_iter().zip(y?).enumerate().for_each(|(at, (x, y))| out.set(at, welch([x, y])));
        Ok(())
    })
}

/// The degrees of freedom are Satterthwaite's (1946).
fn welch([x, y]: [Fit; 2]) -> Fit {
    let stderr = x.stderr.hypot(y.stderr);
    let share = |arm: Fit| (arm.stderr / stderr).powi(4) / arm.df;
    let df = if stderr == 0.0 { x.df + y.df } else { (share(x) + share(y)).recip() };
    Fit { center: x.center - y.center, stderr, df, ..Fit::EMPTY }
}

/// Both arms of one lane, at one adaptive scale. At two, each would lose another share of its tail.
fn fit_together(plan: &Plan<'_>, arms: [Lanes<'_>; 2], lane: usize) -> Result<[Fit; 2]> {
    let ([first, second], mut copies) =
        (&mut <[Workspace; 2]>::default(), <[Buffer; 2]>::default());
    for (arm, copy) in arms.iter().zip(&mut copies) {
        ensure_room(6 * arm.values.samples())?;
        arm.read(lane..lane + 1, copy, Steps { lane: 0, sample: 1 }, arm.values.samples());
    }
    let [(x_tally, x), (y_tally, y)] = [
        first.load(copies[0].samples(), plan.runner)?,
        second.load(copies[1].samples(), plan.runner)?,
    ];
    let admit = |tally| plan.settings.nan_policy.admit(tally);
    for tally in [x_tally, y_tally] {
        Fit::conclude(plan, admit(tally).map(|()| Fit::EMPTY), tally)?;
    }
    match admit(x_tally).and(admit(y_tally)).and_then(|()| share_scale(plan, [x, y])) {
        Ok(fits) => Ok(fits),
        Err(exit) => {
            Fit::conclude(plan, Err(exit), Tally { numbers: 1, nans: 0 }).map(|fit| [fit; 2])
        }
    }
}

fn share_scale(plan: &Plan<'_>, mut lanes: [Resident<'_>; 2]) -> LaneResult<[Fit; 2]> {
    let (kind, mut arms) = (plan.settings.weight_kind, Vec::new());
    let (mut draws, mut limits, mut start) = (0.0, [0.0; 2], 0.0f64);
    for lane in &mut lanes {
        let spread = survey(lane, None, plan.runner).spread(lane)?;
        let (size, own) = (sample_size(lane, kind)?, limits_of_squares(plan, lane)?);
        // The arms' weights need not have one unit.
        let per_weight = (size.draws / size.weight).0;
        (draws, limits) =
            (draws + size.draws.0, [0, 1].map(|end| limits[end] + own[end] * per_weight));
        start = start.max(joint_start(lane, Scale::new(None, spread.deviation))?);
        arms.push((lane, spread, per_weight, None::<(f64, JointSums)>));
    }
    let mut totals = [f64::NAN; 2];
    let scale =
        Scale::fixed(joint_scale((draws * target_square(plan, draws), limits), start, |scale| {
            totals = [0.0; 2];
            for (lane, spread, per_weight, last) in &mut arms {
                let center = locate(plan, *lane, *spread, scale, last.map(|last| last.0))?;
                let sums = last.insert((center, JointSums::at(plan, *lane, center, scale)?)).1;
                totals =
                    [totals[0] + sums.squares * *per_weight, totals[1] + sums.fall() * *per_weight];
            }
            Ok(totals)
        })?);
    let drifts = [0, 1].map(|arm| arms[arm].3.map_or(0.0, |last| last.1.drift()));
    let mut fits = [Fit::EMPTY; 2];
    for (arm, (lane, spread, per_weight, last)) in arms.into_iter().enumerate() {
        let center = locate(plan, lane, spread, scale, last.map(|last| last.0))?;
        // The scale moves the difference only as far as it moves the two centers apart.
        let (drift, fall) = (drifts[arm] - drifts[1 - arm], totals[1] / per_weight);
        let source =
            last.map_or(ScaleSource::Fixed, |(_, sums)| ScaleSource::Joint { sums, drift, fall });
        fits[arm] = complete(plan, lane, (center, scale), &source, kind)?;
    }
    Ok(fits)
}

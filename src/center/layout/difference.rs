//! The differences between the centers of two independent samples, lane by lane.

use super::axes::Lanes;
use crate::Result;
use crate::center::fits::{Fit, Fits, collect_fits};
use crate::center::joint::joint_scale;
use crate::center::lane::{complete, conclude};
use crate::center::locate::locate;
use crate::center::solver::Plan;
use crate::data::{Buffer, Steps, Tally};
use crate::error::ensure_room;
use crate::pass::{LaneResult, pieces};
use crate::scale::{ScaleRule, survey};
use crate::select::{Resident, Workspace};

/// Writes each difference as a `center`, with Welch's standard error and degrees of freedom.
pub(crate) fn fit_differences(plan: &Plan<'_>, arms: [Lanes<'_>; 2], mut out: Fits) -> Result<()> {
    let step = arms[0].lanes_per_task().min(arms[1].lanes_per_task());
    let tasks =
        pieces(0..arms[0].values.lanes(), step).map(|part| (out.split_off(part.len()), part));
    plan.runner.for_each(tasks, |(mut out, lanes)| {
        if plan.settings.rule == ScaleRule::Adaptive && arms[0].scales.is_none() {
            let mut fits = lanes.map(|lane| fit_together(plan, arms, lane)).enumerate();
            return fits.try_for_each(|(at, fits)| fits.map(|fits| out.set(at, welch(fits))));
        }
        let [x, y] =
            arms.map(|arm| collect_fits(lanes.len(), |to| arm.fit(plan, lanes.clone(), to)));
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
    let (mut rooms, mut lanes) = (<[(Buffer, Workspace); 2]>::default(), Vec::new());
    for (arm, (copy, room)) in arms.iter().zip(&mut rooms) {
        ensure_room(6 * arm.values.samples())?;
        arm.read(lane..lane + 1, copy, Steps { lane: 0, sample: 1 }, arm.values.samples());
        let (tally, lane) = room.load(copy.samples(), plan.runner)?;
        match plan.settings.nan_policy.admit(tally) {
            Ok(()) => lanes.push(lane),
            Err(exit) => _ = conclude(plan, Err(exit), tally)?,
        }
    }
    let [x, y] = &mut lanes[..] else { return Ok([Fit::EMPTY; 2]) };
    let tally = Tally { numbers: 1, nans: 0 };
    share_scale(plan, x, y).or_else(|exit| conclude(plan, Err(exit), tally).map(|fit| [fit; 2]))
}

fn share_scale<'a>(
    plan: &Plan,
    x: &mut Resident<'a>,
    y: &mut Resident<'a>,
) -> LaneResult<[Fit; 2]> {
    let spreads =
        [survey(x, None, plan.runner).spread(x)?, survey(y, None, plan.runner).spread(y)?];
    let (scale, outcomes) = joint_scale(plan, [&mut *x, &mut *y], spreads)?;
    let fit = |lane: &mut Resident, arm: usize| {
        let center = locate(plan, lane, (spreads[arm], scale), outcomes[arm].0)?;
        complete(plan, lane, (center, scale), &outcomes[arm].1)
    };
    Ok([fit(x, 0)?, fit(y, 1)?])
}

//! Robust z-scores: how many scales each sample lies from the center of its lane or group.

use std::ops::Range;

use super::axes::Lanes;
use super::groups::Groups;
use crate::Result;
use crate::center::fits::{Column, Fits};
use crate::center::solver::{Goal, Plan};
use crate::data::{Steps, Table};
use crate::error::{require_non_negative, try_filled};
use crate::kernel::Standardizer;
use crate::pass::pieces;
use crate::scale::Scale;
use crate::simd::Real;

/// The most samples in one task, whose copy stays in the second-level cache.
const PATCH: usize = 1 << 15;

/// The samples to score. With `groups`, each lane is a column that has a fit for each group.
#[derive(Clone, Copy)]
pub(crate) struct Scores<'a> {
    pub(crate) lanes: Lanes<'a>,
    pub(crate) groups: Option<Groups<'a>>,
    pub(crate) min_scale: f64,
}

impl Scores<'_> {
    /// A lane with no spread gets a scale of another kind, unless there is a floor.
    pub(crate) fn goal(min_scale: f64) -> Goal {
        if min_scale == 0.0 { Goal::Scores } else { Goal::CenterAndScale }
    }

    /// `out` has a run for each lane.
    pub(crate) fn write<T: Real>(self, plan: &Plan<'_>, mut out: &mut [T]) -> Result<()> {
        let (Self { lanes, groups, min_scale }, samples) = (self, self.lanes.values.samples());
        require_non_negative("min_scale", min_scale)?;
        let len = lanes.values.lanes().saturating_mul(groups.map_or(1, |groups| groups.count));
        let (mut centers, mut scales) = (try_filled(0.0f64, len)?, try_filled(0.0f64, len)?);
        let fits = Fits { scale: Column::of(&mut scales), ..Fits::centers(&mut centers) };
        match groups {
            Some(groups) => {
                groups.fit_into(plan, lanes, fits, &mut try_filled(0, groups.count)?)?
            }
            None => lanes.fit_into(plan, fits)?,
        }
        let fit_of = |at: usize| Scale::fixed(scales[at].max(min_scale)).standardizer(centers[at]);
        // Rows come in any order of their groups, so those are worked out ahead.
        let mut of_groups = try_filled(Standardizer::default(), groups.map_or(0, |_| len))?;
        of_groups.iter_mut().enumerate().for_each(|(at, fit)| *fit = fit_of(at));
        // A task has some whole lanes, or a part of one.
        let parts = pieces(0..lanes.values.lanes(), (PATCH / samples.max(1)).max(1));
        let patches =
            parts.flat_map(|part| pieces(0..samples, PATCH).map(move |rows| [part.clone(), rows]));
        let tasks = patches.map_while(|patch| {
            Some((out.split_off_mut(..patch[0].len() * patch[1].len())?, patch))
        });
        plan.runner.for_each(tasks, |(out, patch)| {
            let ([part, rows], buffer) = (patch.clone(), &mut Vec::new());
            let runs = read(lanes.values, patch.clone(), buffer).chunks(rows.len());
            for (lane, (values, out)) in part.zip(runs.zip(out.chunks_mut(rows.len()))) {
                let Some(groups) = groups else {
                    let fit = fit_of(lane);
                    out.iter_mut().zip(values).for_each(|(z, &x)| *z = score(fit, x));
                    continue;
                };
                let fits = &of_groups[lane * groups.count..][..groups.count];
                for ((z, &x), &label) in
                    out.iter_mut().zip(values).zip(&groups.labels[rows.clone()])
                {
                    let fit = fits.get(groups.of_label(label));
                    *z = fit.map_or(T::from_f64(f64::NAN), |&fit| score(fit, x));
                }
            }
            let weights = lanes.weights.map_or(&[][..], |weights| read(weights, patch, buffer));
            for (z, &weight) in out.iter_mut().zip(weights) {
                *z = if weight > 0.0 { *z } else { T::from_f64(f64::NAN) };
            }
            Ok(())
        })
    }
}

/// Some rows of some lanes, one lane after another.
fn read<'a>(table: &'a dyn Table, patch: [Range<usize>; 2], buffer: &'a mut Vec<f64>) -> &'a [f64] {
    let [lanes, rows] = patch;
    if lanes.len() == 1 {
        return table.fetch(lanes.start, rows, buffer);
    }
    buffer.resize(lanes.len() * rows.len(), 0.0);
    table.read(lanes, rows.clone(), buffer, Steps { lane: rows.len(), sample: 1 });
    buffer
}

/// (x − c)/s. At s = 0 the gain is still finite, so a sample on the center gives 0.
#[inline]
fn score<T: Real>(standardizer: Standardizer<f64>, x: f64) -> T {
    // A plain negation would give −0 there.
    T::from_f64(0.0 - standardizer.of(x))
}

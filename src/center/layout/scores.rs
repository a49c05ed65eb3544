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
pub(crate) struct Scores<'a> {
    pub(crate) lanes: Lanes<'a>,
    pub(crate) groups: Option<Groups<'a>>,
    pub(crate) min_scale: f64,
}

/// Some whole lanes, or a part of one.
struct Patch {
    lanes: Range<usize>,
    samples: Range<usize>,
}

impl Scores<'_> {
    /// A lane with no spread gets a scale of another kind, unless there is a floor.
    pub(crate) fn goal(min_scale: f64) -> Goal {
        if min_scale == 0.0 { Goal::Scores } else { Goal::CenterAndScale }
    }

    /// `out` has a run for each lane.
    pub(crate) fn write<T: Real>(&self, plan: &Plan<'_>, mut out: &mut [T]) -> Result<()> {
        require_non_negative("min_scale", self.min_scale)?;
        let len =
            self.lanes.values.lanes().saturating_mul(self.groups.map_or(1, |groups| groups.count));
        let (mut centers, mut scales) = (try_filled(0.0f64, len)?, try_filled(0.0f64, len)?);
        let fits = Fits { scale: Column::of(&mut scales), ..Fits::centers(&mut centers) };
        match self.groups {
            Some(groups) => {
                groups.fit_into(plan, self.lanes, fits, &mut try_filled(0, groups.count)?)?
            }
            None => self.lanes.fit_into(plan, fits)?,
        }
        let standardizer =
            |fit: usize| Scale::fixed(scales[fit].max(self.min_scale)).standardizer(centers[fit]);
        // Rows come in any order of their groups, so those are worked out ahead.
        let mut of_groups = Vec::new();
        if self.groups.is_some() {
            of_groups.try_reserve_exact(len)?;
            of_groups.extend((0..len).map(standardizer));
        }
        let tasks = self.patches().map(|patch| {
            let out = out.split_off_mut(..patch.lanes.len() * patch.samples.len());
            (patch, out.unwrap_or_default())
        });
        plan.runner.for_each(tasks, |(patch, out)| {
            let (mut buffer, width) = (Vec::new(), patch.samples.len());
            let runs = patch.read(self.lanes.values, &mut buffer).chunks(width);
            for (lane, (values, out)) in patch.lanes.clone().zip(runs.zip(out.chunks_mut(width))) {
                let Some(groups) = self.groups else {
                    let standardizer = standardizer(lane);
                    out.iter_mut().zip(values).for_each(|(z, &x)| *z = score(standardizer, x));
                    continue;
                };
                let fits = &of_groups[lane * groups.count..][..groups.count];
                for ((z, &x), row) in out.iter_mut().zip(values).zip(patch.samples.clone()) {
                    let fit = fits.get(groups.of_label(groups.labels[row]));
                    *z = fit.map_or(T::from_f64(f64::NAN), |&fit| score(fit, x));
                }
            }
            if let Some(weights) = self.lanes.weights {
                for (z, &weight) in out.iter_mut().zip(patch.read(weights, &mut buffer)) {
                    *z = if weight > 0.0 { *z } else { T::from_f64(f64::NAN) };
                }
            }
            Ok(())
        })
    }

    /// In the order of the lanes, and then of their samples.
    fn patches(&self) -> impl Iterator<Item = Patch> {
        let len = self.lanes.values.samples();
        pieces(0..self.lanes.values.lanes(), (PATCH / len.max(1)).max(1)).flat_map(move |lanes| {
            pieces(0..len, PATCH).map(move |samples| Patch { lanes: lanes.clone(), samples })
        })
    }
}

impl Patch {
    /// One lane after another.
    fn read<'a>(&self, table: &'a dyn Table, buffer: &'a mut Vec<f64>) -> &'a [f64] {
        if self.lanes.len() == 1 {
            return table.fetch(self.lanes.start, self.samples.clone(), buffer);
        }
        buffer.resize(self.lanes.len() * self.samples.len(), 0.0);
        let steps = Steps { lane: self.samples.len(), sample: 1 };
        table.read(self.lanes.clone(), self.samples.clone(), buffer, steps);
        buffer
    }
}

/// (x − c)/s. At s = 0 the gain is still finite, so a sample on the center gives 0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn score<T: Real>(standardizer: Standardizer<f64>, x: f64) -> T {
    // A plain negation would give −0 there.
    T::from_f64(0.0 - standardizer.of(x))
}

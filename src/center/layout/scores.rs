//! Robust z-scores: how many scales each sample lies from the center of its lane or group.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use super::axes::{Fits, Lanes};
use super::groups::Groups;
use crate::Result;
use crate::center::solver::{Goal, Plan};
use crate::data::{Steps, Table, weight_unit};
use crate::error::{require_non_negative, try_filled};
use crate::kernel::Standardizer;
use crate::loss::Form;
use crate::loss::residual::Absolute;
use crate::pass::{largest_in_lane, pieces};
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
    /// `out` has a run for each lane. Returns how many fits had nothing left.
    pub(crate) fn write<T: Real>(&self, plan: &Plan<'_>, mut out: &mut [T]) -> Result<usize> {
        require_non_negative("min_scale", self.min_scale)?;
        let len = self.lanes.values.lanes().saturating_mul(self.fits_per_lane());
        let (mut centers, mut scales) = (try_filled(0.0, len)?, try_filled(0.0, len)?);
        let empty =
            self.fit(plan, Fits { scale: Some(&mut scales), ..Fits::centers(&mut centers) })?;
        if self.min_scale == 0.0 && scales.contains(&0.0) {
            self.replace_zero_scales(plan, &mut centers, &mut scales)?;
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
        })?;
        Ok(empty)
    }

    fn fits_per_lane(&self) -> usize {
        self.groups.map_or(1, |groups| groups.count)
    }

    fn fit(&self, plan: &Plan<'_>, out: Fits<'_, f64>) -> Result<usize> {
        match self.groups {
            Some(groups) => {
                groups.fit_into(plan, self.lanes, out, &mut try_filled(0, groups.count)?)
            }
            None => self.lanes.fit_into(plan, out),
        }
    }

    /// Where the MAD is 0, the scale becomes √(π/2) × the mean distance of the finite samples from
    /// the median, as Iglewicz and Hoaglin's modified z-score is usually extended.
    fn replace_zero_scales(
        &self,
        plan: &Plan<'_>,
        centers: &mut [f64],
        scales: &mut [f64],
    ) -> Result<()> {
        let mut medians = try_filled(0.0, centers.len())?;
        if plan.form != Form::Mean && plan.limit_quantile() == 0.5 {
            medians.copy_from_slice(centers);
        } else {
            let plan =
                Plan::new(&Absolute, Goal::Center, plan.nan_policy, plan.search, plan.runner)?;
            self.fit(&plan, Fits::centers(&mut medians))?;
        }
        let per_lane = self.fits_per_lane();
        let mut sums = try_filled([0.0; 2], centers.len())?;
        let (mut value_buffer, mut weight_buffer, mut unit) = (Vec::new(), Vec::new(), 1.0);
        // Small shares, of half of each distance, keep the sums from overflowing.
        let share = 0.25 / self.lanes.values.samples() as f64;
        for patch in self.patches() {
            plan.runner.check_stop()?;
            let values = patch.read(self.lanes.values, &mut value_buffer);
            let weights = self.lanes.weights.map(|table| patch.read(table, &mut weight_buffer));
            for (lane, first) in patch.lanes.clone().zip((0..).step_by(patch.samples.len())) {
                if per_lane == 1 && scales[lane] != 0.0 {
                    continue;
                }
                if let (Some(weights), 0) = (self.lanes.weights, patch.samples.start) {
                    unit = weight_unit(largest_in_lane(weights, lane, plan.runner)?);
                }
                for (row, at) in patch.samples.clone().zip(first..) {
                    let group = self.groups.map_or(0, |groups| groups.of_label(groups.labels[row]));
                    if group < per_lane && values[at].is_finite() {
                        let fit = lane * per_lane + group;
                        let weight = weights.map_or(share, |weights| weights[at] * unit * share);
                        sums[fit][0] += weight * (0.5 * values[at] - 0.5 * medians[fit]).abs();
                        sums[fit][1] += weight;
                    }
                }
            }
        }
        for (fit, scale) in scales.iter_mut().enumerate().filter(|(_, scale)| **scale == 0.0) {
            *scale = 2.0 * FRAC_PI_2.sqrt() * (sums[fit][0] / sums[fit][1]);
            if *scale == 0.0 {
                // The mean of a constant lane may be a rounding away from it.
                centers[fit] = medians[fit];
            }
        }
        Ok(())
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
#[inline(always)]
fn score<T: Real>(standardizer: Standardizer<f64>, x: f64) -> T {
    // A plain negation would give −0 there.
    T::from_f64(0.0 - standardizer.of(x))
}

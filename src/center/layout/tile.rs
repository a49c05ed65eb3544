//! Many short lanes at once, one in each vector element.
//!
//! A lane's result does not depend on its neighbors. A lane that the vector code cannot vouch for
//! is solved again on its own.

use std::iter::zip;

use crate::Result;
use crate::center::global::knot_minima;
use crate::center::lane::fit_copy;
use crate::center::solver::{
    Fit, Goal, Plan, Search, StripSweep, Trials, degenerate_quantile, is_in_range, newton_roots,
    series_roots,
};
use crate::center::stderr::strip_standard_errors;
use crate::data::{Buffer, Tally, largest_weight, weight_unit};
use crate::loss::Form;
use crate::scale::Scale;
use crate::select::{Order, Strip, Workspace, order_statistics};
use crate::simd::{MAX_WIDTH, Mask, Vector, dispatch};

/// The lanes of this depth in a strip: rows long enough to stream from memory, in a strip small
/// enough for the cache. An odd number of vectors keeps the rows out of each other's cache sets.
pub(crate) fn strip_lanes(depth: usize) -> usize {
    MAX_WIDTH * ((1024 / depth.max(1)).min(31) | 1)
}

#[derive(Default)]
pub(crate) struct Tiles {
    samples: Buffer,
    width: usize,
    depth: usize,
    /// For each lane, how many samples have a weight.
    present: Vec<f64>,
    weight_units: Vec<f64>,
    order: Order,
    trials: Trials,
    sweep: Option<StripSweep>,
    column: Buffer,
    workspace: Workspace,
}

impl Tiles {
    /// Room for `lanes` lanes side by side, and the length of a row. The caller fills every row,
    /// with NaN past the end of a short lane.
    pub(crate) fn layout(
        &mut self,
        lanes: usize,
        depth: usize,
        weighted: bool,
    ) -> (&mut Buffer, usize) {
        (self.width, self.depth) = (lanes.next_multiple_of(MAX_WIDTH), depth);
        let len = self.width * depth;
        self.samples.values.resize(len, 0.0);
        self.samples.weights.resize(if weighted { len } else { 0 }, 0.0);
        if lanes < self.width {
            self.samples.values.fill(f64::NAN);
            self.samples.weights.fill(0.0);
        }
        (&mut self.samples, self.width)
    }

    /// Fits the lanes that were laid out. `len` gives a lane's length before it was padded.
    pub(crate) fn fit(
        &mut self,
        plan: &Plan<'_>,
        len: impl Fn(usize) -> usize,
        scales: Option<&[f64]>,
        fits: &mut [Fit],
    ) -> Result<()> {
        let is_weighted = !self.samples.weights.is_empty();
        if is_weighted {
            largest_weight(&self.samples.weights)?;
            dispatch!(f64, zero => self.normalize_weights(zero));
        }
        let Self { samples, width, depth, order, trials, .. } = self;
        let samples = samples.samples();
        let strip = Strip {
            values: samples.values,
            weights: samples.weights,
            width: *width,
            depth: *depth,
        };
        order_statistics(strip, order);

        // A NaN center marks a lane as unsolved, and a NaN scale as not to be solved here.
        trials.centers.clone_from(&order.median);
        trials.scales.clear();
        trials.scales.resize(strip.width, f64::NAN);
        trials.tolerances.resize(strip.width, 0.0);
        let knee = if let Form::Tanh { rate } = plan.form { rate.recip() } else { 1.0 };
        let wants_median = plan.goal == Goal::Scale || matches!(plan.form, Form::Quantile(_));
        let mut alone = Vec::new();
        let statistics = zip(zip(&order.median, &order.deviation), zip(&order.count, &order.range));
        let slots = zip(&mut *fits, zip(&mut trials.scales, &mut trials.tolerances));
        for (lane, (statistics, slots)) in zip(statistics, slots).enumerate() {
            let (((&median, &deviation), (&count, &range)), (fit, (trial_scale, tolerance))) =
                (statistics, slots);
            let scale = Scale::new(scales.map(|scales| scales[lane]), deviation);
            let numbers = usize::from(count as u8);
            let present = if is_weighted { self.present[lane] as usize } else { len(lane) };
            let tally = Tally { numbers, nans: present - numbers };
            if let Err(exit) = plan.nan_policy.admit(tally) {
                *fit = plan.conclude(Err(exit), tally)?;
                continue;
            }
            *fit = Fit {
                center: median,
                scale: scale.value(),
                median,
                stderr: f64::NAN,
                count: numbers,
            };
            let degenerate = degenerate_quantile(plan, scale, range == 0.0);
            if !(median.is_finite() && deviation.is_finite()) {
                alone.push(lane);
            } else if plan.goal == Goal::Scale || degenerate == Some(0.5) {
                continue;
            } else if degenerate.is_none()
                && is_in_range(median, fit.scale)
                && is_in_range(median, fit.scale * knee)
            {
                *trial_scale = fit.scale;
                *tolerance = plan.tolerance(scale, scale.resolution(deviation, range));
            } else {
                alone.push(lane);
            }
        }

        match plan.form {
            _ if wants_median => {}
            Form::Tanh { rate } => series_roots(strip, rate, trials),
            Form::Kinked { threshold } if plan.search == Search::Global => {
                knot_minima(plan, threshold, (strip, order), trials);
            }
            _ => newton_roots(plan, strip, trials, self.sweep.get_or_insert_default())?,
        }
        for (lane, fit) in fits.iter_mut().enumerate() {
            match (trials.scales[lane].is_nan(), trials.centers[lane]) {
                (true, _) => {}
                (false, center) if center.is_nan() => alone.push(lane),
                (false, center) => fit.center = center,
            }
        }
        if !wants_median {
            let (units, sweep) = (&self.weight_units, self.sweep.get_or_insert_default());
            strip_standard_errors(plan, (strip, order), scales, units, sweep, fits)?;
        }
        for lane in alone {
            strip.copy_lane(lane, &mut self.column);
            self.column.weights.iter_mut().for_each(|weight| *weight /= self.weight_units[lane]);
            let scale = scales.map(|scales| scales[lane]);
            fits[lane] = fit_copy(plan, &mut self.workspace, self.column.samples(), scale)?;
        }
        Ok(())
    }

    /// Brings each lane's weights near 1, and makes a NaN value and a zero weight imply each other.
    #[inline(always)]
    fn normalize_weights<V: Vector<Real = f64>>(&mut self, zero: V) {
        let Buffer { values, weights } = &mut self.samples;
        self.present.resize(self.width, 0.0);
        self.weight_units.resize(self.width, 0.0);
        for first in (0..self.width).step_by(V::WIDTH) {
            let rows = (first..values.len()).step_by(self.width);
            let (mut largest, mut present) = (zero, zero);
            for at in rows.clone() {
                let weight = zero.load(&weights[at..]);
                largest = largest.max(weight);
                present = weight.gt(0.0).select(present + 1.0, present);
            }
            present.store(&mut self.present[first..]);
            for (unit, &largest) in self.weight_units[first..].iter_mut().zip(largest.elements()) {
                *unit = weight_unit(largest);
            }
            let unit = zero.load(&self.weight_units[first..]);
            for at in rows {
                let (value, weight) = (zero.load(&values[at..]), zero.load(&weights[at..]));
                let keep = weight.gt(0.0) & !value.is_nan();
                keep.select(value, f64::NAN).store(&mut values[at..]);
                keep.select((weight * unit).max(f64::MIN_POSITIVE), 0.0).store(&mut weights[at..]);
            }
        }
    }
}

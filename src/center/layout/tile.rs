//! Many short lanes at once, one in each vector element.
//!
//! A lane's result does not depend on its neighbors. A lane that the vector code cannot vouch for
//! is solved again on its own.

use crate::Result;
use crate::center::lane::fit_copy;
use crate::center::solver::{
    BracketedNewton, Fit, Goal, Plan, TOLERANCE, Trials, degenerate_quantile, has_standard_error,
    is_in_range, solve_strip,
};
use crate::data::{BLOCK, Buffer, Tally, largest_weight, weight_unit};
use crate::kernel::{Extra, PsiSums, Standardizer, with_columns};
use crate::loss::Form;
use crate::scale::Scale;
use crate::select::{MAX_DEPTH, Order, Strip, Workspace, order_statistics};
use crate::simd::{MAX_WIDTH, Mask, Vector, dispatch};

/// The lanes that share a call to the loss. At the greatest depth they fill a block.
const TILE: usize = BLOCK / MAX_DEPTH;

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
        let scale_of =
            |lane: usize| Scale::new(scales.map(|scales| scales[lane]), order.deviation[lane]);

        // A NaN center marks a lane as unsolved, and a NaN knee as not to be solved here.
        trials.centers.clone_from(&order.median);
        trials.knees.clear();
        trials.knees.resize(strip.width, f64::NAN);
        trials.tolerances.resize(strip.width, 0.0);
        let knee = if let Form::Tanh { rate } = plan.form { rate.recip() } else { 1.0 };
        let wants_median = plan.goal == Goal::Scale || matches!(plan.form, Form::Quantile(_));
        let mut alone = Vec::new();
        for (lane, fit) in fits.iter_mut().enumerate() {
            let (median, deviation, scale) =
                (order.median[lane], order.deviation[lane], scale_of(lane));
            let numbers = order.count[lane] as usize;
            let present = if is_weighted { self.present[lane] as usize } else { len(lane) };
            let tally = Tally { numbers, nans: present - numbers };
            if let Err(exit) = plan.nan_policy.admit(tally) {
                *fit = plan.conclude(Err(exit), tally)?;
                continue;
            }
            *fit = Fit { center: median, scale: scale.value(), stderr: f64::NAN, count: numbers };
            let degenerate = degenerate_quantile(plan, scale, order.range[lane] == 0.0);
            if !(median.is_finite() && deviation.is_finite()) {
                alone.push(lane);
            } else if plan.goal == Goal::Scale || degenerate == Some(0.5) {
                continue;
            } else if degenerate.is_none() && is_in_range(median, scale.length(knee)) {
                trials.knees[lane] = scale.length(knee);
                trials.tolerances[lane] =
                    TOLERANCE * scale.resolution(deviation, order.range[lane]);
            } else {
                alone.push(lane);
            }
        }

        match plan.form {
            _ if wants_median => {}
            Form::Tanh { .. } => solve_strip(strip, trials),
            _ => descend_strip(plan, strip, trials, fits.len(), scale_of)?,
        }
        for (lane, fit) in fits.iter_mut().enumerate() {
            match (trials.knees[lane].is_nan(), trials.centers[lane]) {
                (true, _) => {}
                (false, center) if center.is_nan() => alone.push(lane),
                (false, center) => fit.center = center,
            }
        }
        if plan.goal == Goal::Estimate && !wants_median {
            let units = |lane| if is_weighted { self.weight_units[lane] } else { 1.0 };
            standard_errors(plan, strip, fits, scale_of, units)?;
        }
        for lane in alone {
            fits[lane] = self.fit_alone(plan, lane, scales.map(|scales| scales[lane]))?;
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

    fn fit_alone(&mut self, plan: &Plan<'_>, lane: usize, scale: Option<f64>) -> Result<Fit> {
        let Buffer { values, weights } = &self.samples;
        let rows = (lane..values.len()).step_by(self.width).filter(|&at| !values[at].is_nan());
        self.column.values.clear();
        self.column.values.extend(rows.clone().map(|at| values[at]));
        self.column.weights.clear();
        self.column
            .weights
            .extend(rows.filter_map(|at| Some(weights.get(at)? / self.weight_units[lane])));
        fit_copy(plan, &mut self.workspace, self.column.samples(), scale)
    }
}

/// Runs one [`BracketedNewton`] per lane, with their passes shared. `trials` is as in [`solve_strip`].
fn descend_strip(
    plan: &Plan<'_>,
    strip: Strip<'_>,
    trials: &mut Trials,
    lanes: usize,
    scale_of: impl Fn(usize) -> Scale,
) -> Result<()> {
    for first in (0..lanes).step_by(TILE) {
        let mut newtons: [_; TILE] = std::array::from_fn(|slot| {
            let lane = first + slot;
            let start = std::mem::replace(&mut trials.centers[lane], f64::NAN);
            (!trials.knees[lane].is_nan()).then(|| {
                BracketedNewton::new(plan.form, start, scale_of(lane), trials.tolerances[lane])
            })
        });
        while newtons.iter().any(Option::is_some) {
            let standardizers =
                newtons.each_ref().map(|newton| newton.as_ref().map(BracketedNewton::standardizer));
            for (slot, sums) in
                sum_tile(plan, plan.unclipped_weight(), strip, first, standardizers)?
                    .into_iter()
                    .enumerate()
            {
                let Some(newton) = &mut newtons[slot] else { continue };
                if !sums.is_trustworthy(scale_of(first + slot), newton.tolerance()) {
                    newtons[slot] = None;
                } else if let Some(center) = newton.advance(sums.probe()) {
                    (trials.centers[first + slot], newtons[slot]) = (center, None);
                }
            }
        }
    }
    Ok(())
}

fn standard_errors(
    plan: &Plan<'_>,
    strip: Strip<'_>,
    fits: &mut [Fit],
    scale_of: impl Fn(usize) -> Scale,
    weight_unit: impl Fn(usize) -> f64,
) -> Result<()> {
    for (first, fits) in (0..).step_by(TILE).zip(fits.chunks_mut(TILE)) {
        let standardizers = std::array::from_fn(|slot| {
            let (center, scale) = (fits.get(slot)?.center, scale_of(first + slot));
            has_standard_error(plan, center, scale).then(|| scale.standardizer(center))
        });
        let sums = sum_tile(plan, plan.squares(), strip, first, standardizers)?;
        for (slot, fit) in
            fits.iter_mut().enumerate().filter(|(slot, _)| standardizers[*slot].is_some())
        {
            fit.stderr =
                sums[slot].standard_error(plan, scale_of(first + slot), weight_unit(first + slot));
        }
    }
    Ok(())
}

/// The sums of the [`TILE`] lanes from `first` on. Those without a standardizer get meaningless ones.
fn sum_tile(
    plan: &Plan<'_>,
    extra: Extra,
    strip: Strip<'_>,
    first: usize,
    standardizers: [Option<Standardizer<f64>>; TILE],
) -> Result<[PsiSums<f64>; TILE]> {
    let standardizers = standardizers.map(|standardizer| {
        standardizer.unwrap_or(Standardizer { center: 0.0, unit: 0.0, gain: 0.0 })
    });
    let standardizers = Standardizer {
        center: standardizers.map(|standardizer| standardizer.center),
        unit: standardizers.map(|standardizer| standardizer.unit),
        gain: standardizers.map(|standardizer| standardizer.gain),
    };
    with_columns(strip.depth * TILE, |[u, slope, curvature]| {
        dispatch!(f64, zero => write_residuals(zero, strip, first, standardizers, u));
        plan.loss.evaluate_at(u, [None, Some(slope), Some(curvature)])?;
        let totals =
            dispatch!(f64, zero => add_columns(zero, strip, first, extra, [u, slope, curvature]));
        Ok(std::array::from_fn(|slot| PsiSums::from_array(totals.map(|total| total[slot]))))
    })
}

#[inline(always)]
fn write_residuals<V: Vector<Real = f64>>(
    zero: V,
    strip: Strip<'_>,
    first: usize,
    standardizers: Standardizer<[f64; TILE]>,
    out: &mut [f64],
) {
    for slot in (0..TILE).step_by(V::WIDTH) {
        let standardizer = Standardizer {
            center: zero.load(&standardizers.center[slot..]),
            unit: zero.load(&standardizers.unit[slot..]),
            gain: zero.load(&standardizers.gain[slot..]),
        };
        for row in 0..strip.depth {
            let u =
                standardizer.residual(zero.load(&strip.values[row * strip.width + first + slot..]));
            u.is_nan().select(0.0, u).store(&mut out[row * TILE + slot..]);
        }
    }
}

#[inline(always)]
fn add_columns<V: Vector<Real = f64>>(
    zero: V,
    strip: Strip<'_>,
    first: usize,
    extra: Extra,
    [u, slope, curvature]: [&[f64]; 3],
) -> [[f64; TILE]; 4] {
    let mut totals = [[0.0; TILE]; 4];
    for slot in (0..TILE).step_by(V::WIDTH) {
        let mut sums = PsiSums::from_array([zero; 4]);
        for row in 0..strip.depth {
            let at = row * TILE + slot;
            let terms = [zero.load(&u[at..]), zero.load(&slope[at..]), zero.load(&curvature[at..])];
            sums.add(extra, terms, strip.weights_at(zero, row * strip.width + first + slot));
        }
        for (total, sum) in totals.iter_mut().zip(sums.to_array()) {
            sum.store(&mut total[slot..]);
        }
    }
    totals
}

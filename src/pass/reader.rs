//! Runs passes over a long lane where it lies, in parallel and without a copy.

use std::ops::Range;

use super::runner::{Runner, pieces};
use super::traits::{LaneResult, Pass, Summary};
use super::weights::largest_in_lane;
use crate::Result;
use crate::data::{Borrowed, Buffer, Samples, Table, Tally, weight_unit};
use crate::simd::{Bits, Real, Vector, dispatch};

/// The fewest samples in a parallel task, and the most.
const TASKS: [usize; 2] = [1 << 16, 1 << 20];

/// A lane that is too long to copy.
pub(crate) trait Source {
    /// The length, counting samples that passes leave out.
    fn len(&self) -> usize;
    /// About `size` samples, spread evenly and the same on every run. It comes before any pass.
    fn draw(&mut self, size: usize) -> LaneResult<Buffer>;
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<(Tally, P::Summary)>;
    /// The factor that the weights in a pass have been multiplied by.
    fn weight_unit(&self) -> f64;
    /// Whether the samples are on other machines.
    fn is_remote(&self) -> bool {
        false
    }
    /// Whether passes may get the samples as `f32`.
    fn is_single(&self) -> bool {
        false
    }
}

/// One lane of a table.
#[derive(Clone, Copy)]
pub(crate) struct BlockReader<'a> {
    pub(crate) values: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    pub(crate) lane: usize,
    pub(crate) weight_unit: f64,
    pub(crate) runner: Runner<'a>,
    /// Whether a pass has found no sample to leave out.
    pub(crate) is_clean: bool,
}

impl<'a> BlockReader<'a> {
    /// Checks the lane's weights.
    pub(crate) fn new(
        values: &'a dyn Table,
        weights: Option<&'a dyn Table>,
        lane: usize,
        runner: Runner<'a>,
    ) -> Result<Self> {
        let largest = weights.map(|weights| largest_in_lane(weights, lane, runner)).transpose()?;
        // Moderate weights stay as they are, so that passes can read them in place.
        let weight_unit =
            largest.filter(|largest| !(1e-9..1e9).contains(largest)).map_or(1.0, weight_unit);
        Ok(Self { values, weights, lane, weight_unit, runner, is_clean: false })
    }

    pub(crate) fn summarize<P: Pass>(&self, pass: &P) -> Result<(Tally, P::Summary)> {
        let mut total = <(Tally, P::Summary)>::default();
        let work = |task| self.run_task(pass, task);
        let step = (self.len() / 64).next_power_of_two().clamp(TASKS[0], TASKS[1]);
        self.runner.try_run(pieces(0..self.len(), step), work, |part| total.try_merge(part))?;
        Ok(total)
    }

    pub(crate) fn sample(&self, size: usize) -> Result<Buffer> {
        let size = size.min(self.len());
        let mut drawn = Buffer::default();
        let work = |strata| Ok(self.draw_task(strata, size));
        self.runner.try_run(pieces(0..size, 4096), work, |part| drawn.try_merge(part))?;
        Ok(drawn)
    }

    fn run_task<P: Pass>(&self, pass: &P, task: Range<usize>) -> Result<(Tally, P::Summary)> {
        let (mut values, mut weights, mut clean) = (Vec::new(), Vec::new(), Buffer::default());
        let mut total = <(Tally, P::Summary)>::default();
        let mut is_clean = true;
        let single = match (self.values.borrow(self.lane), self.weights) {
            (Borrowed::Single(values), None) => Some(values),
            _ => None,
        };
        for block in pieces(task, P::BLOCK) {
            if let Some(values) = single.filter(|_| is_clean).map(|values| &values[block.clone()])
                && let Some(summary) = pass.summarize_single(values)
            {
                is_clean = self.is_clean || summary.rules_out_nan() || has_no_nan(values);
                if is_clean {
                    total.merge((Tally { numbers: values.len(), nans: 0 }, summary));
                    continue;
                }
            }
            let raw = Samples {
                values: self.values.fetch(self.lane, block.clone(), &mut values),
                weights: self.weights.map(|table| table.fetch(self.lane, block, &mut weights)),
            };
            // Most data has no NaN or zero weight. Looking afterwards, when the block is in cache,
            // lets the wait for memory overlap with the pass's own arithmetic.
            if self.weight_unit == 1.0 && is_clean {
                let summary = pass.summarize(raw);
                let has_numbers =
                    || summary.as_ref().is_ok_and(Summary::rules_out_nan) || has_no_nan(raw.values);
                is_clean = self.is_clean || has_numbers() && raw.weights.is_none_or(|weights| {
                    dispatch!(f64, zero => {
                        all(zero, weights, #[inline(always)] |weight| weight.ge(f64::MIN_POSITIVE))
                    })
                });
                if is_clean {
                    total.merge((Tally { numbers: raw.len(), nans: 0 }, summary?));
                    continue;
                }
            }
            let tally = clean.fill(raw, self.weight_unit);
            let summary = (tally.numbers > 0).then(|| pass.summarize(clean.samples()));
            total.merge((tally, summary.transpose()?.unwrap_or_default()));
        }
        Ok(total)
    }

    /// One sample from each of the `strata`, when the lane is cut into `count` of them.
    fn draw_task(&self, strata: Range<usize>, count: usize) -> Buffer {
        let width = self.len() as f64 / count as f64;
        // The jitter keeps periodic data from falling in step with the strata.
        let place = |stratum| ((stratum as f64 + jitter(stratum)) * width) as usize;
        let places: Vec<_> = strata.map(|stratum| place(stratum).min(self.len() - 1)).collect();
        let gather = |table: &dyn Table| {
            let mut gathered = vec![0.0; places.len()];
            table.gather(self.lane, &places, &mut gathered);
            gathered
        };
        let (values, weights) = (gather(self.values), self.weights.map(gather));
        let mut drawn = Buffer::default();
        drawn.fill(Samples { values: &values, weights: weights.as_deref() }, self.weight_unit);
        drawn
    }
}

impl Source for BlockReader<'_> {
    fn len(&self) -> usize {
        self.values.samples()
    }

    fn draw(&mut self, size: usize) -> LaneResult<Buffer> {
        Ok(self.sample(size)?)
    }

    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<(Tally, P::Summary)> {
        let (tally, summary) = self.summarize(pass)?;
        self.is_clean = tally.numbers == self.len() && self.weights.is_none();
        Ok((tally, summary))
    }

    fn weight_unit(&self) -> f64 {
        self.weight_unit
    }

    fn is_single(&self) -> bool {
        matches!(self.values.borrow(self.lane), Borrowed::Single(_)) && self.weights.is_none()
    }
}

/// A fixed pseudo-random number in [0, 1), by multiplying and folding the bits twice.
pub(crate) fn jitter(seed: usize) -> f64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (seed as u64 + 1).wrapping_mul(GOLDEN_RATIO);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(GOLDEN_RATIO);
    f64::from((mixed >> 32) as u32) / 2f64.powi(32)
}

pub(crate) fn has_no_nan<T: Real>(values: &[T]) -> bool {
    dispatch!(T, zero => all(zero, values, #[inline(always)] |x| !x.is_nan()))
}

/// Whether `holds` is true of all `values`. It must be true of 1.
#[cfg_attr(not(debug_assertions), inline(always))]
fn all<V: Vector>(zero: V, values: &[V::Real], holds: impl Fn(V) -> V::Mask) -> bool {
    let vectors = values.chunks_exact(V::WIDTH);
    let mut held = holds(zero.load_padded(vectors.remainder(), 1.0));
    for vector in vectors {
        held = held & holds(zero.load(vector));
    }
    !(!held).any()
}

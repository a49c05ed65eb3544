//! Runs the search's passes, on a sorted copy of the lane once they have become many.

use super::total_loss::{Baseline, LossSum, TotalLossPass};
use crate::center::solver::{CurvatureBounds, Plan, not_a_number};
use crate::data::{Buffer, Samples};
use crate::error::ensure_room;
use crate::kernel::LossPass;
use crate::pass::{LaneResult, Pass, Passes, Runner, sort_by};
use crate::scale::Scale;
use crate::select::PivotBracket;
use crate::simd::Compensated;
use crate::{Error, Result};

/// A copy then pays, since it merges equal samples. It pays eight times sooner where the loss
/// levels off, since a pass then visits only those within its reach.
const PASSES_BEFORE_COPYING: usize = 256;
/// A lane on a cluster is never copied, and each pass over it is slow.
const MAX_REMOTE_PASSES: usize = 1000;

pub(super) struct Evaluator<'a, L> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) bounds: &'a CurvatureBounds,
    pub(super) lane: &'a mut L,
    pub(super) scale: Scale,
    pub(super) baseline: Baseline,
    /// The loss at the first minimum, with the count and the weight of all samples.
    pub(super) whole: LossSum,
    /// The trial centers of the next pass lie between these.
    pub(super) focus: [f64; 2],
    pub(super) passes: usize,
    /// The copy, and in order the stretches where the loss only repeats what it was to their left.
    pub(super) sorted: Option<(Buffer, Vec<[f64; 2]>)>,
}

impl<L: Passes> Passes for Evaluator<'_, L> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.passes += 1;
        let patience = PASSES_BEFORE_COPYING / if self.bounds.plateau.is_some() { 8 } else { 1 };
        if self.lane.is_remote() && self.passes > MAX_REMOTE_PASSES {
            let reason = "has too many near ties for the global search in a lane of many \
                chunks: use the local search";
            return Err(Error::invalid("loss", reason).into());
        }
        if self.passes == patience && !self.lane.is_remote() {
            // The pass collects in pieces, which must not be what runs out of memory.
            let is_weighted = self.whole.weight != self.whole.count as f64;
            ensure_room(self.whole.count * if is_weighted { 6 } else { 3 })?;
            let copy = self.lane.run(&PivotBracket::ALL)?.inside;
            // The copy has no infinite samples, which only a plateau lets a pass do without.
            if self.bounds.plateau.is_some() || copy.values.len() == self.whole.count {
                let sorted = sort_and_merge(copy, self.plan.runner)?;
                let repeats = self.reach().map_or(Vec::new(), |reach| repeats(&sorted, reach));
                self.sorted = Some((sorted, repeats));
            }
        }
        let Some(samples) = self.within_reach(self.focus) else { return self.lane.run(pass) };
        self.plan.runner.check_stop()?;
        Ok(samples.run(pass)?)
    }
}

impl<L: Passes> Evaluator<'_, L> {
    pub(super) fn level(&mut self, ends: [f64; 2]) -> LaneResult<LossSum> {
        self.focus = ends;
        let pass = TotalLossPass { ends, scale: self.scale, baseline: self.baseline };
        let level = LossSum::from(self.run(&pass.with(self.plan.loss))?);
        if level.value.is_nan() { Err(not_a_number().into()) } else { Ok(level) }
    }

    /// At least the weight that pulls at any point between `ends`.
    pub(super) fn weight_near(&self, ends: [f64; 2]) -> f64 {
        match self.within_reach(ends).filter(|_| self.bounds.plateau.is_some()) {
            Some(near) => near.weights.map_or(near.len() as f64, |weights| weights.iter().sum()),
            None => self.whole.weight,
        }
    }

    /// One of the stretches that repeat, if any reaches between these ends.
    pub(super) fn repeat_in(&self, [low, high]: [f64; 2]) -> Option<[f64; 2]> {
        let (_, repeats) = self.sorted.as_ref()?;
        let next = repeats.partition_point(|stretch| stretch[1] <= low);
        repeats.get(next).copied().filter(|stretch| stretch[0] < high)
    }

    /// The distance from which the loss is level.
    fn reach(&self) -> Option<f64> {
        self.bounds.plateau.map(|(reach, _)| self.scale.length(reach))
    }

    fn within_reach(&self, [low, high]: [f64; 2]) -> Option<Samples<'_>> {
        let (sorted, reach) =
            (self.sorted.as_ref()?.0.samples(), self.reach().unwrap_or(f64::INFINITY));
        let first = sorted.values.partition_point(|&x| x < low - reach);
        Some(sorted.part(first..sorted.values.partition_point(|&x| x <= high + reach)))
    }
}

/// Where all samples within `reach` are evenly spaced and of one weight, the loss is periodic. Its
/// first periods then have the leftmost of its minima, which may be too alike to tell apart
/// quickly.
fn repeats(Buffer { values, weights }: &Buffer, reach: f64) -> Vec<[f64; 2]> {
    let (mut stretches, mut first) = (Vec::new(), 0);
    while first + 1 < values.len() {
        let step = values[first + 1] - values[first];
        let continues = |&at: &usize| {
            let rounding = 4.0 * f64::EPSILON * values[at].abs().max(values[first].abs());
            weights[at] == weights[first]
                && (values[at] - values[at - 1] - step).abs() <= rounding.min(1e-6 * step)
        };
        let last = (first + 1..values.len()).take_while(continues).last().unwrap_or(first + 1);
        let stretch = [values[first] + reach + 2.0 * step, values[last] - reach];
        stretches.extend((stretch[0] < stretch[1]).then_some(stretch));
        first = last;
    }
    stretches
}

fn sort_and_merge(mut copy: Buffer, runner: Runner<'_>) -> Result<Buffer> {
    if copy.weights.is_empty() {
        sort_by(&mut copy.values, f64::total_cmp, runner)?;
        copy.weights.try_reserve_exact(copy.values.len())?;
        copy.weights.extend(copy.values.chunk_by(f64::eq).map(|run| run.len() as f64));
    } else {
        let mut pairs: Vec<_> = copy.values.iter().copied().zip(copy.weights.drain(..)).collect();
        sort_by(&mut pairs, |a, b| a.0.total_cmp(&b.0), runner)?;
        copy.values.iter_mut().zip(&pairs).for_each(|(slot, pair)| *slot = pair.0);
        copy.weights.extend(pairs.chunk_by(|a, b| a.0 == b.0).map(|run| {
            run.iter().fold(Compensated::default(), |sum, pair| sum + pair.1.into()).value()
        }));
    }
    copy.values.dedup();
    Ok(copy)
}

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

/// The copy has equal samples merged. Where the loss levels off, a pass also visits only those
/// within its reach, so the copy is worth making sooner.
const PASSES_BEFORE_COPYING: usize = 256;
const PASSES_BEFORE_COPYING_WITH_PLATEAU: usize = 32;
/// A lane on a cluster is never copied, and each pass over it is slow.
const MAX_REMOTE_PASSES: usize = 1000;

pub(super) struct Evaluator<'a, L> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) bounds: &'a CurvatureBounds,
    pub(super) scale: Scale,
    pub(super) passes: usize,
    /// The loss at the first minimum, with the count and the weight of all samples.
    pub(super) whole: LossSum,
    lane: &'a mut L,
    baseline: Baseline,
    sorted: Option<Buffer>,
    /// In order, the stretches where the loss only repeats what it was to their left.
    repeats: Vec<[f64; 2]>,
}

impl<'a, L: Passes> Evaluator<'a, L> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        bounds: &'a CurvatureBounds,
        lane: &'a mut L,
        scale: Scale,
        baseline: Baseline,
        minimum: f64,
    ) -> LaneResult<Self> {
        let whole = LossSum::default();
        let mut evaluator = Self {
            plan,
            bounds,
            scale,
            passes: 0,
            whole,
            lane,
            baseline,
            sorted: None,
            repeats: Vec::new(),
        };
        evaluator.whole = evaluator.level([minimum; 2])?;
        Ok(evaluator)
    }

    /// Runs a pass whose trial centers lie between `ends`.
    pub(super) fn run<P: Pass>(&mut self, pass: &P, ends: [f64; 2]) -> LaneResult<P::Summary> {
        self.passes += 1;
        let patience = self
            .bounds
            .plateau
            .map_or(PASSES_BEFORE_COPYING, |_| PASSES_BEFORE_COPYING_WITH_PLATEAU);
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
                let sorted = self.sorted.insert(sort_and_merge(copy, self.plan.runner)?);
                if let Some((reach, _)) = self.bounds.plateau {
                    self.repeats = repeats(sorted, self.scale.length(reach));
                }
            }
        }
        let Some(samples) = self.within_reach(ends) else { return self.lane.run(pass) };
        self.plan.runner.check_stop()?;
        Ok(samples.run(pass)?)
    }

    pub(super) fn level(&mut self, ends: [f64; 2]) -> LaneResult<LossSum> {
        let pass = TotalLossPass { ends, scale: self.scale, baseline: self.baseline };
        let level = self.run(&pass.with(self.plan.loss), ends)?;
        if level.value().is_nan() { Err(not_a_number().into()) } else { Ok(level) }
    }

    /// At least the weight that pulls at any point between `ends`.
    pub(super) fn weight_near(&self, ends: [f64; 2]) -> f64 {
        match self.within_reach(ends).filter(|_| self.bounds.plateau.is_some()) {
            Some(samples) => {
                samples.weights.map_or(samples.len() as f64, |weights| weights.iter().sum())
            }
            None => self.whole.weight,
        }
    }

    /// One of the stretches that repeat, if any reaches between these ends.
    pub(super) fn repeat_in(&self, [low, high]: [f64; 2]) -> Option<[f64; 2]> {
        let next = self.repeats.partition_point(|stretch| stretch[1] <= low);
        self.repeats.get(next).copied().filter(|stretch| stretch[0] < high)
    }

    fn within_reach(&self, [low, high]: [f64; 2]) -> Option<Samples<'_>> {
        let sorted = self.sorted.as_ref()?.samples();
        let Some((reach, _)) = self.bounds.plateau else { return Some(sorted) };
        let reach = self.scale.length(reach);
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

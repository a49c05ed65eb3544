//! A lane in order, as runs of equal samples. One stand-in run may take the place of each stretch
//! that a census has only counted.

use std::ops::Range;

use super::census::{Census, Run, Tallies, join_equal};
use super::rank::TIED_SHARE;
use super::sorted::{Sorted, ascending};
use crate::Result;
use crate::data::Buffer;
use crate::error::ensure_room;
use crate::pass::{Runner, WeightKind, sort_by};
use crate::simd::Compensated;

pub(crate) struct Runs {
    runs: Vec<Run>,
    /// The index of each run's first sample, and the count of them all.
    starts: Vec<usize>,
    /// Likewise the weight below each run. Empty if there are no weights.
    below: Vec<Compensated>,
    stand_ins: Vec<usize>,
}

impl Runs {
    /// Weights that are counts have been multiplied by `unit`.
    pub(crate) fn new(
        census: Census,
        tallies: Tallies,
        (kind, unit): (WeightKind, f64),
        runner: Runner<'_>,
    ) -> Result<Self> {
        let Tallies { below: totals, runs: mut found, has_weights } = tallies;
        if totals[3].0 > 1 << 15 {
            ensure_room(16 * found.len())?;
            found = join_equal::<true>(found.into_iter());
        }
        sort_by(&mut found, |a, b| ascending(&a.value, &b.value), runner)?;
        found.dedup_by(|next, run| {
            let is_equal = next.value == run.value;
            if is_equal {
                (run.count, run.weight) = (run.count + next.count, run.weight + next.weight);
            }
            is_equal
        });

        let (mut runs, mut stand_ins) = (Vec::<Run>::with_capacity(found.len() + 4), Vec::new());
        let (mut rest, mut passed) = (&found[..], (0, Compensated::default()));
        for (range, (count, weight)) in totals.into_iter().enumerate() {
            let edge = census.ranges.get(range).map_or(f64::NAN, |range| range[0]);
            let before =
                rest.split_off(..rest.partition_point(|run| run.value < edge || edge.is_nan()));
            for run in before.unwrap_or_default() {
                passed.0 += run.count;
                if has_weights {
                    passed.1 = passed.1 + run.weight;
                }
                runs.push(*run);
            }
            if count > passed.0 {
                let before = std::mem::replace(&mut passed, (count, weight));
                let (count, weight) = (count - before.0, weight - before.1);
                match runs.len().checked_sub(1).filter(|last| stand_ins.last() == Some(last)) {
                    Some(last) => {
                        let run = &mut runs[last];
                        (run.count, run.weight) = (run.count + count, run.weight + weight);
                    }
                    None => {
                        let value = match (runs.last(), rest.first()) {
                            (Some(lower), Some(upper)) => lower.value.midpoint(upper.value),
                            (Some(_), None) => f64::INFINITY,
                            (None, _) => f64::NEG_INFINITY,
                        };
                        stand_ins.push(runs.len());
                        runs.push(Run { value, count, weight });
                    }
                }
            }
        }
        // No range holds +∞, so that is all that can lie above one without end.
        if census.ranges[2][1] == f64::INFINITY
            && stand_ins.last().is_some_and(|last| last + 1 == runs.len())
        {
            let last = runs.len() - 1;
            if totals[2].0 + runs[last].count <= totals[3].0 {
                stand_ins.pop();
                runs[last].value = f64::INFINITY;
            }
        }

        let (mut starts, mut below) = (Vec::with_capacity(runs.len() + 1), Vec::new());
        starts.push(0);
        below.extend(has_weights.then(Compensated::default));
        let most = (usize::MAX >> 2) / runs.len().max(1);
        for (at, run) in runs.iter().enumerate() {
            let count = match kind {
                WeightKind::Counts if has_weights => {
                    ((run.weight.value() / unit).round_ties_even() as usize).clamp(1, most)
                }
                _ => run.count,
            };
            starts.push(starts[at] + count);
            below.extend(below.last().map(|&sum| sum + run.weight));
        }
        Ok(Self { runs, starts, below, stand_ins })
    }

    /// Each distinct value, with the weight of its run.
    pub(crate) fn to_buffer(&self) -> Buffer {
        let weight =
            |run: &Run| if self.below.is_empty() { run.count as f64 } else { run.weight.value() };
        let (values, weights) = self.runs.iter().map(|run| (run.value, weight(run))).unzip();
        Buffer { values, weights }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.stand_ins.is_empty()
    }

    pub(crate) fn has_ties(&self) -> bool {
        (0..self.runs.len()).any(|at| self.is_tied(at) && !self.stand_ins.contains(&at))
    }

    /// The index of the first sample that is known.
    pub(crate) fn first_known(&self) -> usize {
        self.starts[usize::from(self.stand_ins.first() == Some(&0))]
    }

    /// The ranges of values in which every sample is known. Where ties are spread, a run beside a
    /// stand-in has a cell of unknown width, so its half of the gap to the next is left out.
    pub(crate) fn known_ranges(&self, spreads_ties: bool) -> impl Iterator<Item = [f64; 2]> {
        let inside = move |outer: usize, inner: usize| match self.runs.get(inner) {
            _ if !(spreads_ties && self.is_tied(outer)) => self.runs[outer].value,
            Some(run) if !self.stand_ins.contains(&inner) => {
                run.value.midpoint(self.runs[outer].value)
            }
            _ => f64::NAN,
        };
        let starts = [0].into_iter().chain(self.stand_ins.iter().map(|at| at + 1));
        let ends = self.stand_ins.iter().copied().chain([self.runs.len()]);
        starts.zip(ends).filter(|(start, end)| start < end).map(move |(start, end)| {
            let low = if start == 0 { f64::NEG_INFINITY } else { inside(start, start + 1) };
            let is_last = end == self.runs.len();
            [low, if is_last { f64::INFINITY } else { inside(end - 1, end.wrapping_sub(2)) }]
        })
    }

    fn is_tied(&self, run: usize) -> bool {
        self.starts[run + 1] - self.starts[run] > 1
    }

    #[inline]
    fn run_of(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    /// The first sample with which the weight so far reaches `target`. A run's samples share its
    /// weight.
    fn reaching(&self, target: Compensated) -> usize {
        let run = self.below[1..].partition_point(|&through| (through - target).value() < 0.0);
        let Some(Run { weight, .. }) = self.runs.get(run) else { return self.len() };
        let count = self.starts[run + 1] - self.starts[run];
        if count == 1 {
            return self.starts[run];
        }
        let taken = (target - self.below[run]).times(count as f64).over(weight.value());
        let whole = taken.value().round();
        let needed = whole as usize + usize::from((taken - whole.into()).value() > 0.0);
        self.starts[run] + needed.clamp(1, count) - 1
    }
}

impl Sorted for Runs {
    #[inline]
    fn len(&self) -> usize {
        self.starts[self.runs.len()]
    }

    #[inline]
    fn value(&self, index: usize) -> f64 {
        self.runs[self.run_of(index)].value
    }

    fn run(&self, index: usize) -> Range<usize> {
        let run = self.run_of(index);
        self.starts[run]..self.starts[run + 1]
    }

    fn has_even_halves(&self) -> bool {
        self.len().is_multiple_of(2) || !self.below.is_empty()
    }

    fn half_from(&self, start: usize) -> [usize; 2] {
        let Some(total) = self.below.last() else {
            return [start + (self.len() - 1) / 2, start + self.len() / 2];
        };
        let (run, half) = (self.run_of(start), total.times(0.5));
        let mut target = self.below[run] + half;
        if start > self.starts[run] {
            let [passed, count] =
                [start, self.starts[run + 1]].map(|end| (end - self.starts[run]) as f64);
            target = target + self.runs[run].weight.times(passed).over(count);
        }
        let slack = Compensated::from(TIED_SHARE * half.value());
        [target - slack, target + slack].map(|target| self.reaching(target))
    }
}

//! The global minimum of a loss that is not convex, by branch and bound (Land and Doig, 1960).
//!
//! An interval is dropped once one of three bounds shows that it cannot beat the best minimum:
//! - ρ grows with |r|, so Σρ(distance from each sample to the interval) bounds the loss there.
//! - The loss sags below its chord by at most what its greatest curvature allows (Breiman and
//!   Cutler, 1993).
//! - ψ″ is bounded, so nothing within some radius of a known minimum is lower.

use std::collections::BinaryHeap;

use super::total_loss::{Baseline, LossSum, TotalLossPass};
use crate::center::solver::{
    CurvatureBounds, Minimum, Plan, Span, descend, not_a_number, underflow,
};
use crate::data::Buffer;
use crate::error::ensure_room;
use crate::kernel::LossPass;
use crate::pass::{LaneResult, Pass, Passes, Runner, sort_by};
use crate::scale::Scale;
use crate::select::PivotBracket;
use crate::{Error, Result};

/// After this many passes, a loss that levels off is worth a sorted copy of the lane. Each pass
/// then visits only the samples within its reach.
const PASSES_BEFORE_SORTING: usize = 128;
/// No built-in loss comes near this. It ends a search that a custom loss would make endless.
const MAX_PASSES_PER_SAMPLE: usize = 1000;

#[derive(Clone, Copy)]
struct Interval {
    ends: [f64; 2],
    /// The loss at each end, where it is known.
    levels: [Option<f64>; 2],
    /// At least the loss's curvature anywhere in it.
    curvature: f64,
    /// At most the loss anywhere in it.
    bound: f64,
}

impl Interval {
    /// The least value of the most curved parabola through the ends, and how far its middle sags.
    fn below_chord(self, scale: Scale) -> (f64, f64) {
        let width = scale.residual(self.ends[1] - self.ends[0]);
        let sag = if self.curvature > 0.0 { self.curvature * width * width / 8.0 } else { 0.0 };
        let [Some(left), Some(right)] = self.levels else { return (f64::MIN, sag) };
        let rise = (right - left).abs();
        if rise >= 4.0 * sag {
            return (left.min(right), sag);
        }
        ((left.midpoint(right) - sag - rise * (rise / (16.0 * sag))).max(f64::MIN), sag)
    }
}

impl Ord for Interval {
    /// The lowest bound comes first.
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.bound.total_cmp(&self.bound)
    }
}

impl PartialOrd for Interval {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Interval {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Interval {}

/// Runs the search's passes.
struct Evaluator<'a, L> {
    plan: &'a Plan<'a>,
    bounds: &'a CurvatureBounds,
    lane: &'a mut L,
    scale: Scale,
    baseline: Baseline,
    sorted: Option<Buffer>,
    passes: usize,
    count: usize,
    is_weighted: bool,
}

impl<L: Passes> Evaluator<'_, L> {
    /// Runs a pass whose trial centers lie between `ends`.
    fn run<P: Pass>(&mut self, pass: &P, ends: [f64; 2]) -> LaneResult<P::Summary> {
        self.passes += 1;
        let Some((reach, _)) = self.bounds.plateau.filter(|_| self.passes > PASSES_BEFORE_SORTING)
        else {
            return self.lane.run(pass);
        };
        let sorted = match &self.sorted {
            Some(sorted) => sorted.samples(),
            None => {
                // The pass collects in pieces, which must not be what runs out of memory.
                ensure_room(self.count * if self.is_weighted { 6 } else { 3 })?;
                let copy = self.lane.run(&PivotBracket::ALL)?.inside;
                self.sorted.insert(sort(copy, self.plan.runner)?).samples()
            }
        };
        self.plan.runner.check_stop()?;
        let reach = self.scale.length(reach);
        let first = sorted.values.partition_point(|&x| x < ends[0] - reach);
        let end = sorted.values.partition_point(|&x| x <= ends[1] + reach);
        Ok(sorted.part(first..end).run(pass)?)
    }

    fn level(&mut self, ends: [f64; 2]) -> LaneResult<LossSum> {
        let level = self.run(
            &TotalLossPass { ends, scale: self.scale, baseline: self.baseline }
                .with(self.plan.loss),
            ends,
        )?;
        if level.value.is_nan() { Err(not_a_number().into()) } else { Ok(level) }
    }
}

fn sort(mut buffer: Buffer, runner: Runner<'_>) -> Result<Buffer> {
    if buffer.weights.is_empty() {
        sort_by(&mut buffer.values, f64::total_cmp, runner)?;
        return Ok(buffer);
    }
    let mut pairs: Vec<_> = buffer.values.into_iter().zip(buffer.weights).collect();
    sort_by(&mut pairs, |a, b| a.0.total_cmp(&b.0), runner)?;
    let (values, weights) = pairs.into_iter().unzip();
    Ok(Buffer { values, weights })
}

struct Search<'a, L> {
    evaluator: Evaluator<'a, L>,
    tolerance: f64,
    /// The minimum that the search started from.
    origin: f64,
    best: (f64, LossSum),
    /// Around each known minimum, the interval that holds nothing lower.
    basins: Vec<[f64; 2]>,
    /// The count and the weight of all samples.
    whole: LossSum,
}

pub(crate) fn global_minimum(
    plan: &Plan<'_>,
    bounds: &CurvatureBounds,
    lane: &mut impl Passes,
    span: Span,
    local: Minimum,
    scale: Scale,
    tolerance: f64,
) -> LaneResult<f64> {
    if bounds.vanishes {
        return Err(underflow().into());
    }
    let far = 1e4 * bounds.knee;
    let baseline = match bounds.plateau {
        Some((_, level)) => Baseline::Level(level),
        None if scale.residual(span.range()) < far => Baseline::Level(0.0),
        None => Baseline::Center { center: local.center, far },
    };
    let mut evaluator = Evaluator {
        plan,
        bounds,
        lane,
        scale,
        baseline,
        sorted: None,
        passes: 0,
        count: 0,
        is_weighted: false,
    };
    let whole = evaluator.level([local.center; 2])?;
    (evaluator.count, evaluator.is_weighted) = (whole.count, whole.weight != whole.count as f64);
    let mut search = Search {
        evaluator,
        tolerance,
        origin: local.center,
        best: (local.center, whole),
        basins: Vec::new(),
        whole,
    };
    search.add_basin(local, whole);

    // Infinite samples can pull a minimum a few knees past the finite ones.
    let margin = if span.has_infinity { scale.length(256.0 * bounds.knee) } else { 0.0 };
    let ends = [(span.least - margin).max(f64::MIN), (span.greatest + margin).min(f64::MAX)];
    let mut open = BinaryHeap::from([Interval {
        ends,
        levels: [None; 2],
        curvature: whole.weight * bounds.max_curvature,
        bound: f64::NEG_INFINITY,
    }]);
    while let Some(interval) = open.pop() {
        if search.evaluator.passes > MAX_PASSES_PER_SAMPLE * whole.count.max(1000) {
            if bounds.max_curvature == f64::INFINITY {
                return Err(not_a_number().into());
            }
            let reason = "has too many near ties for the global search: use the local search";
            return Err(Error::invalid("loss", reason).into());
        }
        open.try_reserve(2).map_err(Error::from)?;
        open.extend(search.branch(interval)?.into_iter().flatten());
    }
    Ok(search.best.0)
}

impl<L: Passes> Search<'_, L> {
    /// The highest value that still ties with the best.
    fn ceiling(&self, level: LossSum) -> f64 {
        self.best.1.value + self.best.1.noise().max(level.noise())
    }

    fn add_basin(&mut self, minimum: Minimum, level: LossSum) {
        let Evaluator { bounds, scale, .. } = self.evaluator;
        // At a distance d the loss has risen by at least H·d²/2 − J·d³/6, and that is ≥ 0 up to 3H/J.
        let curvature = minimum.curvature.max(0.0);
        let proven = 3.0 * curvature / (self.whole.weight * bounds.max_third_derivative);
        // Nearer than this, rounding hides the rise.
        let blurred = (8.0 * level.noise() / (self.whole.weight * bounds.max_curvature)).sqrt();
        let radius = scale.length(proven.max(blurred)).max(self.tolerance);
        let [low, high] = [minimum.center - radius, minimum.center + radius];
        // Only a basin's own surroundings are still open, so the latest few are all that help.
        if self.basins.len() == 16 {
            self.basins.remove(0);
        }
        self.basins.push([low.next_down(), high.next_up()]);
    }

    /// The loss at `point`. If that ties or beats the best, the minimum below it is a candidate.
    fn visit(&mut self, point: f64) -> LaneResult<f64> {
        let level = self.evaluator.level([point; 2])?;
        if level.value <= self.ceiling(level) {
            let Evaluator { plan, scale, .. } = self.evaluator;
            let minimum = descend(plan, point, scale, self.tolerance, |sums| {
                self.evaluator.run(
                    &sums.with(plan.loss),
                    [sums.standardizer.center / sums.standardizer.unit; 2],
                )
            })?;
            let reached = self.evaluator.level([minimum.center; 2])?;
            self.add_basin(minimum, reached);
            let (center, found) = if reached.value <= level.value + level.noise() {
                (minimum.center, reached)
            } else {
                (point, level)
            };
            let margin = self.ceiling(found) - self.best.1.value;
            let is_tie =
                found.value <= self.ceiling(found) && center < self.best.0 - 4.0 * self.tolerance;
            if is_tie || found.value < self.best.1.value - margin {
                // A chain of ties must not raise the value that the next one has to match.
                self.best =
                    (center, if found.value < self.best.1.value { found } else { self.best.1 });
            }
        }
        Ok(level.value)
    }

    /// What is left of an interval: nothing, or its parts.
    fn branch(&mut self, mut interval: Interval) -> LaneResult<[Option<Interval>; 2]> {
        let [low, high] = interval.ends;
        if interval.bound > self.ceiling(self.best.1) {
            return Ok([None, None]);
        }
        if let Some(&[from, to]) =
            self.basins.iter().find(|basin| basin[0] < high && low < basin[1])
        {
            return Ok(self.cut(interval, [from, to], None));
        }

        let nearest = self.evaluator.level([low, high])?;
        let noise = self.ceiling(nearest) - self.best.1.value;
        if nearest.value > self.ceiling(nearest) {
            return Ok([None, None]);
        }
        for (level, end) in interval.levels.iter_mut().zip([low, high]) {
            *level = Some(level.map_or_else(|| self.visit(end), Ok)?);
        }
        if self.evaluator.bounds.fades {
            interval.curvature = interval.curvature.min(nearest.curvature);
        }
        let (chord, sag) = interval.below_chord(self.evaluator.scale);
        let middle = self.split_point(low, high);
        if chord > self.ceiling(nearest) || sag <= noise / 4.0 || middle <= low || middle >= high {
            return Ok([None, None]);
        }
        interval.bound = chord.max(nearest.value) - noise;
        let level = self.visit(middle)?;
        Ok(self.cut(interval, [middle; 2], Some(level)))
    }

    /// The parts of an interval on each side of a gap. `level` is the loss at the gap.
    fn cut(&self, whole: Interval, gap: [f64; 2], level: Option<f64>) -> [Option<Interval>; 2] {
        let Interval { ends: [low, high], levels: [left, right], .. } = whole;
        [([low, gap[0]], [left, level]), ([gap[1], high], [level, right])].map(|(ends, levels)| {
            let part = Interval { ends, levels, ..whole };
            let bound = part.bound.max(part.below_chord(self.evaluator.scale).0);
            (ends[0] <= ends[1]).then_some(Interval { bound, ..part })
        })
    }

    /// Intervals that can be dropped grow with their distance from the first minimum, so a wide one
    /// is cut at the geometric mean of those distances.
    fn split_point(&self, low: f64, high: f64) -> f64 {
        let origin = self.origin;
        let [near, far] =
            if origin < low { [low, high] } else { [high, low] }.map(|end| end.midpoint(-origin));
        let point = origin + 2.0 * (near.abs().sqrt() * far.abs().sqrt()).copysign(far);
        if far / near > 4.0 && low < point && point < high { point } else { low.midpoint(high) }
    }
}

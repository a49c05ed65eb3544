//! The global minimum of a loss that is not convex, by branch and bound (Land and Doig, 1960).
//!
//! An interval is dropped once one of four bounds shows that it cannot beat the best minimum:
//! - ρ grows with |r|, so Σρ(distance from each sample to the interval) bounds the loss there.
//! - The loss sags below its chord by at most what its greatest curvature allows (Breiman and
//!   Cutler, 1993).
//! - ψ″ is bounded, so nothing within some radius of a known minimum is lower.
//! - Where the loss is very flat, a polynomial through some of its values tells how low it gets.

use std::collections::BinaryHeap;

use super::chebyshev::{Interpolant, nodes};
use super::evaluator::Evaluator;
use super::interval::Interval;
use super::total_loss::{Baseline, LossSum};
use crate::Error;
use crate::center::solver::{
    CurvatureBounds, Minimum, Plan, Span, descend, not_a_number, underflow,
};
use crate::pass::{LaneResult, Passes};
use crate::scale::Scale;

/// An interval that sags this many times less than it might is worth interpolating.
const FLATNESS: f64 = 64.0;
/// No built-in loss comes near this. It ends a search that a custom loss would make endless.
const MAX_PASSES_PER_SAMPLE: usize = 4000;

struct BranchAndBound<'a, L> {
    evaluator: Evaluator<'a, L>,
    tolerance: f64,
    /// The minimum that the search started from.
    origin: f64,
    best: (f64, LossSum),
    /// Around each known minimum, the interval that holds nothing lower.
    basins: Vec<[f64; 2]>,
}

/// The search starts downhill from the first of `from`, which also has the scale and the tolerance.
pub(crate) fn global_minimum(
    (plan, bounds): (&Plan<'_>, &CurvatureBounds),
    lane: &mut impl Passes,
    span: Span,
    from: (f64, Scale, f64),
) -> LaneResult<f64> {
    let ((_, scale, tolerance), local) = (from, descend(plan, (lane, |_, _| {}), from)?);
    if bounds.vanishes {
        return Err(underflow().into());
    }
    let far = 1e4 * bounds.threshold;
    let baseline = match bounds.plateau {
        Some((_, level)) => Baseline::Level(level),
        None if scale.residual(span.range()) < far => Baseline::Level(0.0),
        None => Baseline::Center { center: local.center, far },
    };
    let (whole, focus, passes, sorted) = Default::default();
    let mut evaluator =
        Evaluator { plan, bounds, lane, scale, baseline, whole, focus, passes, sorted };
    let whole = evaluator.level([local.center; 2])?;
    evaluator.whole = whole;
    let (origin, best) = (local.center, (local.center, whole));
    let mut search = BranchAndBound { evaluator, tolerance, origin, best, basins: Vec::new() };
    search.add_basin(local, whole);

    // Infinite samples can pull a minimum a few thresholds past the finite ones.
    let margin = if span.has_infinity { scale.length(256.0 * bounds.threshold) } else { 0.0 };
    let ends = [(span.least - margin).max(f64::MIN), (span.greatest + margin).min(f64::MAX)];
    let curvature = whole.weight * bounds.max_curvature;
    let all = Interval { ends, levels: [None; 2], curvature, bound: f64::NEG_INFINITY };
    let mut open = BinaryHeap::from([all]);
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

impl<L: Passes> BranchAndBound<'_, L> {
    /// The highest value that still ties with the best.
    fn ceiling(&self, level: LossSum) -> f64 {
        self.best.1.value + self.best.1.noise.max(level.noise)
    }

    fn add_basin(&mut self, minimum: Minimum, level: LossSum) {
        let Evaluator { bounds, scale, whole, .. } = self.evaluator;
        // At a distance d the loss has risen by at least H·d²/2 − J·d³/6, and that is ≥ 0 up to
        // 3H/J.
        let reach = scale.length(bounds.threshold);
        let near = self.evaluator.weight_near([minimum.center - reach, minimum.center + reach]);
        let proven =
            |weight: f64| 3.0 * minimum.curvature.max(0.0) / (weight * bounds.max_third_derivative);
        let proven = proven(whole.weight).max(proven(near).min(bounds.threshold));
        // Nearer than this, rounding hides the rise.
        let blurred = (8.0 * level.noise / (whole.weight * bounds.max_curvature)).sqrt();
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
            self.descend_from(point, level)?;
        }
        Ok(level.value)
    }

    /// Takes the minimum below `point` as a candidate. `level` is the loss at `point`.
    fn descend_from(&mut self, point: f64, level: LossSum) -> LaneResult<()> {
        let Evaluator { plan, scale, .. } = self.evaluator;
        let focus = |evaluator: &mut Evaluator<'_, L>, center| evaluator.focus = [center; 2];
        let minimum = descend(plan, (&mut self.evaluator, focus), (point, scale, self.tolerance))?;
        let reached = self.evaluator.level([minimum.center; 2])?;
        self.add_basin(minimum, reached);
        let is_lower = reached.value <= level.value + level.noise;
        let (center, found) = if is_lower { (minimum.center, reached) } else { (point, level) };
        let margin = self.ceiling(found) - self.best.1.value;
        let is_tie =
            found.value <= self.ceiling(found) && center < self.best.0 - 4.0 * self.tolerance;
        if is_tie || found.value < self.best.1.value - margin {
            // A chain of ties must not raise the value that the next one has to match.
            self.best = (center, if found.value < self.best.1.value { found } else { self.best.1 });
        }
        Ok(())
    }

    /// A bound on the loss in an interval whose ends have been visited, or `None` if it holds
    /// nothing new.
    fn interpolate(&mut self, ends: [f64; 2], noise: f64) -> LaneResult<Option<f64>> {
        let mut values = nodes(ends);
        for value in &mut values {
            *value = self.evaluator.level([*value; 2])?.value;
        }
        let Interpolant { bound, spread, valley } = Interpolant::new(ends, values, noise);
        if bound > self.best.1.value + noise || spread <= noise {
            return Ok(None);
        }
        if let Some(point) = valley {
            let level = self.evaluator.level([point; 2])?;
            self.descend_from(point, level)?;
        }
        Ok(Some(bound))
    }

    fn basin_in(&self, [low, high]: [f64; 2]) -> Option<[f64; 2]> {
        let known = self.basins.iter().copied().find(|basin| basin[0] < high && low < basin[1]);
        self.evaluator.repeat_in([low, high]).or(known)
    }

    /// What is left of an interval: nothing, or its parts.
    fn branch(&mut self, mut interval: Interval) -> LaneResult<[Option<Interval>; 2]> {
        let [low, high] = interval.ends;
        if interval.bound > self.ceiling(self.best.1) {
            return Ok([None, None]);
        }
        if let Some(basin) = self.basin_in(interval.ends) {
            return Ok(self.cut(interval, basin, None));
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
        let Evaluator { bounds, scale, .. } = self.evaluator;
        // The interpolant has to resolve the loss itself, which must have no kinks.
        let is_resolved = scale.residual(high - low) <= bounds.threshold
            && bounds.max_third_derivative.is_finite();
        let rise = |end: &f64| (end - self.best.1.value).abs().max((end - level).abs());
        let is_flat = interval.levels.iter().flatten().all(|end| rise(end) < sag / FLATNESS);
        if is_resolved && is_flat {
            let Some(bound) = self.interpolate([low, high], noise)? else {
                return Ok([None, None]);
            };
            interval.bound = interval.bound.max(bound - noise);
        }
        // A new basin may be forgotten by the time that the parts have their turn. One at an end
        // would cut off only a sliver, and on a flat loss the next end would have one too.
        let margin = high / 16.0 - low / 16.0;
        Ok(match self.basin_in([low + margin, high - margin]) {
            Some(basin) => self.cut(interval, basin, None),
            None => self.cut(interval, [middle; 2], Some(level)),
        })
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

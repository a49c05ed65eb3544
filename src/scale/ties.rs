//! The median and the MAD of sorted samples, with or without their ties spread.
//!
//! A run of k equal samples becomes k evenly spaced points in the cell that reaches halfway to each
//! neighbor, as in the median of grouped data. Their order stays, so each point is computed when a
//! search asks for it.

use std::ops::Range;

use crate::select::{Sorted, gallop};
use crate::simd::{Mask, Scalar, Vector};

/// Gaps that agree to this share are steps of one grid.
pub(super) const GRID_TOLERANCE: f64 = 1e-3;

/// A lane's median and its median distance from that, which is NaN unless the median is finite.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub(crate) median: f64,
    pub(crate) deviation: f64,
    /// The width of the cell of tied samples at the median less the deviation, at the median, and
    /// at the median plus the deviation. 0 where there is none.
    pub(crate) cells: [f64; 3],
    /// Whether ties were spread.
    pub(crate) is_tied: bool,
}

impl Spread {
    pub(crate) fn plain(median: f64, deviation: f64) -> Self {
        Self { median, deviation, cells: [0.0; 3], is_tied: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ties {
    Keep,
    /// Unless over half of the weight is on one value, and its neighbors show no grid.
    Spread,
    SpreadAll,
}

/// A cell's width on one side, from the gap there and the one on the other side, which are NaN at
/// an end of the lane. An outlier next door cannot widen it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn cell_width<V: Vector>(gap: V, other: V) -> V {
    let width = gap.is_nan().select(other, (other + other).lt(gap).select(other + other, gap));
    width.lt(f64::INFINITY).select(width, 0.0)
}

/// The cell's width if `point` is within the cell around `value`, and otherwise 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn width_at<V: Vector>(point: V, value: V, [below, above]: [V; 2]) -> V {
    let width = point.lt(value).select(below, above);
    // A point on the edge of two cells is in both, whichever way it was rounded.
    (point - value).abs().le(width * 0.5005).select(width, 0.0)
}

/// Whether a value at this `distance` is so many `steps` away on a grid.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_on_grid<V: Vector>(distance: V, step: V, steps: f64) -> V::Mask {
    (distance / step - steps).abs().le(GRID_TOLERANCE * steps + 1e-8)
}

/// The gaps from a run to the values on each side, or NaN.
#[inline]
fn gaps(sorted: &(impl Sorted + ?Sized), run: &Range<usize>) -> [f64; 2] {
    let value = sorted.value(run.start);
    let gap =
        |at: usize| if at < sorted.len() { (sorted.value(at) - value).abs() } else { f64::NAN };
    [gap(run.start.wrapping_sub(1)), gap(run.end)]
}

/// Whether the values around a run suggest that it was rounded to a step.
pub(super) fn shows_grid(sorted: &(impl Sorted + ?Sized), run: Range<usize>) -> bool {
    let (value, [below, above]) = (sorted.value(run.start), gaps(sorted, &run));
    let step = below.min(above);
    if step == 1.0 && value.fract() == 0.0 {
        return true;
    }
    let distinct_at = |steps: f64| {
        let offset = |at: usize| sorted.value(at) - value;
        let is_on = |at| is_on_grid(Scalar(offset(at) * steps.signum()), Scalar(step), steps.abs());
        let all = 0..sorted.len();
        let start = gallop(all.clone(), run.start, |at| offset(at) < steps * step && !is_on(at));
        let end = gallop(start..all.end, start, is_on);
        if start < end { 1 + usize::from(sorted.value(start) < sorted.value(end - 1)) } else { 0 }
    };
    step.is_finite() && [-2.0, -1.0, 1.0, 2.0].map(distinct_at).iter().sum::<usize>() >= 2
}

/// The step of a sensor that gave these distinct, ascending `values`, or 0 if they show none.
pub(crate) fn series_step(values: &[f64]) -> f64 {
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| gap.is_finite());
    let Some(step) = gaps().reduce(f64::min) else { return 0.0 };
    let is_repeated = gaps().filter(|gap| gap - step <= GRID_TOLERANCE * step).nth(1).is_some();
    let is_whole = step == 1.0 && values.iter().all(|value| value.round() == *value);
    if is_repeated || is_whole { step } else { 0.0 }
}

/// The points that give the median and the MAD of some sorted samples.
pub(crate) struct Middle<'a, S: ?Sized> {
    sorted: &'a S,
    /// Where ties are spread, points count from the plain median, so that their offsets keep their
    /// digits.
    origin: Option<f64>,
    median: f64,
    median_at: [usize; 2],
    distances: [f64; 2],
    deviation_at: [usize; 2],
    /// Where the half that is nearest the median starts.
    pub(crate) start: usize,
}

impl<'a, S: Sorted + ?Sized> Middle<'a, S> {
    /// `start` is a guess at the field of that name.
    #[inline]
    pub(crate) fn new(sorted: &'a S, ties: Ties, start: usize) -> Self {
        let median_at = sorted.half_from(0);
        let median = sorted.value(median_at[0]).midpoint(sorted.value(median_at[1]));
        let (distances, deviation_at) = ([f64::NAN; 2], median_at);
        let mut middle =
            Self { sorted, origin: None, median, median_at, distances, deviation_at, start };
        if !median.is_finite() {
            return middle;
        }
        let is_exact = || middle.has_majority() && !shows_grid(sorted, sorted.run(median_at[0]));
        if ties == Ties::SpreadAll || ties == Ties::Spread && !is_exact() {
            middle.origin = Some(median);
            middle.median = middle.point(median_at[0]).midpoint(middle.point(median_at[1]));
        }
        (middle.deviation_at[0], middle.distances[0]) = middle.least_reach(0);
        (middle.deviation_at[1], middle.distances[1]) = match sorted.has_even_halves() {
            true => middle.least_reach(1),
            false => (middle.deviation_at[0], middle.distances[0]),
        };
        middle
    }

    /// The half that is nearest the median is a stretch of points. This finds its farther end, and
    /// how far that is. `side` 1 takes the least stretch that has over half of the weight.
    #[inline]
    fn least_reach(&mut self, side: usize) -> (usize, f64) {
        let (len, end_of) = (self.sorted.len(), |start| self.sorted.half_from(start)[side]);
        let ahead =
            |end: usize| if end < len { self.point(end) - self.median } else { f64::INFINITY };
        let behind = |start: usize| self.median - self.point(start);
        let start = gallop(0..self.median_at[1], self.start, |at| ahead(end_of(at)) < behind(at));
        let end = end_of(start);
        let found = match (ahead(end).max(behind(start)), start.checked_sub(1)) {
            (reach, Some(before)) if behind(before) < reach || end >= len => {
                (before, behind(before))
            }
            (reach, _) => (end, reach),
        };
        self.start = start;
        found
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn point(&self, index: usize) -> f64 {
        let value = self.sorted.value(index);
        if let Some(origin) = self.origin { value - origin + self.lift(index) } else { value }
    }

    /// How far a point is from its sample.
    fn lift(&self, index: usize) -> f64 {
        let run = self.sorted.run(index);
        if run.len() == 1 {
            return 0.0;
        }
        let place = place_in(&run, index);
        place * self.widths(&run)[usize::from(place >= 0.0)]
    }

    #[inline]
    fn widths(&self, run: &Range<usize>) -> [f64; 2] {
        let [below, above] = gaps(self.sorted, run).map(Scalar);
        [cell_width(below, above).0, cell_width(above, below).0]
    }

    /// The points that matter, as offsets from the median. `offset_of` gives those of values.
    pub(super) fn defining_offsets(&self) -> [f64; 6] {
        let ([lower, upper], [near, far]) =
            (self.median_at.map(|at| self.point(at) - self.median), self.distances);
        [lower, upper, -near, -far, near, far]
    }

    pub(super) fn offset_of(&self, value: f64) -> f64 {
        value - self.origin.unwrap_or(0.0) - self.median
    }

    /// Whether over half of the weight is on one value.
    pub(super) fn has_majority(&self) -> bool {
        let run = self.sorted.run(self.median_at[0]);
        self.sorted.half_from(run.start)[1] < run.end
    }

    /// Without its cells, unless it is `with_cells`.
    pub(crate) fn spread(&self, with_cells: bool) -> Spread {
        let deviation = self.distances[0].midpoint(self.distances[1]);
        let Some(origin) = self.origin else { return Spread::plain(self.median, deviation) };
        let len = self.sorted.len();
        let guesses = [self.start, self.median_at[0], self.start + len / 2];
        let cell = |step: usize| {
            let point = self.median + deviation * (step as f64 - 1.0);
            let next = gallop(0..len, guesses[step], |at| self.sorted.value(at) - origin < point);
            let runs = [next.max(1) - 1, next.min(len - 1)].map(|at| self.sorted.run(at));
            runs.iter().filter(|run| run.len() > 1).fold(0.0, |widest: f64, run| {
                let value = Scalar(self.sorted.value(run.start) - origin);
                widest.max(width_at(Scalar(point), value, self.widths(run).map(Scalar)).0)
            })
        };
        let cells = if with_cells { [0, 1, 2].map(cell) } else { [0.0; 3] };
        Spread { median: origin + self.median, deviation, cells, is_tied: true }
    }

    /// The deviation's derivative in each value that it rests on, where a run moves as one.
    #[cfg(feature = "python")]
    pub(crate) fn gradient(&self) -> Vec<(f64, f64)> {
        let mut terms = Vec::new();
        let mut add = |index: usize, factor: f64| {
            let (run, value) = (self.sorted.run(index), self.sorted.value(index));
            terms.push((value, factor));
            let place = place_in(&run, index);
            let (side, gaps) = (usize::from(place >= 0.0), gaps(self.sorted, &run));
            let width = self.widths(&run)[side];
            if self.origin.is_some() && place != 0.0 && width > 0.0 {
                // The width is a multiple of one of the two gaps.
                let side = if width == gaps[side] { side } else { 1 - side };
                let neighbor = self.sorted.value(if side == 0 { run.start - 1 } else { run.end });
                let slope = factor * place * width / (neighbor - value);
                terms.extend([(neighbor, slope), (value, -slope)]);
            }
        };
        for end in self.deviation_at {
            let offset = self.point(end) - self.median;
            let sign = if offset == 0.0 { 0.0 } else { offset.signum() };
            add(end, sign / 2.0);
            self.median_at.into_iter().for_each(|at| add(at, -sign / 4.0));
        }
        terms.sort_by(|a, b| a.0.total_cmp(&b.0));
        let sum = |same: &[(f64, f64)]| (same[0].0, same.iter().map(|term| term.1).sum());
        terms.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
    }
}

/// A sample's place in its run's cell, from −½ to ½.
#[inline]
fn place_in(run: &Range<usize>, index: usize) -> f64 {
    ((index - run.start) as f64 + 0.5) / run.len() as f64 - 0.5
}

//! Cuts a lane's windows into segments. Each starts afresh, so the thread count cannot change a
//! result, and memory grows with the window only.

use std::ops::Range;

use super::slide::Slide;
use crate::Result;
use crate::center::layout::axes::{Fits, Lanes};
use crate::center::layout::tile::{Tiles, strip_lanes};
use crate::center::solver::{Fit, Plan};
use crate::error::try_filled;
use crate::loss::Form;
use crate::pass::pieces;
use crate::scale::read_scales;
use crate::select::MAX_DEPTH;
use crate::simd::Real;

/// How many windows of this length make a segment: enough to pay for sorting the first, and few
/// enough that a window's ranks lie close together.
fn segment_len(window: usize) -> usize {
    window.saturating_mul(8).clamp(1024, 8192).max(window)
}

/// The most windows whose results are held at a time.
const BATCH: usize = 2048;

/// A window for each position of a lane. Neither end ever moves back.
pub(crate) trait Windows: Sync {
    fn at(&self, position: usize, samples: usize) -> Range<usize>;
    /// The same, given the `last` window, or any other that has neither end after this one's.
    fn after(&self, _last: Range<usize>, position: usize, samples: usize) -> Range<usize> {
        self.at(position, samples)
    }
    /// The fewest numbers that give a center.
    fn least_count(&self) -> usize;
}

/// `out` has a run for each lane, and so do the scales.
pub(crate) fn fit_windows<T: Real>(
    windows: &impl Windows,
    plan: &Plan<'_>,
    lanes: Lanes<'_>,
    mut out: Fits<'_, T>,
) -> Result<()> {
    let samples = lanes.values.samples();
    let segment_from = |start: usize| {
        (start < samples)
            .then(|| start..samples.min(start + segment_len(windows.at(start, samples).len())))
    };
    let segments = (0..lanes.values.lanes()).take_while(|_| samples > 0).flat_map(|lane| {
        std::iter::successors(segment_from(0), |last| segment_from(last.end))
            .map(move |positions| (lane, positions))
    });
    let tasks = segments.map(|(lane, positions)| (out.split_off(positions.len()), lane, positions));
    plan.runner.for_each(tasks, |(out, lane, positions)| {
        Segment::read(windows, lanes, lane, positions)?.fit(plan, out)
    })
}

struct Segment {
    /// The samples that its windows reach, without NaN.
    numbers: Vec<f64>,
    /// The part of `numbers` that each window holds.
    windows: Vec<Range<usize>>,
    scales: Option<Vec<f64>>,
    least_count: usize,
}

impl Segment {
    fn read(
        given: &impl Windows,
        lanes: Lanes<'_>,
        lane: usize,
        positions: Range<usize>,
    ) -> Result<Self> {
        let samples = lanes.values.samples();
        let scales = read_scales(
            lanes.scales,
            lane * samples + positions.start..lane * samples + positions.end,
        )?;
        let reach =
            given.at(positions.start, samples).start..given.at(positions.end - 1, samples).end;
        let (mut numbers, mut places) =
            (try_filled(0.0, reach.len())?, try_filled(0, reach.len() + 1)?);
        if !reach.is_empty() {
            lanes.values.read_lane(lane, reach.clone(), &mut numbers);
        }
        let mut kept = 0;
        for index in 0..numbers.len() {
            numbers[kept] = numbers[index];
            kept += usize::from(!numbers[index].is_nan());
            places[index + 1] = kept;
        }
        numbers.truncate(kept);
        let mut windows = Vec::new();
        windows.try_reserve_exact(positions.len())?;
        let mut window = given.at(positions.start, samples);
        windows.extend(positions.map(|position| {
            window = given.after(window.clone(), position, samples);
            places[window.start - reach.start]..places[window.end - reach.start]
        }));
        Ok(Self { numbers, windows, scales, least_count: given.least_count().max(1) })
    }

    fn fit<T: Real>(&self, plan: &Plan<'_>, mut out: Fits<'_, T>) -> Result<()> {
        let depth = self.windows.iter().map(Range::len).max().unwrap_or(0);
        let is_tiled = depth <= deepest_tile(plan.form) && plan.suits_tiles();
        let mut slide = (!is_tiled).then(|| Slide::new(plan, &self.numbers)).transpose()?;
        let (mut tiles, mut fits) = (Tiles::default(), Vec::new());
        for part in pieces(0..self.windows.len(), BATCH) {
            let windows = &self.windows[part.clone()];
            let scales = self.scales.as_ref().map(|scales| &scales[part]);
            fits.clear();
            fits.extend(windows.iter().map(|window| Fit { count: window.len(), ..Fit::EMPTY }));
            match &mut slide {
                None => self.fit_tiled(plan, (&mut tiles, depth), windows, scales, &mut fits)?,
                Some(slide) => {
                    for index in (0..fits.len()).filter(|&at| self.has_enough(&windows[at])) {
                        let scale = scales.map(|scales| scales[index]);
                        fits[index] = slide.fit(windows[index].clone(), scale)?;
                    }
                }
            }
            plan.runner.check_stop()?;
            out.split_off(fits.len()).store(&fits);
        }
        Ok(())
    }

    fn has_enough(&self, window: &Range<usize>) -> bool {
        window.len() >= self.least_count
    }

    /// Windows of like length share a strip, so that little of it is padding.
    fn fit_tiled(
        &self,
        plan: &Plan<'_>,
        (tiles, depth): (&mut Tiles, usize),
        windows: &[Range<usize>],
        scales: Option<&[f64]>,
        fits: &mut [Fit],
    ) -> Result<()> {
        let order = by_length(windows);
        let order = &order[order.partition_point(|&index| !self.has_enough(&windows[index]))..];
        let mut found = vec![Fit::EMPTY; strip_lanes(depth).min(order.len())];
        for indices in order.chunks(strip_lanes(depth)) {
            plan.runner.check_stop()?;
            let len = |lane: usize| windows[indices[lane]].len();
            let depth = len(indices.len() - 1);
            let (strip, width) = tiles.layout(indices.len(), depth, false);
            for (lane, &index) in indices.iter().enumerate() {
                let numbers = &self.numbers[windows[index].clone()];
                for row in 0..depth {
                    strip.values[row * width + lane] =
                        numbers.get(row).copied().unwrap_or(f64::NAN);
                }
            }
            let scales =
                scales.map(|scales| indices.iter().map(|&index| scales[index]).collect::<Vec<_>>());
            tiles.fit(plan, len, scales.as_deref(), &mut found[..indices.len()])?;
            indices.iter().zip(&found).for_each(|(&index, &fit)| fits[index] = fit);
        }
        Ok(())
    }
}

/// The indices of some short `windows`, shortest first, by a counting sort.
fn by_length(windows: &[Range<usize>]) -> Vec<usize> {
    let mut order: Vec<_> = (0..windows.len()).collect();
    if windows.is_sorted_by_key(Range::len) {
        return order;
    }
    let mut starts = [0; MAX_DEPTH + 2];
    windows.iter().for_each(|window| starts[window.len() + 1] += 1);
    (1..starts.len()).for_each(|len| starts[len] += starts[len - 1]);
    for (index, window) in windows.iter().enumerate() {
        order[starts[window.len()]] = index;
        starts[window.len()] += 1;
    }
    order
}

/// Up to this length, solving each window anew, many at a time, beats sliding.
fn deepest_tile(form: Form) -> usize {
    match form {
        Form::Tanh { .. } => 48,
        Form::Clipped { .. } | Form::Quantile(_) => 32,
        _ => MAX_DEPTH,
    }
}

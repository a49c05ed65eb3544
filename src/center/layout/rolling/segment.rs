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

/// A window for each position of a lane. Neither end ever moves back.
pub(crate) trait Windows: Sync {
    fn at(&self, position: usize, samples: usize) -> Range<usize>;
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
        windows.extend(positions.map(|position| {
            let window = given.at(position, samples);
            places[window.start - reach.start]..places[window.end - reach.start]
        }));
        Ok(Self { numbers, windows, scales, least_count: given.least_count().max(1) })
    }

    fn fit<T: Real>(&self, plan: &Plan<'_>, mut out: Fits<'_, T>) -> Result<()> {
        let depth = self.windows.iter().map(Range::len).max().unwrap_or(0);
        let (mut tiles, step) = (Tiles::default(), strip_lanes(depth));
        let is_tiled = depth <= deepest_tile(plan.form) && plan.suits_tiles();
        let mut slide = (!is_tiled).then(|| Slide::new(plan, &self.numbers)).transpose()?;
        let mut fits = vec![Fit::EMPTY; step.min(self.windows.len())];
        for part in pieces(0..self.windows.len(), step) {
            plan.runner.check_stop()?;
            let (windows, fits) = (&self.windows[part.clone()], &mut fits[..part.len()]);
            let scales = self.scales.as_ref().map(|scales| &scales[part]);
            if slide.is_none() {
                self.fit_tiled(plan, &mut tiles, windows, scales, fits)?;
            }
            for (index, (window, fit)) in windows.iter().zip(&mut *fits).enumerate() {
                if window.len() < self.least_count {
                    *fit = Fit { count: window.len(), ..Fit::EMPTY };
                } else if let Some(slide) = &mut slide {
                    *fit = slide.fit(window.clone(), scales.map(|scales| scales[index]))?;
                }
            }
            out.split_off(fits.len()).store(fits);
        }
        Ok(())
    }

    fn fit_tiled(
        &self,
        plan: &Plan<'_>,
        tiles: &mut Tiles,
        windows: &[Range<usize>],
        scales: Option<&[f64]>,
        fits: &mut [Fit],
    ) -> Result<()> {
        let len = |lane: usize| {
            Some(windows[lane].len()).filter(|&len| len >= self.least_count).unwrap_or(0)
        };
        let depth = (0..windows.len()).map(len).max().unwrap_or(0).max(1);
        let (strip, width) = tiles.layout(windows.len(), depth, false);
        for (lane, window) in windows.iter().enumerate() {
            let numbers = &self.numbers[window.start..][..len(lane)];
            for row in 0..depth {
                strip.values[row * width + lane] = numbers.get(row).copied().unwrap_or(f64::NAN);
            }
        }
        tiles.fit(plan, len, scales, fits)
    }
}

/// Up to this length, solving each window anew, many at a time, beats sliding.
fn deepest_tile(form: Form) -> usize {
    match form {
        Form::Tanh { .. } => 48,
        Form::Clipped { .. } | Form::Quantile(_) => 32,
        _ => MAX_DEPTH,
    }
}

//! Cuts a lane's windows into segments. Each starts afresh, so the thread count cannot change a
//! result, and memory grows with the window only.

use std::ops::Range;

use super::slide::Slide;
use super::windows::Windows;
use crate::Result;
use crate::center::batch::{Scales, ShortLanes};
use crate::center::fits::Fits;
use crate::center::lane::{Known, fit_raw};
use crate::center::layout::axes::Lanes;
use crate::center::solver::{Method, Plan};
use crate::data::{Batch, Buffer};
use crate::error::try_filled;
use crate::kernel::Precision;
use crate::loss::Form;
use crate::select::{MAX_DEPTH, Workspace};

impl Windows<'_> {
    /// `out` has a run for each lane, and so do the scales.
    pub(crate) fn fit_into(&self, plan: &Plan<'_>, lanes: Lanes<'_>, mut out: Fits) -> Result<()> {
        let samples = lanes.values.samples();
        // Enough windows to pay for sorting the first.
        let end_from = |start: usize| samples.min(start + (4 * self.at(start).len()).max(4096));
        let segment_from = |start: usize| (start < samples).then(|| start..end_from(start));
        let segments = || std::iter::successors(segment_from(0), |last| segment_from(last.end));
        let all = (0..lanes.values.lanes()).take_while(|_| samples > 0);
        let parts = all.flat_map(|lane| segments().map(move |part| (lane, part)));
        let tasks = parts.map(|(lane, part)| (out.split_off(part.len()), lane, part));
        plan.runner.for_each(tasks, |(out, lane, part)| {
            let scales =
                lanes.read_scales(lane * samples + part.start..lane * samples + part.end)?;
            Segment::read(self, lanes, lane, part)?.fit(plan, scales.as_deref(), out)
        })
    }
}

struct Segment {
    /// The samples that its windows reach, between margins of [`MAX_DEPTH`].
    samples: Buffer,
    /// The part of those that each window holds.
    windows: Vec<Range<usize>>,
    /// Where the first window's own position is.
    first: usize,
}

impl Segment {
    fn read(given: &Windows<'_>, lanes: Lanes, lane: usize, part: Range<usize>) -> Result<Self> {
        let reach = given.at(part.start).start..given.at(part.end - 1).end;
        let samples = lanes.copy(|table, _| {
            let mut column = try_filled(0.0, reach.len() + 2 * MAX_DEPTH)?;
            table.read_lane(lane, reach.clone(), &mut column[MAX_DEPTH..]);
            Ok(column)
        })?;
        let (mut windows, place) = (Vec::new(), |at: usize| at - reach.start + MAX_DEPTH);
        windows.try_reserve_exact(part.len())?;
        given.for_each(part.clone(), |window| windows.push(place(window.start)..place(window.end)));
        Ok(Self { samples, windows, first: place(part.start) })
    }

    fn fit(mut self, plan: &Plan<'_>, scales: Scales<'_>, mut out: Fits<'_>) -> Result<()> {
        // Up to this length, solving each window anew, many at a time, beats sliding.
        let deepest = match (plan.method, plan.form) {
            _ if self.is_weighted() => MAX_DEPTH,
            (Method::Quantile(_), _) => 48,
            (_, Form::Clipped { .. }) => 56,
            (_, Form::Tanh { .. }) => 80,
            _ => MAX_DEPTH,
        };
        let longest = self.windows.iter().map(Range::len).max().unwrap_or(0);
        if longest <= deepest {
            return self.fit_in_batches(plan, 0..self.windows.len(), scales, out);
        }
        let scale_of = |index: usize| scales.map(|scales| scales[index]);
        if self.is_weighted() {
            let (samples, room) = (self.samples.samples(), &mut Workspace::default());
            for (index, window) in self.windows.iter().enumerate() {
                let known = Known::at(scale_of(index));
                out.set(index, fit_raw(plan, room, samples.part(window.clone()), known)?);
            }
            return Ok(());
        }
        self.drop_nan()?;
        let mut slide = Slide::new(plan, &self.samples.values, longest)?;
        for (index, window) in self.windows.iter().enumerate() {
            plan.runner.check_stop_at(index)?;
            out.set(index, slide.fit(window.clone(), scale_of(index))?);
        }
        Ok(())
    }

    fn drop_nan(&mut self) -> Result<()> {
        let values = &mut self.samples.values;
        let mut places = try_filled(0, values.len() + 1)?;
        for index in 0..values.len() {
            values[places[index]] = values[index];
            places[index + 1] = places[index] + usize::from(!values[index].is_nan());
        }
        self.windows.iter_mut().for_each(|held| *held = places[held.start]..places[held.end]);
        Ok(())
    }

    /// How far each of some windows reaches back from its position, and ahead.
    fn reaches(&self, lanes: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
        let windows = self.windows[lanes.clone()].iter().zip(self.first + lanes.start..);
        windows.map(|(window, position)| [position - window.start, window.end - position])
    }

    fn widest(&self, lanes: Range<usize>) -> [usize; 2] {
        self.reaches(lanes).fold([0; 2], |most, own| [most[0].max(own[0]), most[1].max(own[1])])
    }
}

/// A row holds the samples at one distance from each window's position, so it is a plain copy.
impl ShortLanes for Segment {
    fn is_weighted(&self) -> bool {
        !self.samples.weights.is_empty()
    }

    fn depth(&self, lanes: Range<usize>) -> usize {
        self.widest(lanes).iter().sum()
    }

    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>) {
        let [back, _] = self.widest(lanes.clone());
        batch.copy_rows(self.samples.samples(), self.first + lanes.start - back..);
        for (lane, reach) in self.reaches(lanes).enumerate() {
            for row in (0..back - reach[0]).chain(back + reach[1]..batch.depth) {
                batch.values[row * batch.width + lane] = T::from_f64(f64::NAN);
            }
        }
    }
}

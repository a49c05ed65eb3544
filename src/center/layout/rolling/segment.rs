//! Cuts a lane's windows into segments. Each starts afresh, so the thread count cannot change a
//! result, and memory grows with the window only.

use std::ops::Range;

use super::slide::Slide;
use super::windows::Windows;
use crate::Result;
use crate::center::batch::{LaneOptions, ShortLanes, fit_in_batches};
use crate::center::fits::Fits;
use crate::center::lane::{Known, fit_resident};
use crate::center::layout::axes::Lanes;
use crate::center::solver::{Method, Plan};
use crate::data::{Batch, Buffer, Table};
use crate::error::try_filled;
use crate::kernel::Precision;
use crate::loss::Form;
use crate::select::{MAX_DEPTH, Workspace};

impl Windows<'_> {
    /// `out` has a run for each lane, and so do the scales.
    pub(crate) fn fit_into(
        &self,
        plan: &Plan<'_>,
        lanes: Lanes<'_>,
        mut out: Fits<'_>,
    ) -> Result<()> {
        let samples = lanes.values.samples();
        // Enough windows to pay for sorting the first.
        let segment_from = |start: usize| {
            (start < samples)
                .then(|| start..samples.min(start + (4 * self.at(start).len()).max(4096)))
        };
        let segments = (0..lanes.values.lanes()).take_while(|_| samples > 0).flat_map(|lane| {
            std::iter::successors(segment_from(0), |last| segment_from(last.end))
                .map(move |positions| (lane, positions))
        });
        let tasks =
            segments.map(|(lane, positions)| (out.split_off(positions.len()), lane, positions));
        plan.runner.for_each(tasks, |(out, lane, positions)| {
            let scales = lanes
                .read_scales(lane * samples + positions.start..lane * samples + positions.end)?;
            Segment::read(self, lanes, lane, positions)?.fit(plan, scales.as_deref(), out)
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
    fn read(
        given: &Windows<'_>,
        lanes: Lanes<'_>,
        lane: usize,
        positions: Range<usize>,
    ) -> Result<Self> {
        let reach = given.at(positions.start).start..given.at(positions.end - 1).end;
        let read = |table: &dyn Table| -> Result<_> {
            let mut column = try_filled(0.0, reach.len() + 2 * MAX_DEPTH)?;
            table.read_lane(lane, reach.clone(), &mut column[MAX_DEPTH..]);
            Ok(column)
        };
        let samples = Buffer {
            values: read(lanes.values)?,
            weights: lanes.weights.map_or(Ok(Vec::new()), read)?,
        };
        let (mut windows, place) =
            (Vec::new(), |position: usize| position - reach.start + MAX_DEPTH);
        windows.try_reserve_exact(positions.len())?;
        given.for_each(positions.clone(), |window| {
            windows.push(place(window.start)..place(window.end))
        });
        Ok(Self { samples, windows, first: place(positions.start) })
    }

    fn fit(mut self, plan: &Plan<'_>, scales: Option<&[f64]>, mut out: Fits<'_>) -> Result<()> {
        // Up to this length, solving each window anew, many at a time, beats sliding.
        let deepest = match (plan.method, plan.form) {
            _ if self.is_weighted() => MAX_DEPTH,
            (Method::Quantile(_), _) => 48,
            (_, Form::Tanh { .. } | Form::Clipped { .. }) => 112,
            _ => MAX_DEPTH,
        };
        let longest = self.windows.iter().map(Range::len).max().unwrap_or(0);
        if longest <= deepest {
            return fit_in_batches(
                plan,
                &self,
                0..self.windows.len(),
                LaneOptions { lens: None, scales },
                out,
            );
        }
        let scale_of = |index: usize| scales.map(|scales| scales[index]);
        if self.is_weighted() {
            let mut workspace = Workspace::default();
            for (index, window) in self.windows.iter().enumerate() {
                let samples = self.samples.samples().part(window.clone());
                out.set(
                    index,
                    fit_resident(plan, &mut workspace, samples, Known::at(scale_of(index)))?,
                );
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
        self.windows
            .iter_mut()
            .for_each(|window| *window = places[window.start]..places[window.end]);
        Ok(())
    }

    /// How far each of some windows reaches back from its position, and ahead.
    fn reaches(&self, lanes: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
        let windows = self.windows[lanes.clone()].iter().zip(self.first + lanes.start..);
        windows.map(|(window, position)| [position - window.start, window.end - position])
    }

    fn widest(&self, lanes: Range<usize>) -> [usize; 2] {
        self.reaches(lanes)
            .fold([0; 2], |widest, reach| [widest[0].max(reach[0]), widest[1].max(reach[1])])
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
        let [back, ahead] = self.widest(lanes.clone());
        batch.copy_rows(
            self.samples.samples(),
            (self.first + lanes.start - back..).take(back + ahead),
        );
        for (lane, reach) in
            self.reaches(lanes).enumerate().filter(|(_, reach)| *reach != [back, ahead])
        {
            for row in (0..back - reach[0]).chain(back + reach[1]..batch.depth) {
                batch.values[row * batch.width + lane] = T::from_f64(f64::NAN);
            }
        }
    }
}

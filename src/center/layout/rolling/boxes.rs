//! Windows over several axes, such as squares in an image.

use std::ops::Range;

use super::window::Window;
use crate::Result;
use crate::center::batch::ShortLanes;
use crate::center::fits::Fits;
use crate::center::layout::axes::{Lanes, TASK};
use crate::center::solver::Plan;
use crate::data::{Batch, Buffer};
use crate::error::try_filled;
use crate::kernel::Precision;
use crate::pass::pieces;

/// A lane is an image in row-major order. For each of its axes, this has the length and the window.
pub(crate) struct Boxes(pub(crate) Vec<(usize, Window)>);

/// The lines of an image that some boxes along one line reach. NaN stands for what lies outside.
struct Lines {
    samples: Buffer,
    /// The length of a line here, and of a box along it.
    stride: usize,
    width: usize,
}

impl Boxes {
    /// `out` has a run for each lane, and so do the scales.
    pub(crate) fn fit_into(&self, plan: &Plan<'_>, lanes: Lanes<'_>, mut out: Fits) -> Result<()> {
        let (samples, len) = (lanes.values.samples(), self.0.last().map_or(1, |axis| axis.0));
        let sides = self.0.iter().map(|&(len, window)| window.reach_within(len).iter().sum());
        let step = (TASK / sides.fold(1, usize::saturating_mul).max(1)).max(32);
        let lines = (0..lanes.values.lanes() * samples).step_by(len.max(1));
        let parts = lines.flat_map(|start| pieces(start..start + len, step));
        plan.runner.for_each(parts.map(|part| (out.split_off(part.len()), part)), |(out, part)| {
            let lines = self.read(lanes, part.start / samples, part.start % samples, part.len())?;
            lines.fit_in_batches(plan, 0..part.len(), lanes.read_scales(part)?.as_deref(), out)
        })
    }

    /// For so many boxes, from the one at this `position` on.
    fn read(&self, lanes: Lanes<'_>, lane: usize, position: usize, boxes: usize) -> Result<Lines> {
        let (len, window) = self.0[self.0.len() - 1];
        let (mut starts, mut stride) = (vec![0], len);
        for &(len, window) in self.0.iter().rev().skip(1) {
            let lines = |at: usize| starts.iter().map(move |start| start + at * stride);
            starts = window.at(position / stride % len, &(0..len)).flat_map(lines).collect();
            stride *= len;
        }
        let ([back, ahead], first) = (window.reach_within(len), position % len);
        let reached = first.saturating_sub(back)..len.min(first + boxes + ahead - 1);
        let (width, stride) = (back + ahead, boxes + back + ahead - 1);
        let samples = lanes.copy(|table, nothing| {
            let mut lines = try_filled(nothing, starts.len() * stride)?;
            for (start, line) in starts.iter().zip(lines.chunks_exact_mut(stride)) {
                let line = &mut line[reached.start + back - first..];
                table.read_lane(lane, start + reached.start..start + reached.end, line);
            }
            Ok(lines)
        })?;
        Ok(Lines { samples, stride, width })
    }
}

impl ShortLanes for Lines {
    fn is_weighted(&self) -> bool {
        !self.samples.weights.is_empty()
    }

    fn depth(&self, _: Range<usize>) -> usize {
        self.samples.values.len() / self.stride * self.width
    }

    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>) {
        let lines = (lanes.start..self.samples.values.len()).step_by(self.stride);
        batch.copy_rows(self.samples.samples(), lines.flat_map(|start| start..start + self.width));
    }
}

//! Windows over several axes, such as squares in an image.

use std::ops::Range;

use super::window::Window;
use crate::Result;
use crate::center::batch::{LaneOptions, ShortLanes, fit_in_batches};
use crate::center::fits::Fits;
use crate::center::layout::axes::{Lanes, TASK};
use crate::center::solver::Plan;
use crate::data::{Batch, Buffer, Table};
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
    pub(crate) fn fit_into(
        &self,
        plan: &Plan<'_>,
        lanes: Lanes<'_>,
        mut out: Fits<'_>,
    ) -> Result<()> {
        let (samples, Some(&(len, _))) = (lanes.values.samples(), self.0.last()) else {
            return Ok(());
        };
        let depth =
            self.0.iter().map(|&(len, window)| window.reach_within(len).iter().sum::<usize>());
        let step = (TASK / depth.fold(1, usize::saturating_mul).max(1)).max(32);
        let lines = (0..lanes.values.lanes() * samples).step_by(len.max(1));
        let parts = lines.flat_map(|start| pieces(start..start + len, step));
        plan.runner.for_each(parts.map(|part| (out.split_off(part.len()), part)), |(out, part)| {
            let (lane, first) = (part.start / samples, part.start % samples);
            let (lines, scales) = (
                self.read(lanes, lane, first..first + part.len())?,
                lanes.read_scales(part.clone())?,
            );
            fit_in_batches(
                plan,
                &lines,
                0..part.len(),
                LaneOptions { lens: None, scales: scales.as_deref() },
                out,
            )
        })
    }

    fn read(&self, lanes: Lanes<'_>, lane: usize, positions: Range<usize>) -> Result<Lines> {
        let ((len, window), mut stride) = (self.0[self.0.len() - 1], self.0[self.0.len() - 1].0);
        let mut starts = vec![0];
        for &(len, window) in self.0.iter().rev().skip(1) {
            let reached = window.at(positions.start / stride % len, &(0..len));
            starts = reached
                .flat_map(|at| starts.iter().map(move |start| start + at * stride))
                .collect();
            stride *= len;
        }
        let ([back, ahead], first) = (window.reach_within(len), positions.start % len);
        let (width, reached) = (
            back + ahead,
            first.saturating_sub(back)..len.min(first + positions.len() + ahead - 1),
        );
        let stride = positions.len() + width - 1;
        let read = |table: &dyn Table, outside: f64| -> Result<_> {
            let mut lines = try_filled(outside, starts.len() * stride)?;
            for (start, line) in starts.iter().zip(lines.chunks_exact_mut(stride)) {
                let line = &mut line[reached.start + back - first..];
                table.read_lane(lane, start + reached.start..start + reached.end, line);
            }
            Ok(lines)
        };
        let weights = lanes.weights.map_or(Ok(Vec::new()), |weights| read(weights, 0.0))?;
        Ok(Lines {
            samples: Buffer { values: read(lanes.values, f64::NAN)?, weights },
            stride,
            width,
        })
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

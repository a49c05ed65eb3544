//! The centers of an array's lanes. Their length decides how the work is shared out.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Result;
use crate::center::batch::ShortLanes;
use crate::center::fits::Fits;
use crate::center::lane::{Known, fit_clean, fit_long, fit_raw};
use crate::center::solver::Plan;
use crate::data::{Batch, Borrowed, Buffer, Samples, Steps, Table};
use crate::error::require_positive;
use crate::kernel::Precision;
use crate::pass::{BlockReader, in_bands, pieces};
use crate::select::{MAX_DEPTH, MAX_RESIDENT, Workspace};

/// Roughly the samples in one parallel task.
pub(crate) const TASK: usize = 1 << 16;
/// Strided lanes are copied this many at a time, which uses each cache line whole.
const COPIED: usize = 16;
/// Fewer lanes than this would leave a tile mostly empty.
const MIN_TILED: usize = 4;

/// The data of a call. Weights have the shape of the values.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<'a> {
    pub(crate) values: &'a dyn Table,
    pub(crate) weights: Option<&'a dyn Table>,
    /// One lane, with a scale for each result.
    pub(crate) scales: Option<&'a dyn Table>,
}

/// Orders the axes that a lane runs through so that reading it follows memory.
pub(crate) fn reading_order(shape: &[usize], strides: &[isize], axes: &[usize]) -> Vec<usize> {
    let mut axes = axes.to_vec();
    axes.sort_by_key(|&axis| (shape[axis] > 1, Reverse(strides[axis].unsigned_abs())));
    axes
}

impl Lanes<'_> {
    pub(super) fn lanes_per_task(&self) -> usize {
        match self.values.samples() {
            len @ ..=MAX_DEPTH => (TASK / len.max(4)).next_multiple_of(Batch::<f32>::lanes_at(len)),
            len @ ..=MAX_RESIDENT => (TASK / len).next_multiple_of(self.copied_at_once()),
            _ => 1,
        }
    }

    /// A few long lanes would be a large share of the input, so they are copied in smaller batches.
    fn copied_at_once(&self) -> usize {
        (self.values.lanes() / 96).clamp(1, COPIED).max(8192 / self.values.samples().max(1))
    }

    pub(crate) fn fit_into(&self, plan: &Plan<'_>, mut out: Fits<'_>) -> Result<()> {
        let (all, step) = (0..self.values.lanes(), self.lanes_per_task());
        let mut fit = |values: &dyn Table, lanes| {
            let tasks = pieces(lanes, step).map(|lanes| (out.split_off(lanes.len()), lanes));
            plan.runner
                .for_each(tasks, |(out, lanes)| Lanes { values, ..*self }.fit(plan, lanes, out))
        };
        match self.values.samples() > MAX_RESIDENT {
            true => in_bands(self.values, plan.settings.is_single, plan.runner, &mut fit),
            false => fit(self.values, all),
        }
    }

    /// What `read` gives of the values and the weights. It is told what stands for no sample.
    pub(super) fn copy(
        &self,
        read: impl Fn(&dyn Table, f64) -> Result<Vec<f64>>,
    ) -> Result<Buffer> {
        let weights = self.weights.map_or(Ok(Vec::new()), |weights| read(weights, 0.0))?;
        Ok(Buffer { values: read(self.values, f64::NAN)?, weights })
    }

    /// Reads and checks some of the scales that were given.
    pub(super) fn read_scales(&self, part: Range<usize>) -> Result<Option<Vec<f64>>> {
        let Some(scales) = self.scales else { return Ok(None) };
        let read = scales.to_vec(0, part)?;
        read.iter().try_for_each(|&scale| require_positive("scale", scale).map(drop))?;
        Ok(Some(read))
    }

    pub(super) fn fit(&self, plan: &Plan<'_>, lanes: Range<usize>, mut out: Fits) -> Result<()> {
        let (scales, len) = (self.read_scales(lanes.clone())?, self.values.samples());
        let known = |lane: usize| Known::at(scales.as_ref().map(|all| all[lane - lanes.start]));
        if (1..=MAX_DEPTH).contains(&len) && self.values.lanes() >= MIN_TILED {
            return self.fit_in_batches(plan, lanes, scales.as_deref(), out);
        } else if len > MAX_RESIDENT {
            return lanes.clone().try_for_each(|lane| {
                let reader = &mut BlockReader::new(self.values, self.weights, lane, plan.runner)?;
                fit_long(plan, reader, known(lane)).map(|fit| out.set(lane - lanes.start, fit))
            });
        }
        let (mut copies, mut singles, mut room) = <(Buffer, Vec<f32>, Workspace)>::default();
        let (steps, is_plain) = (Steps { lane: len, sample: 1 }, self.weights.is_none());
        let is_single = plan.settings.is_single && is_plain;
        for part in pieces(lanes.clone(), self.copied_at_once()) {
            match self.values.borrow(part.start) {
                Borrowed::Double(_) if is_plain => {}
                Borrowed::Single(_) if is_single => {}
                _ if is_single => {
                    singles.resize(part.len() * len, 0.0);
                    self.values.read_single(part.clone(), 0..len, &mut singles, steps);
                }
                _ => self.read(part.clone(), &mut copies, steps, part.len() * len),
            }
            for (at, lane) in part.enumerate() {
                let (copy, known) = (at * len..(at + 1) * len, known(lane));
                let fit = match self.values.borrow(lane) {
                    Borrowed::Double(values) if is_plain => {
                        fit_raw(plan, &mut room, Samples::unweighted(values), known)
                    }
                    borrowed if is_single => {
                        let values = f32::slice(borrowed).unwrap_or_else(|| &singles[copy]);
                        fit_clean(plan, room.load_single(values, plan.runner), known)
                    }
                    _ => fit_raw(plan, &mut room, copies.samples().part(copy), known),
                };
                out.set(lane - lanes.start, fit?);
            }
        }
        Ok(())
    }

    /// Makes `out` a copy of some `lanes`, in `size` numbers. Any that are not samples are NaN.
    pub(super) fn read(&self, lanes: Range<usize>, out: &mut Buffer, steps: Steps, size: usize) {
        let (len, tables) = (self.values.samples(), [self.values].into_iter().chain(self.weights));
        for (table, column) in tables.zip([&mut out.values, &mut out.weights]) {
            column.truncate(if size > lanes.len() * len { 0 } else { size });
            column.resize(size, f64::NAN);
            table.read(lanes.clone(), 0..len, column, steps);
        }
    }
}

impl ShortLanes for Lanes<'_> {
    fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    fn depth(&self, _: Range<usize>) -> usize {
        self.values.samples()
    }

    fn prefetch(&self, lanes: Range<usize>) {
        self.values.prefetch(lanes);
    }

    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>) {
        let (depth, steps) = (batch.depth, Steps { lane: 1, sample: batch.width });
        let tables = [self.values].into_iter().chain(self.weights);
        for (table, rows) in tables.zip([&mut batch.values, &mut batch.weights]) {
            match T::slice_mut(rows) {
                Ok(rows) => table.read(lanes.clone(), 0..depth, rows, steps),
                Err(rows) => table.read_single(lanes.clone(), 0..depth, rows, steps),
            }
        }
    }
}

//! Copies of a few neighboring columns of a tall table.
//!
//! A pass over one column where it lies would use a small part of each cache line that it loads.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::runner::{Runner, pieces};
use crate::Result;
use crate::data::{Borrowed, Element, Grid, Steps, Table};
use crate::error::try_filled;
use crate::simd::Real;

/// A band takes at most a twelfth of the table's memory, and at most so many bytes.
const SHARE: usize = 12;
const MAX_BYTES: usize = 1 << 28;
/// With fewer samples in a band, most threads would have nothing to do.
const MIN_SAMPLES: usize = 1 << 18;
/// The rows that are turned at a time, within the first-level cache, and those in a task.
const ROWS: usize = 136;
const TASK: usize = 64 * ROWS;

/// Takes a table and some of its lanes.
type Work<'a> = &'a mut dyn FnMut(&dyn Table, Range<usize>) -> Result<()>;
/// [`Table::read`] in some float type.
type Read<T> = fn(&dyn Table, Range<usize>, Range<usize>, &mut [T], Steps);

/// Calls `work` on some lanes at a time, with a table in which those are contiguous. If that costs
/// too much, it gets all of the `table` itself.
pub(crate) fn in_bands(
    table: &dyn Table,
    is_single: bool,
    runner: Runner<'_>,
    work: Work<'_>,
) -> Result<()> {
    let size = if is_single { size_of::<f32>() } else { size_of::<f64>() };
    let affordable = table.lanes().saturating_mul(table.interleaved_size().unwrap_or(0)) / SHARE;
    let width = affordable.min(128).min(MAX_BYTES / table.samples().max(1)) / size;
    match is_single {
        _ if width * table.samples() < MIN_SAMPLES => work(table, 0..table.lanes()),
        true => {
            copy::<f32>(table, width, |t, a, b, to, by| t.read_single(a, b, to, by), runner, work)
        }
        false => copy::<f64>(table, width, |t, a, b, to, by| t.read(a, b, to, by), runner, work),
    }
}

fn copy<T: Element + Real>(
    table: &dyn Table,
    width: usize,
    read: Read<T>,
    runner: Runner<'_>,
    work: Work<'_>,
) -> Result<()> {
    let len = table.samples();
    let mut room = try_filled(T::default(), width * len)?;
    for lanes in pieces(0..table.lanes(), width) {
        let shape = (lanes.len(), len);
        let mut band = ArrayViewMut2::from_shape(shape, &mut room).expect("there is room");
        let tasks = pieces(0..len, TASK).zip(band.axis_chunks_iter_mut(Axis(1), TASK));
        runner.for_each(tasks, |(task, mut out)| {
            let mut block = vec![T::default(); lanes.len() * ROWS];
            let mut outs: Vec<_> =
                out.rows_mut().into_iter().flat_map(|row| row.into_slice()).collect();
            for rows in pieces(task.clone(), ROWS) {
                read(
                    table,
                    lanes.clone(),
                    rows.clone(),
                    &mut block,
                    Steps { lane: ROWS, sample: 1 },
                );
                for (out, part) in outs.iter_mut().zip(block.chunks(ROWS)) {
                    out[rows.start - task.start..][..rows.len()]
                        .copy_from_slice(&part[..rows.len()]);
                }
            }
            Ok(())
        })?;
        let band = ArrayView2::from_shape(shape, &room).expect("there is room");
        let grid = Grid::new(band.into_dyn(), &[1]);
        work(&Band { grid, first: lanes.start }, lanes)?;
    }
    Ok(())
}

/// A table that has only the lanes from `first` on.
struct Band<'a, T> {
    grid: Grid<'a, T>,
    first: usize,
}

impl<T: Element> Table for Band<'_, T> {
    fn lanes(&self) -> usize {
        self.first + self.grid.lanes()
    }

    fn samples(&self) -> usize {
        self.grid.samples()
    }

    fn borrow(&self, lane: usize) -> Borrowed<'_> {
        self.grid.borrow(lane - self.first)
    }

    fn read(&self, lanes: Range<usize>, samples: Range<usize>, out: &mut [f64], steps: Steps) {
        self.grid.read(lanes.start - self.first..lanes.end - self.first, samples, out, steps);
    }

    fn gather(&self, lane: usize, samples: &[usize], out: &mut [f64]) {
        self.grid.gather(lane - self.first, samples, out);
    }
}

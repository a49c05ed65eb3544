//! The center of each group of rows.
//!
//! Chunks of rows are sorted by group, each on its own, by counting. A group is then one run in
//! each chunk, and its samples keep their order.

use std::ops::Range;

use super::axes::{Lanes, TASK};
use crate::Result;
use crate::center::batch::{Scales, ShortLanes};
use crate::center::fits::{Fit, Fits, collect_fits};
use crate::center::lane::{Known, fit_long, fit_raw};
use crate::center::solver::Plan;
use crate::data::{BLOCK, Batch, Buffer, Grid, Samples};
use crate::error::try_filled;
use crate::kernel::Precision;
use crate::pass::{BlockReader, Runner, pieces};
use crate::select::{MAX_DEPTH, MAX_RESIDENT, Workspace};

/// Row i is in group `labels[i] − first`. It is dropped if that is not below `count`.
#[derive(Clone, Copy)]
pub(crate) struct Groups<'a> {
    pub(crate) labels: &'a [i64],
    pub(crate) first: i64,
    pub(crate) count: usize,
}

/// Some rows of one column, in the order of their groups.
struct Chunk {
    /// Where each group starts, and where the last one ends.
    starts: Vec<u32>,
    samples: Buffer,
}

impl Groups<'_> {
    /// Each of the `lanes` is a column, and `out` has a run of groups for each. `sizes` gets each
    /// group's rows.
    pub(crate) fn fit_into(
        &self,
        plan: &Plan,
        lanes: Lanes,
        mut out: Fits,
        sizes: &mut [usize],
    ) -> Result<()> {
        let (rows, count) = (self.labels.len(), self.count);
        // Small chunks scatter within the cache. Each also needs a table of all the groups.
        let len = (32 * count).min(rows.div_ceil(2)).max(4 * count).clamp(1 << 18, 1 << 31);
        let step = (TASK / rows.div_ceil(count.max(1)).max(4)).max(1);
        for column in (0..lanes.values.lanes()).take_while(|_| count > 0) {
            let (mut chunks, sort) =
                (Vec::new(), |rows| self.sort(lanes, column, rows, plan.runner));
            plan.runner.run(pieces(0..rows, len), sort, |chunk| chunks.push(chunk))?;
            let tasks = pieces(0..count, step).map(|groups| (out.split_off(groups.len()), groups));
            plan.runner.for_each(tasks.zip(sizes.chunks_mut(step)), |((out, groups), sizes)| {
                let scales = lanes
                    .read_scales(column * count + groups.start..column * count + groups.end)?;
                for (size, group) in sizes.iter_mut().zip(groups.clone()) {
                    *size = runs(&chunks, group).map(Samples::len).sum();
                }
                fit_chunks(plan, (&chunks, groups.start, sizes), scales.as_deref(), out)
            })?;
        }
        Ok(())
    }

    /// Where each group starts among the sorted rows. Dropped rows come last, and the final entry
    /// is where they end.
    fn starts(&self, rows: Range<usize>, runner: Runner<'_>) -> Result<Vec<u32>> {
        let mut starts = try_filled(0u32, self.count + 2)?;
        for block in self.labels[rows].chunks(TASK) {
            runner.check_stop()?;
            block.iter().for_each(|&label| starts[self.of_label(label) + 1] += 1);
        }
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        Ok(starts)
    }

    /// Where a row with this `label` goes, given the `next` place of each group.
    #[inline]
    fn place(&self, label: i64, next: &mut [u32]) -> usize {
        let next = &mut next[self.of_label(label)];
        std::mem::replace(next, *next + 1) as usize
    }

    /// Fills `order` with the rows in the order of their groups, and returns [`Self::starts`].
    #[cfg(feature = "python")]
    pub(crate) fn sort_rows(&self, order: &mut [usize], runner: Runner<'_>) -> Result<Vec<u32>> {
        if u32::try_from(order.len()).is_err() {
            return Err(crate::Error::invalid("by", "can have at most 2³² − 1 rows"));
        }
        let mut next = self.starts(0..order.len(), runner)?;
        for (row, &label) in self.labels.iter().enumerate() {
            runner.check_stop_at(row)?;
            order[self.place(label, &mut next)] = row;
        }
        next.rotate_right(1);
        next[0] = 0;
        Ok(next)
    }

    /// Dropped rows go to one more group, past the last.
    #[inline]
    pub(super) fn of_label(&self, label: i64) -> usize {
        (label.wrapping_sub(self.first) as u64).min(self.count as u64) as usize
    }

    fn sort(&self, lanes: Lanes, lane: usize, rows: Range<usize>, runner: Runner) -> Result<Chunk> {
        let starts = self.starts(rows.clone(), runner)?;
        let samples = lanes.copy(|table, _| {
            let (mut sorted, buffer) = (try_filled(0.0, rows.len())?, &mut Vec::new());
            let mut next = try_filled(0, starts.len())?;
            next.copy_from_slice(&starts);
            for block in pieces(rows.clone(), 4 * BLOCK) {
                runner.check_stop()?;
                let rows = table.fetch(lane, block.clone(), buffer).iter().zip(&self.labels[block]);
                rows.for_each(|(&value, &label)| sorted[self.place(label, &mut next)] = value);
            }
            Ok(sorted)
        })?;
        Ok(Chunk { starts, samples })
    }
}

/// Fits the groups of a column whose rows are in order already: each group has the next of `sizes`.
#[cfg(feature = "python")]
pub(crate) fn fit_runs(plan: &Plan<'_>, column: Lanes, sizes: &[u32], mut out: Fits) -> Result<()> {
    // A task takes groups until it has enough rows. Only one that is long alone can have more.
    let (mut first, mut row) = (0, 0);
    let tasks = std::iter::from_fn(|| {
        let mut starts = vec![0, *sizes.get(first)?];
        for &size in sizes[first + 1..].iter().take(TASK / 4) {
            match starts[starts.len() - 1].saturating_add(size) {
                end if end as usize <= TASK => starts.push(end),
                _ => break,
            }
        }
        let (groups, rows) = (first..first + starts.len() - 1, row..row + *starts.last()? as usize);
        (first, row) = (groups.end, rows.end);
        Some((out.split_off(groups.len()), groups, rows, starts))
    });
    plan.runner.for_each(tasks, |(out, groups, rows, starts)| {
        let samples = column.copy(|table, _| table.to_vec(0, rows.clone()))?;
        let sizes: Vec<_> = sizes[groups.clone()].iter().map(|&size| size as usize).collect();
        let (chunks, scales) = ([Chunk { starts, samples }], column.read_scales(groups)?);
        fit_chunks(plan, (&chunks, 0, &sizes), scales.as_deref(), out)
    })
}

fn runs(chunks: &[Chunk], group: usize) -> impl Iterator<Item = Samples<'_>> {
    let run = move |chunk: &Chunk| chunk.starts[group] as usize..chunk.starts[group + 1] as usize;
    chunks.iter().map(move |chunk| chunk.samples.samples().part(run(chunk)))
}

/// Fits the groups from the `first` on, which have these `sizes`.
fn fit_chunks(
    plan: &Plan<'_>,
    (chunks, first, sizes): (&[Chunk], usize, &[usize]),
    scales: Scales<'_>,
    mut out: Fits<'_>,
) -> Result<()> {
    let (mut short, mut copy, mut room) = <(Vec<usize>, Buffer, Workspace)>::default();
    for (index, &size) in sizes.iter().enumerate() {
        if size <= MAX_DEPTH {
            if size == 0 {
                out.set(index, Fit::EMPTY)
            } else {
                short.push(index)
            }
            continue;
        }
        copy.values.clear();
        copy.weights.clear();
        for run in runs(chunks, first + index) {
            plan.runner.check_stop_at(usize::from(run.len() <= BLOCK))?;
            copy.append(run, size)?;
        }
        let known = Known::at(scales.map(|scales| scales[index]));
        let fit = if size <= MAX_RESIDENT {
            fit_raw(plan, &mut room, copy.samples(), known)
        } else {
            let [values, weights] = [&copy.values[..], &copy.weights].map(Grid::of_slice);
            let weights = (!copy.weights.is_empty()).then_some(&weights as _);
            fit_long(plan, &mut BlockReader::new(&values, weights, 0, plan.runner)?, known)
        };
        out.set(index, fit?);
    }
    // Groups of like size share a batch, so that little of it is padding.
    short.sort_by_key(|&index| sizes[index]);
    for indices in short.chunk_by(|&a, &b| sizes[a] / 4 == sizes[b] / 4) {
        let scales: Option<Vec<_>> = scales.map(|all| indices.iter().map(|&at| all[at]).collect());
        let (groups, len) = (ShortGroups { chunks, first, sizes, indices }, indices.len());
        let fits =
            collect_fits(len, |to| groups.fit_in_batches(plan, 0..len, scales.as_deref(), to))?;
        indices.iter().zip(fits).for_each(|(&index, fit)| out.set(index, fit));
    }
    Ok(())
}

/// Some groups, shortest first. Their `indices` count from `first`.
struct ShortGroups<'a> {
    chunks: &'a [Chunk],
    first: usize,
    sizes: &'a [usize],
    indices: &'a [usize],
}

impl ShortLanes for ShortGroups<'_> {
    fn is_weighted(&self) -> bool {
        !self.chunks[0].samples.weights.is_empty()
    }

    fn depth(&self, lanes: Range<usize>) -> usize {
        self.sizes[self.indices[lanes.end - 1]]
    }

    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>) {
        batch.values.fill(T::from_f64(f64::NAN));
        batch.weights.fill(T::default());
        for (mut at, &index) in self.indices[lanes].iter().enumerate() {
            batch.lens[at] = T::from_f64(self.sizes[index] as f64);
            for run in runs(self.chunks, self.first + index) {
                for row in 0..run.len() {
                    batch.values[at] = T::from_f64(run.values[row]);
                    run.weights.inspect(|weights| batch.weights[at] = T::from_f64(weights[row]));
                    at += batch.width;
                }
            }
        }
    }
}

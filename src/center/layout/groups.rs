//! The center of each group of rows.
//!
//! Chunks of rows are sorted by group, each on its own, by counting. A group is then one run in
//! each chunk, and its samples keep their order.

use std::ops::Range;

use ndarray::aview1;

use super::axes::{Lanes, TASK};
use crate::Result;
use crate::center::batch::{LaneOptions, ShortLanes, fit_in_batches};
use crate::center::fits::{Fits, collect_fits};
use crate::center::lane::{Fit, Known, fit_long, fit_resident};
use crate::center::solver::Plan;
use crate::data::{BLOCK, Batch, Buffer, Grid, Samples, Table};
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

impl Chunk {
    fn run(&self, group: usize) -> Range<usize> {
        self.starts[group] as usize..self.starts[group + 1] as usize
    }
}

impl Groups<'_> {
    /// Each lane of `columns` is a column, and `out` has a run of groups for each. `sizes` gets
    /// each group's rows.
    pub(crate) fn fit_into(
        &self,
        plan: &Plan<'_>,
        columns: Lanes<'_>,
        mut out: Fits<'_>,
        sizes: &mut [usize],
    ) -> Result<()> {
        let rows = self.labels.len();
        // Small chunks scatter within the cache. Each also needs a table of all the groups.
        let chunk_rows =
            (32 * self.count).min(rows.div_ceil(2)).max(4 * self.count).clamp(1 << 18, 1 << 31);
        let step = (TASK / rows.div_ceil(self.count.max(1)).max(4)).max(1);
        for column in (0..columns.values.lanes()).take_while(|_| self.count > 0) {
            let mut chunks = Vec::new();
            let sort = |rows| self.sort(columns, column, rows, plan.runner);
            plan.runner.run(pieces(0..rows, chunk_rows), sort, |chunk| chunks.push(chunk))?;

            let tasks = pieces(0..self.count, step)
                .zip(sizes.chunks_mut(step))
                .map(|(groups, sizes)| (out.split_off(groups.len()), groups, sizes));
            let work = |(out, groups, sizes): (Fits<'_>, Range<usize>, &mut [usize])| {
                for (size, group) in sizes.iter_mut().zip(groups.clone()) {
                    *size = chunks.iter().map(|chunk| chunk.run(group).len()).sum();
                }
                let offset = column * self.count;
                let scales = columns.read_scales(offset + groups.start..offset + groups.end)?;
                let is_weighted = columns.weights.is_some();
                Gathered { chunks: &chunks, first: groups.start, sizes, is_weighted }
                    .fit(plan, scales, out)
            };
            plan.runner.for_each(tasks, work)?;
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
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        Ok(starts)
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
            let place = &mut next[self.of_label(label)];
            order[*place as usize] = row;
            *place += 1;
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

    fn sort(
        &self,
        columns: Lanes<'_>,
        column: usize,
        rows: Range<usize>,
        runner: Runner<'_>,
    ) -> Result<Chunk> {
        let starts = self.starts(rows.clone(), runner)?;
        let scatter = |table: &dyn Table| -> Result<Vec<f64>> {
            let (mut sorted, mut next) =
                (try_filled(0.0, rows.len())?, try_filled(0, starts.len())?);
            next.copy_from_slice(&starts);
            let mut buffer = Vec::new();
            for block in pieces(rows.clone(), 4 * BLOCK) {
                runner.check_stop()?;
                for (&value, &label) in
                    table.fetch(column, block.clone(), &mut buffer).iter().zip(&self.labels[block])
                {
                    let place = &mut next[self.of_label(label)];
                    sorted[*place as usize] = value;
                    *place += 1;
                }
            }
            Ok(sorted)
        };
        let (values, weights) =
            (scatter(columns.values)?, columns.weights.map(scatter).transpose()?);
        Ok(Chunk { starts, samples: Buffer { values, weights: weights.unwrap_or_default() } })
    }
}

/// Fits the groups of a column whose rows are in order already: each group has the next of `sizes`.
#[cfg(feature = "python")]
pub(crate) fn fit_runs(
    plan: &Plan<'_>,
    column: Lanes<'_>,
    sizes: &[u32],
    mut out: Fits<'_>,
) -> Result<()> {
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
        let read = |table: &dyn Table| -> Result<_> {
            let mut values = try_filled(0.0, rows.len())?;
            if !rows.is_empty() {
                table.read_lane(0, rows.clone(), &mut values);
            }
            Ok(values)
        };
        let weights = column.weights.map(read).transpose()?.unwrap_or_default();
        let chunks = &[Chunk { starts, samples: Buffer { values: read(column.values)?, weights } }];
        let sizes: &Vec<_> = &sizes[groups.clone()].iter().map(|&size| size as usize).collect();
        let is_weighted = column.weights.is_some();
        Gathered { chunks, first: 0, sizes, is_weighted }.fit(
            plan,
            column.read_scales(groups)?,
            out,
        )
    })
}

/// The groups of one task. Indices count from `first`.
struct Gathered<'a> {
    chunks: &'a [Chunk],
    first: usize,
    sizes: &'a [usize],
    is_weighted: bool,
}

/// Some of those, shortest first.
struct ShortGroups<'a>(&'a Gathered<'a>, &'a [usize]);

impl Gathered<'_> {
    fn runs(&self, index: usize) -> impl Iterator<Item = Samples<'_>> {
        self.chunks
            .iter()
            .map(move |chunk| chunk.samples.samples().part(chunk.run(self.first + index)))
    }

    fn fit(&self, plan: &Plan<'_>, scales: Option<Vec<f64>>, mut out: Fits<'_>) -> Result<()> {
        let (mut short, mut copy, mut workspace) =
            (Vec::new(), Buffer::default(), Workspace::default());
        for (index, &size) in self.sizes.iter().enumerate() {
            let scale = scales.as_ref().map(|scales| scales[index]);
            match size {
                0 => out.set(index, Fit::EMPTY),
                _ if size <= MAX_DEPTH => short.push(index),
                _ if size <= MAX_RESIDENT => {
                    self.gather(index, &mut copy, plan.runner)?;
                    out.set(
                        index,
                        fit_resident(plan, &mut workspace, copy.samples(), Known::at(scale))?,
                    );
                }
                _ => {
                    self.gather(index, &mut copy, plan.runner)?;
                    let [values, weights] = [&copy.values, &copy.weights]
                        .map(|column| Grid::flat(aview1(column).into_dyn()));
                    let mut reader = BlockReader::new(
                        &values,
                        self.is_weighted.then_some(&weights),
                        0,
                        plan.runner,
                    )?;
                    out.set(index, fit_long(plan, &mut reader, scale)?);
                }
            }
        }

        // Groups of like size share a batch, so that little of it is padding.
        short.sort_by_key(|&index| self.sizes[index]);
        for indices in short.chunk_by(|&a, &b| self.sizes[a] / 4 == self.sizes[b] / 4) {
            let lens: Vec<_> = indices.iter().map(|&index| self.sizes[index]).collect();
            let scales: Option<Vec<_>> =
                scales.as_ref().map(|scales| indices.iter().map(|&index| scales[index]).collect());
            let options = LaneOptions { lens: Some(&lens), scales: scales.as_deref() };
            let fill = |fits: Fits<'_>| {
                fit_in_batches(plan, &ShortGroups(self, indices), 0..lens.len(), options, fits)
            };
            indices
                .iter()
                .zip(collect_fits(lens.len(), fill)?)
                .for_each(|(&index, fit)| out.set(index, fit));
        }
        Ok(())
    }

    fn gather(
        &self,
        index: usize,
        Buffer { values, weights }: &mut Buffer,
        runner: Runner<'_>,
    ) -> Result<()> {
        values.clear();
        weights.clear();
        values.try_reserve(self.sizes[index])?;
        weights.try_reserve(if self.is_weighted { self.sizes[index] } else { 0 })?;
        for run in self.runs(index) {
            runner.check_stop_at(if run.len() > BLOCK { 0 } else { 1 })?;
            values.extend(run.values);
            weights.extend(run.weights.unwrap_or_default());
        }
        Ok(())
    }
}

impl ShortLanes for ShortGroups<'_> {
    fn is_weighted(&self) -> bool {
        self.0.is_weighted
    }

    fn depth(&self, lanes: Range<usize>) -> usize {
        self.0.sizes[self.1[lanes.end - 1]]
    }

    fn fill<T: Precision>(&self, lanes: Range<usize>, batch: &mut Batch<T>) {
        batch.values.fill(T::from_f64(f64::NAN));
        batch.weights.fill(T::default());
        for (mut at, &index) in self.1[lanes].iter().enumerate() {
            for run in self.0.runs(index) {
                for row in 0..run.len() {
                    batch.values[at] = T::from_f64(run.values[row]);
                    run.weights.inspect(|weights| batch.weights[at] = T::from_f64(weights[row]));
                    at += batch.width;
                }
            }
        }
    }
}

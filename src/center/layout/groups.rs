//! The center of each group of rows.
//!
//! Chunks of rows are sorted by group, each on its own, by counting. A group is then one run in
//! each chunk, and its samples keep their order.

use std::ops::Range;

use ndarray::aview1;

use super::axes::{Fits, Lanes, TASK};
use super::tile::{Tiles, strip_lanes};
use crate::Result;
use crate::center::lane::fit_copy;
use crate::center::solver::{Fit, Plan};
use crate::data::{BLOCK, Buffer, Grid, Samples, Table};
use crate::error::try_filled;
use crate::pass::{Runner, pieces};
use crate::scale::read_scales;
use crate::select::{MAX_DEPTH, MAX_RESIDENT, Workspace};
use crate::simd::Real;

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
    /// each group's rows. Returns how many centers had rows, but nothing left of them.
    pub(crate) fn fit_into<T: Real>(
        &self,
        plan: &Plan<'_>,
        columns: Lanes<'_>,
        mut out: Fits<'_, T>,
        sizes: &mut [usize],
    ) -> Result<usize> {
        let rows = self.labels.len();
        // Small chunks scatter within the cache. Each also needs a table of all the groups.
        let chunk_rows =
            (32 * self.count).min(rows.div_ceil(2)).max(4 * self.count).clamp(1 << 18, 1 << 31);
        let step = (TASK / rows.div_ceil(self.count.max(1)).max(4)).max(1);
        let mut empty = 0;
        for column in (0..columns.values.lanes()).take_while(|_| self.count > 0) {
            let mut chunks = Vec::new();
            let sort = |rows| self.sort(columns, column, rows, plan.runner);
            plan.runner.run(pieces(0..rows, chunk_rows), sort, |chunk| chunks.push(chunk))?;

            let tasks = pieces(0..self.count, step)
                .zip(sizes.chunks_mut(step))
                .map(|(groups, sizes)| (out.split_off(groups.len()), groups, sizes));
            let work = |(out, groups, sizes): (Fits<'_, T>, Range<usize>, &mut [usize])| {
                for (size, group) in sizes.iter_mut().zip(groups.clone()) {
                    *size = chunks.iter().map(|chunk| chunk.run(group).len()).sum();
                }
                let offset = column * self.count;
                let scales =
                    read_scales(columns.scales, offset + groups.start..offset + groups.end)?;
                let batch = Batch {
                    plan,
                    chunks: &chunks,
                    first: groups.start,
                    sizes,
                    scales,
                    weighted: columns.weights.is_some(),
                };
                let fits = batch.fit()?;
                out.store(&fits);
                Ok(fits
                    .iter()
                    .zip(&*sizes)
                    .filter(|(fit, size)| fit.count == 0 && **size > 0)
                    .count())
            };
            plan.runner.run(tasks, work, |count| empty += count)?;
        }
        Ok(empty)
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
        let group = |label| self.of_label(label);
        let mut starts = try_filled(0u32, self.count + 2)?;
        for block in self.labels[rows.clone()].chunks(TASK) {
            runner.check_stop()?;
            block.iter().for_each(|&label| starts[group(label) + 1] += 1);
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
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
                    let place = &mut next[group(label)];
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
pub(crate) fn fit_runs<T: Real>(
    plan: &Plan<'_>,
    column: Lanes<'_>,
    sizes: &[u32],
    mut out: Fits<'_, T>,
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
        let (scales, weighted) = (read_scales(column.scales, groups)?, column.weights.is_some());
        out.store(&Batch { plan, chunks, first: 0, sizes, scales, weighted }.fit()?);
        Ok(())
    })
}

/// The groups of one task. Indices count from `first`.
struct Batch<'a> {
    plan: &'a Plan<'a>,
    chunks: &'a [Chunk],
    first: usize,
    sizes: &'a [usize],
    scales: Option<Vec<f64>>,
    weighted: bool,
}

impl Batch<'_> {
    fn runs(&self, index: usize) -> impl Iterator<Item = Samples<'_>> {
        self.chunks
            .iter()
            .map(move |chunk| chunk.samples.samples().part(chunk.run(self.first + index)))
    }

    fn fit(&self) -> Result<Vec<Fit>> {
        let mut fits = vec![Fit::EMPTY; self.sizes.len()];
        let (mut short, mut gathered, mut workspace) =
            (Vec::new(), Buffer::default(), Workspace::default());
        for (index, &size) in self.sizes.iter().enumerate().filter(|(_, size)| **size > 0) {
            if size <= MAX_DEPTH && self.plan.suits_tiles() {
                short.push(index);
                continue;
            }
            let Buffer { values, weights } = &mut gathered;
            values.clear();
            weights.clear();
            values.try_reserve(size)?;
            weights.try_reserve(if self.weighted { size } else { 0 })?;
            for (step, run) in self.runs(index).enumerate() {
                if step > 0 {
                    self.plan.runner.check_stop()?;
                }
                values.extend(run.values);
                weights.extend(run.weights.unwrap_or_default());
            }
            let scale = self.scales.as_ref().map(|scales| scales[index]);
            fits[index] = if size <= MAX_RESIDENT {
                fit_copy(self.plan, &mut workspace, gathered.samples(), scale)?
            } else {
                let [values, weights] =
                    [values, weights].map(|column| Grid::flat(aview1(column).into_dyn()));
                let weights = self.weighted.then_some(&weights as _);
                Lanes { values: &values, weights, scales: None }.fit_long(self.plan, 0, scale)?
            };
        }

        // Groups of like size share a strip, so that little of it is padding.
        short.sort_unstable_by_key(|&index| self.sizes[index]);
        let mut tiles = Tiles::default();
        for indices in short.chunks(strip_lanes(MAX_DEPTH)) {
            for (&index, fit) in indices.iter().zip(self.fit_short(indices, &mut tiles)?) {
                fits[index] = fit;
            }
        }
        Ok(fits)
    }

    fn fit_short(&self, indices: &[usize], tiles: &mut Tiles) -> Result<Vec<Fit>> {
        let depth = indices.last().map_or(0, |&index| self.sizes[index]);
        let (strip, width) = tiles.layout(indices.len(), depth, self.weighted);
        strip.values.fill(f64::NAN);
        strip.weights.fill(0.0);
        for (lane, &index) in indices.iter().enumerate() {
            let mut at = lane;
            for run in self.runs(index) {
                for row in 0..run.len() {
                    strip.values[at] = run.values[row];
                    run.weights.inspect(|weights| strip.weights[at] = weights[row]);
                    at += width;
                }
            }
        }
        let scales = self
            .scales
            .as_ref()
            .map(|scales| indices.iter().map(|&index| scales[index]).collect::<Vec<_>>());
        let mut fits = vec![Fit::EMPTY; indices.len()];
        tiles.fit(self.plan, |lane| self.sizes[indices[lane]], scales.as_deref(), &mut fits)?;
        Ok(fits)
    }
}

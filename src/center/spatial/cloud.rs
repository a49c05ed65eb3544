//! The weighted points of one call, read where they lie.

use std::ops::Range;

use ndarray::{Axis, aview0, aview1};

use super::block::{Block, Lines};
use crate::center::fits::Fits;
use crate::center::layout::{Lanes, TASK};
use crate::center::solver::Plan;
use crate::data::{BLOCK, Borrowed, Grid, Steps, Table, largest_weight, weight_unit};
use crate::error::try_filled;
use crate::pass::{NanPolicy, Runner, pieces};
use crate::simd::slices::largest;
use crate::{Error, Result};

/// The axes in a block, for work that need not see a whole point at once.
pub(super) const BLOCK_AXES: usize = BLOCK;

pub(super) enum Contents<'a> {
    Empty,
    /// A point has a NaN.
    Undefined,
    Points(Cloud<'a>),
}

/// The rows that have weight, as a table whose lanes are points. They are finite, and there is at
/// least one.
pub(super) struct Cloud<'a> {
    source: &'a dyn Table,
    /// Where each point is in `source`, if any row is left out.
    rows: Option<Vec<usize>>,
    /// The largest is near 1.
    pub(super) weights: Option<Vec<f64>>,
    pub(super) runner: Runner<'a>,
}

impl<'a> Cloud<'a> {
    pub(super) fn admit(
        plan: &Plan<'a>,
        source: &'a dyn Table,
        weights: Option<&dyn Table>,
    ) -> Result<Contents<'a>> {
        let weights = weights.map(|table| table.to_vec(0, 0..table.samples())).transpose()?;
        weights.as_deref().map(largest_weight).transpose()?;
        let mut cloud = Self { source, rows: None, weights, runner: plan.runner };
        let sizes = cloud.distances_by_axis(None)?;
        let has_weight = |row: usize| cloud.weight(row) > 0.0;
        let is_finite = largest(&sizes).is_finite();
        if !is_finite && plan.settings.nan_policy != NanPolicy::Omit {
            let flawed = (0..sizes.len()).filter(|&row| has_weight(row) && !sizes[row].is_finite());
            if flawed.clone().any(|row| sizes[row].is_nan()) {
                let error = Error::invalid("X", "contains NaN, and nan_policy says to raise");
                return if plan.settings.nan_policy == NanPolicy::Raise {
                    Err(error)
                } else {
                    Ok(Contents::Undefined)
                };
            } else if let Some(row) = flawed.clone().next() {
                let point = cloud.point(row)?;
                let axis = point.iter().take_while(|x| x.is_finite()).count();
                let (index, value) = (row * point.len() + axis, point[axis]);
                return Err(Error::Domain {
                    argument: "X",
                    expected: "finite or NaN",
                    index,
                    value,
                });
            }
        }
        if !is_finite || cloud.weights.is_some() {
            let is_usable = |row: usize| has_weight(row) && sizes[row].is_finite();
            let usable = || (0..sizes.len()).filter(|&row| is_usable(row));
            let unit = weight_unit(usable().map(|row| cloud.weight(row)).fold(0.0, f64::max));
            let mut rows = Vec::new();
            rows.try_reserve_exact(sizes.len())?;
            rows.extend(usable().filter(|&row| cloud.weight(row) * unit > 0.0));
            if let Some(weights) = &mut cloud.weights {
                rows.iter().enumerate().for_each(|(at, &row)| weights[at] = weights[row] * unit);
                weights.truncate(rows.len());
            }
            cloud.rows = (rows.len() < sizes.len()).then_some(rows);
        }
        Ok(if cloud.lanes() == 0 { Contents::Empty } else { Contents::Points(cloud) })
    }

    /// The same points and weights, in other `coordinates`.
    pub(super) fn expressed_in(&self, coordinates: &'a dyn Table) -> Self {
        Self { source: coordinates, rows: None, weights: self.weights.clone(), runner: self.runner }
    }

    pub(super) fn weight(&self, point: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[point])
    }

    /// A point as it was given.
    pub(super) fn point(&self, point: usize) -> Result<Vec<f64>> {
        self.to_vec(point, 0..self.samples())
    }

    /// The points in a block. An odd multiple of 16 keeps its lines out of each other's cache sets.
    pub(super) fn block_len(&self) -> usize {
        16 * ((BLOCK / self.samples().max(1)).min(BLOCK / 16 - 1) | 1)
    }

    /// The points in one parallel task.
    pub(super) fn task_len(&self) -> usize {
        self.block_len() * (TASK / (self.block_len() * self.samples().max(1))).clamp(1, 16)
    }

    /// One value for each point. `fill` writes those of a block's points, and may use the block.
    pub(super) fn per_point(
        &self,
        fill: impl Fn(&mut Block, Range<usize>, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let (mut values, step) = (try_filled(0.0, self.lanes())?, self.block_len());
        let tasks =
            pieces(0..self.lanes(), self.task_len()).zip(values.chunks_mut(self.task_len()));
        self.runner.for_each(tasks, |(task, values)| {
            let mut block = Block::new(Lines::suiting(self.samples()));
            let mut parts = pieces(task, step).zip(values.chunks_mut(step));
            parts.try_for_each(|(points, values)| fill(&mut block, points, values))
        })?;
        Ok(values)
    }

    /// Each point's distance from `position`, or else from 0, along the axis that makes it largest.
    pub(super) fn distances_by_axis(&self, position: Option<&[f64]>) -> Result<Vec<f64>> {
        self.per_point(|block, points, distances| {
            for axes in pieces(0..self.samples(), BLOCK_AXES) {
                self.runner.check_stop()?;
                block.read(self, points.clone(), axes.clone());
                if let Some(position) = position {
                    block.update([&position[axes]; 2], |x, position, _| x - position);
                }
                block.raise_bounds(distances);
            }
            Ok(())
        })
    }

    /// The weighted center of each lane of `values`, which has a sample for each point.
    pub(super) fn centers(
        &self,
        plan: &Plan<'_>,
        values: &dyn Table,
        scale: Option<f64>,
    ) -> Result<Vec<f64>> {
        let weights = self.weights.as_deref().map(|weights| aview1(weights).insert_axis(Axis(0)));
        let shape = [values.lanes(), values.samples()];
        let weights = weights.as_ref().and_then(|weights| weights.broadcast(&shape[..]));
        let weights = weights.map(|weights| Grid::new(weights, &[1]));
        let scale = scale.as_ref().map(aview0);
        let scales = scale.as_ref().and_then(|scale| scale.broadcast(&shape[..1])).map(Grid::flat);
        let (weights, scales) =
            (weights.as_ref().map(Grid::table), scales.as_ref().map(Grid::table));
        let mut centers = try_filled(0.0, values.lanes())?;
        Lanes { values, weights, scales }.fit_into(plan, Fits::centers(&mut centers))?;
        Ok(centers)
    }

    /// As [`Self::centers`], for medians.
    pub(super) fn medians(&self, values: &dyn Table) -> Result<Vec<f64>> {
        self.centers(&Plan::of_medians(self.runner)?, values, None)
    }

    /// The weighted median of one value for each point.
    pub(super) fn median(&self, values: &[f64]) -> Result<f64> {
        Ok(self.medians(&Grid::of_slice(values))?[0])
    }

    fn row(&self, point: usize) -> usize {
        self.rows.as_ref().map_or(point, |rows| rows[point])
    }
}

impl Table for Cloud<'_> {
    fn lanes(&self) -> usize {
        self.rows.as_ref().map_or(self.source.lanes(), Vec::len)
    }

    fn samples(&self) -> usize {
        self.source.samples()
    }

    fn borrow(&self, point: usize) -> Borrowed<'_> {
        self.source.borrow(self.row(point))
    }

    fn read(&self, points: Range<usize>, axes: Range<usize>, out: &mut [f64], steps: Steps) {
        let Some(rows) = &self.rows else { return self.source.read(points, axes, out, steps) };
        let mut filled = 0;
        for run in rows[points].chunk_by(|row, next| row + 1 == *next) {
            let target = &mut out[filled * steps.lane..];
            self.source.read(run[0]..run[0] + run.len(), axes.clone(), target, steps);
            filled += run.len();
        }
    }

    fn gather(&self, point: usize, axes: &[usize], out: &mut [f64]) {
        self.source.gather(self.row(point), axes, out);
    }
}

/// A cloud as a table whose lanes are axes.
pub(super) struct ByAxis<'a>(pub(super) &'a Cloud<'a>);

impl Table for ByAxis<'_> {
    fn lanes(&self) -> usize {
        self.0.samples()
    }

    fn samples(&self) -> usize {
        self.0.lanes()
    }

    fn borrow(&self, _: usize) -> Borrowed<'_> {
        Borrowed::Nothing
    }

    fn read(&self, axes: Range<usize>, points: Range<usize>, out: &mut [f64], steps: Steps) {
        self.0.read(points, axes, out, Steps { lane: steps.sample, sample: steps.lane });
    }

    fn gather(&self, axis: usize, points: &[usize], out: &mut [f64]) {
        for (slot, &point) in out.chunks_mut(1).zip(points) {
            self.0.gather(point, &[axis], slot);
        }
    }
}

//! The points in units that keep their squares in range, and the passes over them.

use std::ops::Range;

use super::block::{Block, Lines};
use super::cloud::{BLOCK_AXES, Cloud};
use super::survey::Survey;
use crate::center::layout::TASK;
use crate::center::solver::Plan;
use crate::data::{Table, weight_unit};
use crate::error::try_filled;
use crate::pass::pieces;
use crate::simd::slices::{add_multiple, zip_update};
use crate::{Error, Result};

/// A point farther out than this many typical distances is drawn in to it, along its direction.
const HORIZON: f64 = 1e100;

/// A position, as an offset from a sample. Next to that sample, it keeps all its digits.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) anchor: usize,
    base: Vec<f64>,
    pub(super) offset: Vec<f64>,
}

impl Spot {
    pub(super) fn moved(&self, length: f64, direction: &[f64]) -> Self {
        let mut moved = self.clone();
        add_multiple(&mut moved.offset, length, direction);
        moved
    }

    /// The vector from `start` to here.
    pub(super) fn beyond(&self, start: &Self) -> Vec<f64> {
        (0..self.base.len())
            .map(|axis| {
                (self.base[axis] - start.base[axis]) + (self.offset[axis] - start.offset[axis])
            })
            .collect()
    }

    /// Turns each point x of `block` into the vector from x to here.
    pub(super) fn measure(&self, block: &mut Block) {
        block.update([&self.base, &self.offset], |x, base, offset| (base - x) + offset);
    }
}

/// Where a method has found the center.
pub(super) enum Found {
    Sample(usize),
    /// In the units of [`Points`].
    Position(Vec<f64>),
    /// The aₙ of the position Σ aₙ·xₙ.
    Shares(Vec<f64>),
}

impl From<Spot> for Found {
    fn from(Spot { anchor, mut base, offset }: Spot) -> Self {
        if offset.iter().all(|&offset| offset == 0.0) {
            return Self::Sample(anchor);
        }
        add_multiple(&mut base, 1.0, &offset);
        Self::Position(base)
    }
}

/// A cloud in the coordinates (x − `origin`)·`unit`, where `unit` is a power of two.
pub(super) struct Points<'a> {
    pub(super) cloud: &'a Cloud<'a>,
    origin: Vec<f64>,
    pub(super) unit: f64,
    /// The points beyond the horizon, in order, and their distances.
    far: Vec<(usize, f64)>,
}

impl<'a> Points<'a> {
    /// Moves the origin to the middle point, and brings the typical distance near 1. A `scale` that
    /// is larger takes its place, because the center may then move that far.
    pub(super) fn normalized(cloud: &'a Cloud<'a>, survey: Survey, scale: f64) -> Result<Self> {
        let largest = survey.distances[survey.farthest].min(f64::MAX);
        let unit = weight_unit(survey.typical.max(scale.min(largest)));
        let mut far = Vec::new();
        if largest * unit > HORIZON {
            let distances = survey.distances.iter().map(|distance| distance.min(f64::MAX));
            far.extend(distances.enumerate().filter(|(_, distance)| distance * unit > HORIZON));
        }
        Ok(Self { cloud, origin: cloud.point(survey.middle)?, unit, far })
    }

    /// For a cloud whose units are good already.
    pub(super) fn unchanged(cloud: &'a Cloud<'a>) -> Self {
        Self { cloud, origin: vec![0.0; cloud.samples()], unit: 1.0, far: Vec::new() }
    }

    /// Shrinking before the subtraction, and growing after it, keeps either from overflowing.
    fn shrink_and_grow(&self) -> (f64, f64) {
        (self.unit.min(1.0), self.unit.max(1.0))
    }

    pub(super) fn read(&self, block: &mut Block, points: Range<usize>, axes: Range<usize>) {
        self.read_about(&self.origin[axes.clone()], block, [points, axes]);
    }

    /// As [`Self::read`], with the part of the origin along these axes.
    fn read_about(&self, origin: &[f64], block: &mut Block, [points, axes]: [Range<usize>; 2]) {
        let (shrink, grow) = self.shrink_and_grow();
        block.read(self.cloud, points.clone(), axes.clone());
        block.update([origin; 2], move |x, origin, _| (x * shrink - origin * shrink) * grow);

        let [first, end] =
            [points.start, points.end].map(|end| self.far.partition_point(|far| far.0 < end));
        let (steps, mut buffer) = (block.steps(), Vec::new());
        for &(point, distance) in &self.far[first..end] {
            let given = self.cloud.fetch(point, axes.clone(), &mut buffer);
            let slots = block.values[(point - points.start) * steps.lane..].iter_mut();
            for (slot, (x, origin)) in slots.step_by(steps.sample).zip(given.iter().zip(origin)) {
                *slot = (x / 2.0 - origin / 2.0) / distance * (2.0 * HORIZON);
            }
        }
    }

    /// The center in the cloud's own units. It takes the origin's memory, since it may be long.
    pub(super) fn restore(mut self, found: Found) -> Result<Vec<f64>> {
        let (mut center, (shrink, grow)) =
            (std::mem::take(&mut self.origin), self.shrink_and_grow());
        let shift = |origin: &mut [f64], position: &[f64]| {
            zip_update(origin, position, move |origin, y| (origin * shrink + y / grow) / shrink);
        };
        match found {
            Found::Sample(point) => self.cloud.read_lane(point, 0..center.len(), &mut center),
            Found::Position(position) => shift(&mut center, &position),
            Found::Shares(shares) => {
                let step = (TASK / 2 / shares.len()).clamp(64, BLOCK_AXES);
                let tasks = pieces(0..center.len(), 16 * step).zip(center.chunks_mut(16 * step));
                self.cloud.runner.for_each(tasks, |(task, origin)| {
                    let mut block = Block::new(Lines::Points);
                    for (axes, origin) in pieces(task, step).zip(origin.chunks_mut(step)) {
                        self.read_about(origin, &mut block, [0..shares.len(), axes]);
                        shift(origin, &block.combine(&shares));
                    }
                    Ok(())
                })?;
            }
        }
        Ok(center)
    }

    pub(super) fn sample(&self, point: usize) -> Result<Spot> {
        let (mut block, axes) = (Block::new(Lines::Points), self.cloud.samples());
        self.read(&mut block, point..point + 1, 0..axes);
        Ok(Spot { anchor: point, base: block.values, offset: try_filled(0.0, axes)? })
    }

    /// Runs `work` on blocks of whole points, and merges the results in order.
    pub(super) fn map_reduce<R: Send>(
        &self,
        work: impl Fn(&mut Block) -> Result<R> + Sync,
        merge: impl Fn(&mut R, R) + Sync,
    ) -> Result<R> {
        let cloud = self.cloud;
        let take = |total: &mut Option<R>, part| match total {
            Some(total) => merge(total, part),
            None => *total = Some(part),
        };
        let run = |task| {
            let (mut block, mut total) = (Block::new(Lines::suiting(cloud.samples())), None);
            for points in pieces(task, cloud.block_len()) {
                self.read(&mut block, points, 0..cloud.samples());
                take(&mut total, work(&mut block)?);
            }
            Ok(total.expect("a task has a point"))
        };
        // Each task's result may be as long as a point, so a task must have many points.
        let (tasks, mut total) = (pieces(0..cloud.lanes(), cloud.task_len().max(64)), None);
        cloud.runner.run(tasks, run, |part| take(&mut total, part))?;
        Ok(total.expect("a cloud has a point"))
    }

    pub(super) fn distances(&self, spot: &Spot) -> Result<Vec<f64>> {
        self.cloud.per_point(|block, points, distances| {
            self.read(block, points, 0..self.cloud.samples());
            spot.measure(block);
            distances.copy_from_slice(&block.lengths());
            Ok(())
        })
    }

    /// Drawing a point in is harmless only if it pulls as hard from there, at this `scale`.
    pub(super) fn require_level_pull(&self, plan: &Plan<'_>, scale: f64) -> Result<()> {
        if self.far.is_empty() {
            return Ok(());
        }
        let [near, _] = plan.loss.derivatives_at(1.0)?;
        let [far, _] = plan.loss.derivatives_at(HORIZON / scale)?;
        if (far - plan.limits[1]).abs() <= f64::EPSILON * near.max(far) {
            return Ok(());
        }
        let reason = "has a row over 1e100 times farther out than most, which needs a loss whose \
                      slope levels off";
        Err(Error::invalid("X", reason))
    }
}

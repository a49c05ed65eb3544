//! The points' coordinates, and the two sweeps over them that all the solver's work is made of.

use std::ops::Range;

use ndarray::{ArrayView2, ShapeBuilder};

use crate::Result;
use crate::center::layout::TASK;
use crate::data::Steps;
use crate::error::try_filled;
use crate::pass::{Runner, pieces};
use crate::simd::Compensated;

/// How many partial sums a long sum keeps. They fill vectors, and keep its rounding error small.
const STRIP: usize = 256;

/// A position, as an offset from a sample. Next to that sample, it keeps all its digits.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) anchor: usize,
    base: Vec<f64>,
    pub(super) offset: Vec<f64>,
}

impl Spot {
    pub(super) fn position(&self) -> impl Iterator<Item = f64> {
        self.base.iter().zip(&self.offset).map(|(base, offset)| base + offset)
    }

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
}

/// One row for each point. The longer side is contiguous, so the inner loops are always long.
pub(super) struct Matrix<'a> {
    pub(super) values: Vec<f64>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) runner: Runner<'a>,
}

impl<'a> Matrix<'a> {
    pub(super) fn zeros(rows: usize, columns: usize, runner: Runner<'a>) -> Result<Self> {
        Ok(Self { values: try_filled(0.0, rows.saturating_mul(columns))?, rows, columns, runner })
    }

    pub(super) fn is_tall(&self) -> bool {
        self.rows >= self.columns
    }

    /// A lane is a row.
    pub(super) fn steps(&self) -> Steps {
        match self.is_tall() {
            true => Steps { lane: 1, sample: self.rows },
            false => Steps { lane: self.columns, sample: 1 },
        }
    }

    pub(super) fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.rows, self.columns).set_f(self.is_tall()), &self.values)
            .expect("the length is the shape's product")
    }

    pub(super) fn spot(&self, anchor: usize, offset: Vec<f64>) -> Result<Spot> {
        let mut base = try_filled(0.0, self.columns)?;
        base.iter_mut().zip(self.view().row(anchor)).for_each(|(slot, &value)| *slot = value);
        Ok(Spot { anchor, base, offset })
    }

    pub(super) fn sample(&self, row: usize) -> Result<Spot> {
        self.spot(row, try_filled(0.0, self.columns)?)
    }

    /// A position that is tied to no sample.
    pub(super) fn free_spot(&self, position: &[f64]) -> Result<Spot> {
        Ok(Spot { anchor: 0, base: position.to_vec(), offset: try_filled(0.0, self.columns)? })
    }

    /// Part of a column if the matrix is tall, and otherwise of a row.
    fn run(&self, line: usize, part: Range<usize>) -> &[f64] {
        &self.values[line * self.rows.max(self.columns)..][part]
    }

    /// How much of the longer side one task takes.
    fn task_len(&self) -> usize {
        (TASK / self.rows.min(self.columns)).max(STRIP)
    }

    /// For each point x, merges `term(spotⱼ − xⱼ, vectorⱼ)` over the axes j, starting from 0.
    pub(super) fn per_point(
        &self,
        spot: &Spot,
        vector: &[f64],
        term: impl Fn(f64, f64) -> f64 + Sync,
        merge: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let mut results = try_filled(0.0, self.rows)?;
        let step = if self.is_tall() { self.task_len() } else { TASK.div_ceil(self.columns) };
        let tasks = pieces(0..self.rows, step).zip(results.chunks_mut(step));
        self.runner.for_each(tasks, |(rows, results)| {
            if self.is_tall() {
                for (axis, &factor) in vector.iter().enumerate() {
                    let (base, offset) = (spot.base[axis], spot.offset[axis]);
                    for (result, x) in results.iter_mut().zip(self.run(axis, rows.clone())) {
                        *result = merge(*result, term((base - x) + offset, factor));
                    }
                }
                return Ok(());
            }
            for (row, result) in rows.zip(results) {
                let partials = &mut [0.0; STRIP][..self.columns.min(STRIP)];
                for axes in pieces(0..self.columns, STRIP) {
                    let gaps = self.gaps(spot, row, axes.clone());
                    for ((partial, gap), &factor) in
                        partials.iter_mut().zip(gaps).zip(&vector[axes])
                    {
                        *partial = merge(*partial, term(gap, factor));
                    }
                }
                *result = partials.iter().copied().fold(0.0, &merge);
            }
            Ok(())
        })?;
        Ok(results)
    }

    /// spot − x along some axes, for a row of a matrix that is not tall.
    fn gaps(&self, spot: &Spot, row: usize, axes: Range<usize>) -> impl Iterator<Item = f64> {
        let position = spot.base[axes.clone()].iter().zip(&spot.offset[axes.clone()]);
        position.zip(self.run(row, axes)).map(|((base, offset), x)| (base - x) + offset)
    }

    /// (spot − x)·vector, for each point x.
    pub(super) fn project(&self, spot: &Spot, vector: &[f64]) -> Result<Vec<f64>> {
        self.per_point(spot, vector, |gap, factor| gap * factor, |sum, term| sum + term)
    }

    /// Σ factorsₙ·(spot − xₙ).
    pub(super) fn combine(&self, spot: &Spot, factors: &[f64]) -> Result<Vec<f64>> {
        let step = self.task_len();
        if !self.is_tall() {
            let mut sums = try_filled(0.0, self.columns)?;
            let tasks = pieces(0..self.columns, step).zip(sums.chunks_mut(step));
            self.runner.for_each(tasks, |(axes, sums)| {
                for (row, factor) in factors.iter().enumerate() {
                    let gaps = self.gaps(spot, row, axes.clone());
                    sums.iter_mut().zip(gaps).for_each(|(sum, gap)| *sum += factor * gap);
                }
                Ok(())
            })?;
            return Ok(sums);
        }
        let along = |axis: usize, rows: Range<usize>| {
            let (base, offset) = (spot.base[axis], spot.offset[axis]);
            let partials = &mut [0.0; STRIP][..rows.len().min(STRIP)];
            for rows in pieces(rows, STRIP) {
                let terms = self.run(axis, rows.clone()).iter().zip(&factors[rows]);
                for (partial, (x, factor)) in partials.iter_mut().zip(terms) {
                    *partial += factor * ((base - x) + offset);
                }
            }
            partials.iter().sum::<f64>()
        };
        let mut sums = try_filled(Compensated::default(), self.columns)?;
        self.runner.run(
            pieces(0..self.rows, step),
            |rows| Ok((0..self.columns).map(|axis| along(axis, rows.clone())).collect()),
            |parts: Vec<_>| sums.iter_mut().zip(parts).for_each(|(sum, part)| sum.push(part)),
        )?;
        Ok(sums.into_iter().map(Compensated::value).collect())
    }

    /// Replaces each value by `change(axis, value)`.
    pub(super) fn update(&mut self, change: impl Fn(usize, f64) -> f64 + Sync) -> Result<()> {
        let (is_tall, len) = (self.is_tall(), self.rows.max(self.columns));
        let step = TASK.div_ceil(len);
        self.runner.for_each(self.values.chunks_mut(step * len).enumerate(), |(task, lines)| {
            for (line, values) in (task * step..).zip(lines.chunks_mut(len)) {
                for (at, value) in values.iter_mut().enumerate() {
                    *value = change(if is_tall { line } else { at }, *value);
                }
            }
            Ok(())
        })
    }
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    ndarray::aview1(left).dot(&ndarray::aview1(right))
}

pub(super) fn add_multiple(target: &mut [f64], factor: f64, vector: &[f64]) {
    target.iter_mut().zip(vector).for_each(|(target, value)| *target += factor * value);
}

/// The Euclidean length, where the squares themselves may be out of range.
pub(super) fn norm(vector: &[f64]) -> f64 {
    let square = dot(vector, vector);
    if (1e-280..1e280).contains(&square) {
        return square.sqrt();
    }
    vector.iter().fold(0.0, |length: f64, &value| length.hypot(value))
}

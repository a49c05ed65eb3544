//! A rectangle of coordinates in cache, and the products that all the solver's work is made of.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

use crate::data::{Steps, Table};
use crate::simd::dispatch;
use crate::simd::slices::{add_multiple, dot, largest, magnitude_rank, zip_update};

/// What each contiguous line of a block holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lines {
    Points,
    Axes,
}

impl Lines {
    /// The choice that keeps the inner loops long, for points with so many axes.
    pub(super) fn suiting(axes: usize) -> Self {
        if axes < 64 { Self::Axes } else { Self::Points }
    }
}

/// Some axes of some points. The slices that its methods take and give cover just those.
#[derive(Clone)]
pub(super) struct Block {
    pub(super) points: Range<usize>,
    pub(super) axes: Range<usize>,
    pub(super) values: Vec<f64>,
    lines: Lines,
}

impl Block {
    pub(super) fn new(lines: Lines) -> Self {
        Self { points: 0..0, axes: 0..0, values: Vec::new(), lines }
    }

    /// Becomes a part of `table`, whose lanes are points. Neither range is empty.
    pub(super) fn read(&mut self, table: &dyn Table, points: Range<usize>, axes: Range<usize>) {
        self.values.resize(points.len() * axes.len(), 0.0);
        (self.points, self.axes) = (points.clone(), axes.clone());
        let steps = self.steps();
        table.read(points, axes, &mut self.values, steps);
    }

    pub(super) fn steps(&self) -> Steps {
        match self.lines {
            Lines::Points => Steps { lane: self.axes.len(), sample: 1 },
            Lines::Axes => Steps { lane: 1, sample: self.points.len() },
        }
    }

    fn line_len(&self) -> usize {
        if self.lines == Lines::Points { self.axes.len() } else { self.points.len() }
    }

    pub(super) fn lines(&self) -> ChunksExact<'_, f64> {
        self.values.chunks_exact(self.line_len())
    }

    pub(super) fn lines_mut(&mut self) -> ChunksExactMut<'_, f64> {
        let len = self.line_len();
        self.values.chunks_exact_mut(len)
    }

    /// Replaces each coordinate x by `change(x, a, b)`, where a and b belong to its axis.
    pub(super) fn update(&mut self, [a, b]: [&[f64]; 2], change: impl Fn(f64, f64, f64) -> f64) {
        dispatch!(f64, _zero => match self.lines {
            Lines::Points => {
                for line in self.lines_mut() {
                    for (x, (&a, &b)) in line.iter_mut().zip(a.iter().zip(b)) {
                        *x = change(*x, a, b);
                    }
                }
            }
            Lines::Axes => {
                for (line, (&a, &b)) in self.lines_mut().zip(a.iter().zip(b)) {
                    for x in line {
                        *x = change(*x, a, b);
                    }
                }
            }
        });
    }

    /// Raises each point's bound to the largest magnitude of its coordinates, or to NaN.
    pub(super) fn raise_bounds(&self, bounds: &mut [f64]) {
        let raise = |bound, x| f64::from_bits(magnitude_rank(bound).max(magnitude_rank(x)) as u64);
        match self.lines {
            Lines::Points => self.lines().zip(bounds).for_each(|(line, bound)| {
                *bound = raise(*bound, largest(line));
            }),
            Lines::Axes => self.lines().for_each(|line| zip_update(bounds, line, raise)),
        }
    }

    /// ‖x‖ for each point x.
    pub(super) fn lengths(&self) -> Vec<f64> {
        if self.lines == Lines::Points {
            return self.lines().map(|line| dot(line, line).sqrt()).collect();
        }
        let (mut lines, mut lengths) = (self.lines(), vec![0.0; self.points.len()]);
        let last = lines.next_back().unwrap_or_default();
        lines.for_each(|line| zip_update(&mut lengths, line, |sum, x| sum + x * x));
        zip_update(&mut lengths, last, |sum, x| (sum + x * x).sqrt());
        lengths
    }

    /// x·`vector` for each point x.
    pub(super) fn project(&self, vector: &[f64]) -> Vec<f64> {
        self.times(vector, self.lines == Lines::Points)
    }

    /// Σ factorsₙ·xₙ.
    pub(super) fn combine(&self, factors: &[f64]) -> Vec<f64> {
        self.times(factors, self.lines == Lines::Axes)
    }

    fn times(&self, vector: &[f64], runs_along_lines: bool) -> Vec<f64> {
        if runs_along_lines {
            return self.lines().map(|line| dot(line, vector)).collect();
        }
        let mut sums = vec![0.0; self.line_len()];
        self.lines().zip(vector).for_each(|(line, &factor)| add_multiple(&mut sums, factor, line));
        sums
    }

    /// The matrix Σ factorsₙ·xₙxₙᵀ, for a block whose lines are axes.
    pub(super) fn outer_products(&self, factors: &[f64]) -> Vec<f64> {
        let axes = self.axes.len();
        let (mut sums, mut scaled) = (vec![0.0; axes * axes], factors.to_vec());
        for (row, line) in self.lines().enumerate() {
            scaled.copy_from_slice(factors);
            zip_update(&mut scaled, line, |factor, x| factor * x);
            for (column, other) in self.lines().enumerate().skip(row) {
                let sum = dot(&scaled, other);
                (sums[row * axes + column], sums[column * axes + row]) = (sum, sum);
            }
        }
        sums
    }
}

//! DetMCD's six rough shapes and a ball, and the distances that each one gives.

use std::f64::consts::SQRT_2;

use nalgebra::DMatrix;
use statrs::function::erf::erfc_inv;

use super::columns::{Columns, median_and_mad};
use super::ellipsoid::{Ellipsoid, FLAT};
use crate::Result;
use crate::select::ascending;
use crate::simd::slices::{add_multiple, zip_update};

#[derive(Clone, Copy)]
pub(super) enum Start {
    /// The covariance of the samples' tanh.
    Squashed,
    /// Spearman's correlation.
    Ranks,
    /// The correlation of the Gaussian quantiles at the ranks.
    NormalScores,
    /// The covariance of the rows' directions from the medians.
    SpatialSigns,
    /// The covariance of the half of the rows that is nearest the medians.
    NearestHalf,
    /// Gnanadesikan and Kettenring's, from the scales of sums and differences.
    Pairwise,
    /// The ball around the medians. A tight cluster of outliers narrows the MADs of all the others.
    Ball,
}

/// The ranks of a column, counted from 1, and the variance of rounding it to its smallest gap.
pub(super) fn rank(column: &[f64]) -> (Vec<f64>, f64) {
    let mut order: Vec<_> = column.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| ascending(&a.0, &b.0));
    let (mut ranks, mut below) = (vec![0.0; column.len()], 0);
    for run in order.chunk_by(|a, b| a.0 == b.0) {
        run.iter().for_each(|&(_, row)| ranks[row] = below as f64 + (run.len() + 1) as f64 / 2.0);
        below += run.len();
    }
    let gaps = order.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|&gap| gap > 0.0);
    (ranks, gaps.fold(f64::INFINITY, f64::min).powi(2) / 12.0)
}

impl Start {
    pub(super) const ALL: [Self; 7] = {
        use Start::*;
        [Squashed, Ranks, NormalScores, SpatialSigns, NearestHalf, Pairwise, Ball]
    };

    /// Each row's squared distance. The shape gives only the axes, and each has its own median and
    /// MAD.
    pub(super) fn distances(self, columns: &Columns<'_>, ranks: &[Vec<f64>]) -> Result<Vec<f64>> {
        let Some(shape) = self.shape(columns, ranks)? else { return columns.squared_lengths() };
        let axes = shape.symmetric_eigen().eigenvectors;
        let mut squares = columns.filled(0.0)?;
        for (at, axis) in axes.column_iter().enumerate() {
            let mut along = columns.filled(0.0)?;
            columns
                .values
                .iter()
                .zip(&axis)
                .for_each(|(x, &part)| add_multiple(&mut along, part, x));
            let [median, mad] = median_and_mad(&along, columns.runner)?;
            if mad * mad < FLAT {
                return Err(columns.flat_along(&axes.select_columns(&[at])));
            }
            zip_update(&mut squares, &along, move |sum, x| sum + ((x - median) / mad).powi(2));
        }
        Ok(squares)
    }

    fn shape(self, columns: &Columns<'_>, ranks: &[Vec<f64>]) -> Result<Option<DMatrix<f64>>> {
        let (values, mut weights) = (&columns.values[..], columns.filled(1.0)?);
        let changed = |columns: &[Vec<f64>], change: &dyn Fn(f64) -> f64| -> Vec<Vec<_>> {
            columns.iter().map(|column| column.iter().map(|&x| change(x)).collect()).collect()
        };
        let mut squares = columns.squared_lengths()?;
        Ok(Some(match self {
            Self::Ball => return Ok(None),
            Self::Squashed => Ellipsoid::of(&changed(values, &f64::tanh), &weights).covariance,
            Self::Ranks => Ellipsoid::of(ranks, &weights).covariance,
            Self::NormalScores => {
                // Each rank is a whole number or a half.
                let level = |half: usize| {
                    (half as f64 / 2.0 - 1.0 / 3.0) / (weights.len() as f64 + 1.0 / 3.0)
                };
                let score = |half| -SQRT_2 * erfc_inv(2.0 * level(half));
                let scores: Vec<_> = (2..=2 * weights.len()).map(score).collect();
                Ellipsoid::of(&changed(ranks, &|rank| scores[(2.0 * rank) as usize - 2]), &weights)
                    .covariance
            }
            Self::SpatialSigns => {
                let mut signs = values.to_vec();
                for column in &mut signs {
                    zip_update(column, &squares, |x, square| x / square.max(FLAT).sqrt());
                }
                let Ellipsoid { center, covariance } = Ellipsoid::of(&signs, &weights);
                covariance + &center * center.transpose()
            }
            Self::NearestHalf => {
                weigh_nearest(&squares, squares.len() / 2 + 1, &mut weights);
                Ellipsoid::of(values, &weights).covariance
            }
            Self::Pairwise => {
                let mut shape = DMatrix::identity(values.len(), values.len());
                for (first, second) in (0..values.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                    for sign in [1.0, -1.0] {
                        squares.copy_from_slice(&values[first]);
                        add_multiple(&mut squares, sign, &values[second]);
                        let [_, mad] = median_and_mad(&squares, columns.runner)?;
                        shape[(first, second)] += sign * mad.min(1e6).powi(2) / 4.0;
                    }
                }
                shape.fill_upper_triangle_with_lower_triangle();
                shape
            }
        }))
    }
}

/// Gives the `count` rows with the least `squares` a weight of 1, and the others 0. Those that tie
/// within rounding share the last places. Returns the square that they are all within.
pub(super) fn weigh_nearest(squares: &[f64], count: usize, weights: &mut [f64]) -> f64 {
    weights.copy_from_slice(squares);
    let edge = *weights.select_nth_unstable_by(count - 1, ascending).1;
    let [low, high] = [edge * (1.0 - 1e-9), edge * (1.0 + 1e-9)];
    let inside = squares.iter().filter(|&&square| square < low).count();
    let tied = squares.iter().filter(|&&square| square <= high).count() - inside;
    let share = (count - inside) as f64 / tied as f64;
    zip_update(weights, squares, move |_, x| {
        if x < low {
            1.0
        } else if x <= high {
            share
        } else {
            0.0
        }
    });
    high
}

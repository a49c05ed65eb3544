//! The mean and the covariance of some rows, and the distances that they define.

use nalgebra::{DMatrix, DVector, SymmetricEigen};

use super::columns::Columns;
use crate::Result;
use crate::pass::pieces;
use crate::simd::slices::{add_multiple, dot, zip_update};

/// The rows to take at a time, so that they stay in cache.
const BLOCK: usize = 256;
/// A variance below this, in squared MADs, is rounding.
pub(super) const FLAT: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Ellipsoid {
    pub(super) center: DVector<f64>,
    pub(super) covariance: DMatrix<f64>,
}

impl Ellipsoid {
    /// Of rows with these weights, which count them.
    pub(super) fn of(columns: &[Vec<f64>], weights: &[f64]) -> Self {
        let (len, total) = (columns.len(), weights.iter().sum::<f64>());
        let center = DVector::from_iterator(len, columns.iter().map(|x| dot(x, weights) / total));
        let (mut block, mut weighted) = (vec![Vec::new(); len], Vec::new());
        let mut covariance = DMatrix::zeros(len, len);
        for rows in pieces(0..weights.len(), BLOCK) {
            for (at, column) in columns.iter().enumerate() {
                less(&column[rows.clone()], center[at], &mut block[at]);
                weighted.clone_from(&block[at]);
                zip_update(&mut weighted, &weights[rows.clone()], |x, weight| x * weight);
                (0..=at).for_each(|other| covariance[(at, other)] += dot(&weighted, &block[other]));
            }
        }
        covariance.fill_upper_triangle_with_lower_triangle();
        Self { center, covariance: covariance / (total - 1.0) }
    }

    /// Each row's squared Mahalanobis distance, and the logarithm of the determinant.
    pub(super) fn measure(&self, columns: &Columns<'_>) -> Result<(Vec<f64>, f64)> {
        columns.runner.check_stop()?;
        let SymmetricEigen { eigenvalues, eigenvectors } =
            self.covariance.clone().symmetric_eigen();
        let len = eigenvalues.len();
        let flat: Vec<_> = (0..len).filter(|&at| eigenvalues[at] < FLAT).collect();
        let (Some(cholesky), true) = (self.covariance.clone().cholesky(), flat.is_empty()) else {
            return Err(columns.flat_along(&eigenvectors.select_columns(&flat)));
        };
        let (factor, mut squares) = (cholesky.l(), columns.filled(0.0)?);
        let mut block = vec![Vec::new(); len];
        for rows in pieces(0..squares.len(), BLOCK) {
            // Forward substitution, on a block of rows at once.
            for (at, column) in columns.values.iter().enumerate() {
                let (solved, [next, ..]) = block.split_at_mut(at) else { break };
                less(&column[rows.clone()], self.center[at], next);
                for (other, solved) in solved.iter().enumerate() {
                    add_multiple(next, -factor[(at, other)] / factor[(other, other)], solved);
                }
                let gain = factor[(at, at)].powi(-2);
                zip_update(&mut squares[rows.clone()], next, move |sum, x| sum + x * x * gain);
            }
        }
        Ok((squares, cholesky.ln_determinant()))
    }
}

fn less(values: &[f64], center: f64, out: &mut Vec<f64>) {
    out.resize(values.len(), 0.0);
    zip_update(out, values, move |_, x| x - center);
}

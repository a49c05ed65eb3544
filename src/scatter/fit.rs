//! Concentrates each start (Rousseeuw and Van Driessen, 1999), and reweights the best.

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::columns::Columns;
use super::ellipsoid::Ellipsoid;
use super::starts::{Start, rank, weigh_nearest};
use crate::Result;

/// A step that lowers the determinant by a smaller share than this is the last. Many rows would
/// otherwise take many steps, to gain far less than the determinant's own error.
const LEAST_GAIN: f64 = 3e-4;
/// The share of Gaussian rows that the second stage keeps.
const KEPT: f64 = 0.975;

/// The fit, each row's squared distance, and whether the fit rests on it.
pub(super) fn fit(columns: &Columns<'_>, support: f64) -> Result<(Ellipsoid, Vec<f64>, Vec<f64>)> {
    let (rows, axes) = (columns.rows.len(), columns.values.len());
    let least = (rows + axes).div_ceil(2);
    let count = least + ((rows - least) as f64 * (2.0 * support - 1.0)) as usize;

    let (mut ranks, mut roundings) = (Vec::new(), Vec::new());
    columns.runner.run(
        &columns.values,
        |column| Ok(rank(column)),
        |(its_ranks, rounding)| {
            ranks.push(its_ranks);
            roundings.push(rounding);
        },
    )?;
    let mut fits = Vec::new();
    let concentrate = |start: Start| concentrate(columns, start.distances(columns, &ranks)?, count);
    columns.runner.run(Start::ALL, concentrate, |fit| fits.push(fit))?;
    // A tight cluster far out has a low determinant too. As in Olive and Hawkins' FCH estimator, a
    // fit has to be centered among the nearer rows.
    let radius = weigh_nearest(&columns.squared_lengths()?, count, &mut columns.filled(0.0)?);
    let is_central = |fit: &(Ellipsoid, f64)| fit.0.center.norm_squared() <= radius;
    if fits.iter().any(is_central) {
        fits.retain(is_central);
    }
    let lowest = fits.iter().map(|fit| fit.1).fold(f64::INFINITY, f64::min);
    let (mut raw, _) =
        fits.swap_remove(fits.iter().position(|fit| fit.1 <= lowest + 1e-9).unwrap_or(0));

    // Half of a rounded column can be nearly all one value, which stands for its whole cell.
    raw.covariance += DMatrix::from_diagonal(&DVector::from(roundings));
    // Of few rows, the tightest half is tight by luck. This factor, found by simulation, keeps the
    // share of Gaussian rows that are flagged near the level from 20 rows up.
    let luck = 1.0 + 5.0 * (axes + 3) as f64 / rows as f64;
    raw.covariance *= consistency(axes, count as f64 / rows as f64) * luck;
    let (squares, mut kept) = (raw.measure(columns)?.0, columns.filled(0.0)?);
    let cutoff = weigh_nearest(&squares, count, &mut kept).max(cutoff(axes, KEPT));
    kept.iter_mut().zip(squares).for_each(|(slot, square)| *slot = (square <= cutoff).into());

    let mut fit = Ellipsoid::of(&columns.values, &kept);
    fit.covariance *= consistency(axes, KEPT);
    let (squares, _) = fit.measure(columns)?;
    Ok((fit, squares, kept))
}

/// Refits the `count` nearest rows until that stops helping. Also returns the log determinant.
fn concentrate(
    columns: &Columns<'_>,
    mut squares: Vec<f64>,
    count: usize,
) -> Result<(Ellipsoid, f64)> {
    let (mut weights, mut last) = (columns.filled(0.0)?, f64::INFINITY);
    loop {
        weigh_nearest(&squares, count, &mut weights);
        let fit = Ellipsoid::of(&columns.values, &weights);
        let (next, volume) = fit.measure(columns)?;
        if volume > last - LEAST_GAIN || volume.is_nan() {
            return Ok((fit, volume));
        }
        (squares, last) = (next, volume);
    }
}

fn chi_squared(axes: usize) -> ChiSquared {
    ChiSquared::new(axes as f64).expect("there is a column")
}

/// The squared distance that this `share` of Gaussian rows is within.
pub(super) fn cutoff(axes: usize, share: f64) -> f64 {
    chi_squared(axes).inverse_cdf(share)
}

/// What makes up for taking only that share (Croux and Haesbroeck, 1999).
fn consistency(axes: usize, share: f64) -> f64 {
    if share < 1.0 { share / chi_squared(axes + 2).cdf(cutoff(axes, share)) } else { 1.0 }
}

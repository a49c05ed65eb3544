//! n points span at most n dimensions. Where they have more axes than that, the work moves to an
//! orthonormal basis of their span, and takes two passes over the data.

use ndarray::ArrayView2;

use super::block::Lines;
use super::points::{Found, Points};
use super::qr::{factor, factor_in_panels};
use crate::Result;
use crate::data::{Grid, Table};
use crate::error::try_filled;
use crate::pass::Runner;
use crate::simd::slices::{add_multiple, norm};

/// Directions in which the points spread by less than this share are rounding error.
const DAMPING: f64 = 2.0 * f64::EPSILON;
/// A point this near the origin has inexact coordinates, and adds nothing to the span.
const LEAST_LENGTH: f64 = 1e-100;

/// What `solve` finds for `points`, which it sees in n dimensions. Its center must lie in their
/// span.
pub(super) fn within_span(
    points: &Points<'_>,
    solve: impl FnOnce(&Points<'_>) -> Result<Found>,
) -> Result<Found> {
    let (cloud, runner) = (points.cloud, points.cloud.runner);
    let (count, len) = (cloud.lanes(), cloud.samples());
    let coordinates = factor_in_panels(runner, Lines::Points, (count, len), |block, axes| {
        points.read(block, 0..count, axes);
    })?;
    let view = ArrayView2::from_shape((count, count), &coordinates).expect("a factor is square");
    let grid = Grid::new(view.into_dyn(), &[1]);
    match solve(&Points::unchanged(&cloud.expressed_in(&grid)))? {
        Found::Position(position) => shares_in(runner, &coordinates, &position).map(Found::Shares),
        found => Ok(found),
    }
}

/// The aₙ for which Σ aₙ·xₙ is `position`, which spares keeping the basis.
///
/// That sum's rounding error grows with Σ |aₙ|·‖xₙ‖. So this is least squares on the points'
/// directions, with just enough Tikhonov damping to keep the shares small where they are dependent.
fn shares_in(runner: Runner<'_>, coordinates: &[f64], position: &[f64]) -> Result<Vec<f64>> {
    let count = position.len();
    let inverse_length =
        |point| Some(norm(point)).filter(|&r| r > LEAST_LENGTH).map_or(0.0, f64::recip);
    let gains: Vec<_> = coordinates.chunks(count).map(inverse_length).collect();
    let mut system = try_filled(0.0, 2 * count * (count + 1))?;
    let (directions, target) = system.split_at_mut(2 * count * count);
    for (point, direction) in directions.chunks_mut(2 * count).enumerate() {
        add_multiple(&mut direction[..count], gains[point], &coordinates[point * count..]);
        direction[count + point] = DAMPING;
    }
    target[..count].copy_from_slice(position);

    let mut triangle = factor(runner, &mut system, count + 1)?;
    let mut shares = triangle.split_off(count * (count + 1));
    for (point, column) in triangle.chunks(count + 1).enumerate().rev() {
        let share = shares[point] / column[point];
        add_multiple(&mut shares[..point], -share, column);
        shares[point] = share * gains[point];
    }
    shares.truncate(count);
    Ok(shares)
}

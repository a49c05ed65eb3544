//! Section V of the paper: a center along each principal axis.

use nalgebra::{DMatrix, DVector};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};

use super::block::{Block, Lines};
use super::points::{Found, Points};
use super::qr::factor_in_panels;
use crate::center::solver::Plan;
use crate::data::{Grid, Table};
use crate::error::try_filled;
use crate::pass::pieces;
use crate::simd::slices::{add_multiple, zip_update};
use crate::{Error, Result};

/// The decomposition needs about two for each axis.
const MAX_ITERATIONS_PER_AXIS: usize = 100;

/// There are no more axes than points, and one of the central points is at the origin. They are
/// rotated about that rather than their mean, which an outlier can drag so far that they lose their
/// digits.
pub(super) fn along_principal_axes(plan: &Plan<'_>, points: &Points<'_>) -> Result<Found> {
    let (cloud, axes) = (points.cloud, principal_axes(points)?);
    let (count, len, step) = (cloud.lanes(), cloud.samples(), cloud.block_len().max(240));
    let rotation = ArrayView2::from_shape((len, len).f(), axes.as_slice()).expect("it is square");
    let mut scores = Array2::from_shape_vec((len, count), try_filled(0.0, len * count)?)
        .expect("the length is the shape's product");
    let tasks = pieces(0..count, step).zip(scores.axis_chunks_iter_mut(Axis(1), step));
    cloud.runner.for_each(tasks, |(part, mut scores)| {
        let mut block = Block::new(Lines::Axes);
        points.read(&mut block, part, 0..len);
        let block = ArrayView2::from_shape(scores.dim(), &block.values).expect("the shapes agree");
        general_mat_mul(1.0, &rotation, &block, 0.0, &mut scores);
        Ok(())
    })?;
    let centers = cloud.centers(plan, &Grid::new(scores.view().into_dyn(), &[1]), None)?;
    Ok(Found::Position(axes.tr_mul(&DVector::from_vec(centers)).data.into()))
}

/// One axis in each row. They come from the points' singular vectors, because their covariance
/// would square the ratio of the spreads, and lose the minor axes to one outlier.
fn principal_axes(points: &Points<'_>) -> Result<DMatrix<f64>> {
    let cloud = points.cloud;
    let (count, len) = (cloud.lanes(), cloud.samples());
    let weights = |block: &Block| -> Vec<_> {
        block.points.clone().map(|point| cloud.weight(point)).collect()
    };
    let mut mean = points.map_reduce(
        |block| Ok(block.combine(&weights(block))),
        |sums, part| add_multiple(sums, 1.0, &part),
    )?;
    let total = cloud.weights.as_ref().map_or(count as f64, |weights| weights.iter().sum());
    mean.iter_mut().for_each(|sum| *sum /= total);

    let factor = factor_in_panels(cloud.runner, Lines::Axes, (len, count), |block, part| {
        points.read(block, part.clone(), 0..len);
        block.update([&mean; 2], |x, mean, _| x - mean);
        if let Some(weights) = &cloud.weights {
            let roots: Vec<_> = weights[part].iter().map(|weight| weight.sqrt()).collect();
            block.lines_mut().for_each(|line| zip_update(line, &roots, |x, root| x * root));
        }
    })?;
    DMatrix::from_vec(len, len, factor)
        .try_svd_unordered(false, true, 5.0 * f64::EPSILON, MAX_ITERATIONS_PER_AXIS * len)
        .and_then(|decomposition| decomposition.v_t)
        .ok_or_else(|| Error::invalid("X", "has principal axes that could not be found"))
}

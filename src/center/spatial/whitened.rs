//! Section V of the paper: a center along each principal axis.

use nalgebra::{DMatrix, DVector};
use ndarray::{ArrayView2, ShapeBuilder};

use super::cloud::Cloud;
use super::matrix::Matrix;
use crate::center::solver::Plan;
use crate::error::try_filled;
use crate::{Error, Result};

/// The decomposition needs about two for each axis.
const MAX_SWEEPS_PER_AXIS: usize = 100;

pub(super) fn whitened(plan: &Plan<'_>, mut cloud: Cloud<'_>) -> Result<Vec<f64>> {
    let survey = cloud.survey()?;
    if survey.typical == 0.0 {
        // Most of the weight is on one point, so along any axis it is the median and the MAD is 0.
        return Ok(cloud.row(survey.middle));
    }
    let normalization = cloud.normalize(&survey, 0.0)?;
    normalization.require_level_pull(plan, 1.0)?;
    if cloud.points.is_tall() {
        return Ok(normalization.outward(along_principal_axes(plan, &cloud)?.iter().copied()));
    }

    // n points span at most n dimensions, so the work moves to an orthonormal basis of those.
    let Matrix { values, rows, columns, runner } = cloud.points;
    let (basis, coordinates) = DMatrix::from_vec(columns, rows, values).qr().unpack();
    let values = coordinates.transpose().data.into();
    cloud.points = Matrix { values, rows, columns: rows, runner };
    Ok(normalization.outward((basis * along_principal_axes(plan, &cloud)?).iter().copied()))
}

/// The points are tall, and one of the central ones is at the origin. They are rotated about that
/// rather than their mean, which an outlier can drag so far that they lose their digits.
fn along_principal_axes(plan: &Plan<'_>, cloud: &Cloud<'_>) -> Result<DVector<f64>> {
    let Matrix { ref values, rows, columns, runner } = cloud.points;
    let axes = principal_axes(cloud)?;
    let origin = cloud.points.free_spot(&vec![0.0; columns])?;
    let mut rotated = try_filled(0.0, values.len())?;
    for (axis, scores) in axes.row_iter().zip(rotated.chunks_mut(rows)) {
        runner.check_stop()?;
        // A projection is of origin − x, hence the sign.
        scores.copy_from_slice(&cloud.points.project(&origin, (-axis.transpose()).as_slice())?);
    }
    let rotated = ArrayView2::from_shape((rows, columns).f(), &rotated)
        .expect("the length is the shape's product");
    Ok(axes.tr_mul(&DVector::from_vec(cloud.centers(plan, rotated, None)?)))
}

/// One axis in each row. They come from the points' singular vectors, because their covariance
/// would square the ratio of the spreads, and lose the minor axes to one outlier.
fn principal_axes(cloud: &Cloud<'_>) -> Result<DMatrix<f64>> {
    let Matrix { ref values, rows, columns, .. } = cloud.points;
    let total: f64 = (0..rows).map(|point| cloud.weight(point)).sum();
    let mut centered = try_filled(0.0, values.len())?;
    for (column, centered) in values.chunks(rows).zip(centered.chunks_mut(rows)) {
        let weighted = column.iter().enumerate().map(|(point, x)| cloud.weight(point) * x);
        let mean = weighted.sum::<f64>() / total;
        for (point, (slot, x)) in centered.iter_mut().zip(column).enumerate() {
            *slot = (x - mean) * cloud.weight(point).sqrt();
        }
    }
    DMatrix::from_vec(rows, columns, centered)
        .try_svd_unordered(false, true, 5.0 * f64::EPSILON, MAX_SWEEPS_PER_AXIS * columns)
        .and_then(|decomposition| decomposition.v_t)
        .ok_or_else(|| Error::invalid("X", "has principal axes that could not be found"))
}

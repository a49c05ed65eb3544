//! Centers of points in d dimensions that turn with the points.
//!
//! `cloud` holds the points. `line` serves those that lie on one line, `newton` all others, and
//! `whitened` is the paper's alternative to both.

mod cloud;
mod line;
mod matrix;
mod newton;
mod probe;
mod whitened;

use ndarray::{Array1, ArrayView2, AsArray, Ix2, aview1};

use self::cloud::{Cloud, Contents};
use self::probe::Objective;
use super::plan::{Goal, NanPolicy, Plan, Search};
use crate::error::{require_positive, require_shape, try_filled};
use crate::kernel::{DynResidualLoss, Float};
use crate::loss::Form;
use crate::runner::Runner;
use crate::select::Key;
use crate::table::{Grid, Table};
use crate::{Absolute, Error, ResidualLoss, Result};

/// The point c that minimizes Σ wₙ·ρ(‖c − xₙ‖/s), where the xₙ are the rows of `x`.
///
/// It follows any rotation or translation of the rows, and [`Absolute`] gives their geometric
/// median. The `scale` s defaults to the median distance to the geometric median. The loss must be
/// symmetric, and one that is not convex gives the minimum downhill from the geometric median.
///
/// A zero weight drops its row. A NaN, or no row at all, gives NaN, and an infinity is an error.
///
/// ```
/// use genhuber::{Absolute, spatial_center};
/// use ndarray::array;
///
/// let x = array![[0.0, 0.0], [4.0, 1.0], [-4.0, 1.0], [0.0, -1e9]];
/// assert_eq!(spatial_center(&x, &Absolute, None, None)?, array![0.0, 0.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn spatial_center<'x, T: Float>(
    x: impl AsArray<'x, T, Ix2>,
    loss: &impl ResidualLoss,
    scale: Option<f64>,
    weights: Option<&[T]>,
) -> Result<Array1<T>> {
    Method::Spatial { scale }.fit_view(x.into(), loss, weights)
}

/// Section V of the paper: rotates the rows of `x` to their principal axes, takes the
/// [`center`](crate::center()) along each at its own MAD, and rotates back.
///
/// It follows a rotation of the rows only if their principal variances are distinct, because the
/// axes are otherwise arbitrary. The loss must be symmetric. Weights, NaN and infinities work as in
/// [`spatial_center`].
///
/// ```
/// use genhuber::{Absolute, whitened_center};
/// use ndarray::array;
///
/// let x = array![[1.0f64, 2.0], [2.0, 4.0], [50.0, 100.0]];
/// let center = whitened_center(&x, &Absolute, None)?;
/// assert!((center[0] - 2.0).hypot(center[1] - 4.0) < 1e-12);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub fn whitened_center<'x, T: Float>(
    x: impl AsArray<'x, T, Ix2>,
    loss: &impl ResidualLoss,
    weights: Option<&[T]>,
) -> Result<Array1<T>> {
    Method::Whitened.fit_view(x.into(), loss, weights)
}

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Spatial { scale: Option<f64> },
    Whitened,
}

impl Method {
    fn fit_view<T: Float>(
        self,
        x: ArrayView2<'_, T>,
        loss: &dyn DynResidualLoss,
        weights: Option<&[T]>,
    ) -> Result<Array1<T>> {
        let weights = weights.map(|weights| Grid::flat(aview1(weights).into_dyn()));
        let weights = weights.as_ref().map(|weights| weights as _);
        let center = self.fit(&Grid::new(x.into_dyn(), &[1]), weights, loss, Runner::default())?;
        let center = center.map_or_else(|| try_filled(f64::NAN, x.ncols()), Ok)?;
        Ok(center.into_iter().map(T::from_f64).collect())
    }

    /// The center of the lanes of `x`, each of them a point. `None` if no point is left.
    pub(crate) fn fit(
        self,
        x: &dyn Table,
        weights: Option<&dyn Table>,
        loss: &dyn DynResidualLoss,
        runner: Runner<'_>,
    ) -> Result<Option<Vec<f64>>> {
        let search = match self {
            Self::Spatial { scale } => {
                scale.map(|scale| require_positive("scale", scale)).transpose()?;
                Search::Local
            }
            Self::Whitened => Search::Global,
        };
        if let Some(weights) = weights {
            require_shape("weights", &[weights.samples()], &[x.lanes()])?;
        }
        require_symmetric(loss)?;
        let plan = Plan::new(loss, Goal::Center, NanPolicy::Propagate, search, runner)?;
        let cloud = match Cloud::read(x, weights, runner)? {
            Contents::Empty => return Ok(None),
            Contents::Undefined => return try_filled(f64::NAN, x.samples()).map(Some),
            Contents::Points(cloud) => cloud,
        };
        Ok(Some(match self {
            _ if x.samples() == 0 => Vec::new(),
            _ if plan.form == Form::Mean => cloud.centers(&plan, cloud.points.view(), None)?,
            Self::Spatial { scale } => spatial(&plan, cloud, scale)?,
            Self::Whitened => whitened::center(&plan, cloud)?,
        }))
    }
}

/// Neither a distance nor a principal axis has a sign that could tell the two sides apart.
fn require_symmetric(loss: &dyn DynResidualLoss) -> Result<()> {
    let sizes = [1e-6, 0.01, 0.3, 1.0, 3.0, 100.0, 1e6, f64::INFINITY];
    let (mut left, mut right) = ([0.0; 8], [0.0; 8]);
    loss.evaluate_at(&sizes.map(|size| -size), [None, Some(&mut left), None])?;
    loss.evaluate_at(&sizes, [None, Some(&mut right), None])?;
    if left.iter().zip(right).any(|(left, right)| (left + right).abs() > 1e-9 * right.abs()) {
        return Err(Error::invalid("loss", "must be symmetric to center points: ρ(−r) = ρ(r)"));
    }
    Ok(())
}

fn spatial(plan: &Plan<'_>, mut cloud: Cloud<'_>, given: Option<f64>) -> Result<Vec<f64>> {
    let is_median = matches!(plan.form, Form::Quantile(_));
    let given = given.filter(|_| !is_median);
    let survey = cloud.survey()?;
    if let Some(center) = line::center(plan, &cloud, &survey, given)? {
        return Ok(center);
    }
    if survey.typical == 0.0 && given.is_none() {
        // Most of the weight is on one point. That is the geometric median, and s is 0.
        return Ok(cloud.row(survey.middle));
    }

    let normalization = cloud.normalize(&survey, given.unwrap_or(0.0))?;
    let objective =
        |loss, scale| Objective::new(&cloud, loss, scale, survey.typical * normalization.unit);
    let mut spot = cloud.points.spot(survey.middle, normalization.inward(&survey.medians))?;
    let mut scale = given.map_or(f64::NAN, |scale| scale * normalization.unit);
    if given.is_none() || plan.bounds.is_some() {
        let median = newton::minimize(&objective(&Absolute, 1.0), None, spot)?;
        if given.is_none() {
            scale = cloud.median(&median.distances, Key::Value).midpoint();
        }
        spot = median.settled(&cloud)?;
    }
    if !is_median && (scale > 0.0 || given.is_some()) {
        let objective = objective(plan.loss, scale);
        normalization.require_level_pull(plan, objective.scale)?;
        let knee = plan.bounds.as_ref().map(|bounds| bounds.knee * objective.scale);
        spot = newton::minimize(&objective, knee, spot)?.settled(&cloud)?;
    }
    let is_sample = spot.offset.iter().all(|&offset| offset == 0.0);
    Ok(if is_sample { cloud.row(spot.anchor) } else { normalization.outward(spot.position()) })
}

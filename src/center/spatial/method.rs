//! Checks the points and the loss, and hands them to the method that suits them.

use super::cloud::{Cloud, Contents};
use super::line::center_on_line;
use super::newton::minimize;
use super::probe::Objective;
use super::whitened::whitened;
use crate::center::solver::{Goal, Plan, Search};
use crate::data::Table;
use crate::error::{ensure_room, require_positive, require_shape, try_filled};
use crate::kernel::DynResidualLoss;
use crate::loss::Form;
use crate::loss::residual::Absolute;
use crate::pass::{NanPolicy, Runner};
use crate::select::Key;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Spatial { scale: Option<f64> },
    Whitened,
}

impl Method {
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
        // The solver's vectors, and the decomposition's matrices, cannot report a failure.
        let (rows, columns) = (cloud.points.rows, cloud.points.columns);
        let matrices = if matches!(self, Self::Whitened) { 3 * rows * columns } else { 0 };
        ensure_room(matrices + 8 * rows + 24 * columns)?;
        Ok(Some(match self {
            _ if x.samples() == 0 => Vec::new(),
            _ if plan.form == Form::Mean => cloud.centers(&plan, cloud.points.view(), None)?,
            Self::Spatial { scale } => spatial(&plan, cloud, scale)?,
            Self::Whitened => whitened(&plan, cloud)?,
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
    if let Some(center) = center_on_line(plan, &cloud, &survey, given)? {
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
        let median = minimize(&objective(&Absolute, 1.0), None, spot)?;
        if given.is_none() {
            scale = cloud.median(&median.distances, Key::Value).midpoint();
        }
        spot = median.settled(&cloud)?;
    }
    if !is_median && (scale > 0.0 || given.is_some()) {
        let objective = objective(plan.loss, scale);
        normalization.require_level_pull(plan, objective.scale)?;
        let knee = plan.bounds.as_ref().map(|bounds| bounds.knee * objective.scale);
        spot = minimize(&objective, knee, spot)?.settled(&cloud)?;
    }
    let is_sample = spot.offset.iter().all(|&offset| offset == 0.0);
    Ok(if is_sample { cloud.row(spot.anchor) } else { normalization.outward(spot.position()) })
}

//! Checks the points and the loss, and hands them to the method that suits them.

use super::cloud::{ByAxis, Cloud, Contents};
use super::line::center_on_line;
use super::newton::minimize;
use super::points::{Found, Points};
use super::probe::Objective;
use super::span::within_span;
use super::survey::Survey;
use super::whitened::along_principal_axes;
use crate::center::solver::Plan;
use crate::data::Table;
use crate::error::{ensure_room, require_positive, require_shape, try_filled};
use crate::loss::Form;
use crate::loss::residual::Absolute;
use crate::{Error, Result};

/// For more points, finding their span costs more than all of Newton's passes over the data.
const MAX_SPANNED: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// Its plan must have the local search.
    Spatial { scale: Option<f64> },
    /// Along the principal axes.
    Whitened,
}

impl Method {
    /// The center of the lanes of `x`, each of them a point. `None` if no point is left.
    pub(crate) fn fit(
        self,
        plan: &Plan<'_>,
        x: &dyn Table,
        weights: Option<&dyn Table>,
    ) -> Result<Option<Vec<f64>>> {
        if let Self::Spatial { scale: Some(scale) } = self {
            require_positive("scale", scale)?;
        }
        if let Some(weights) = weights {
            require_shape("weights", &[weights.samples()], &[x.lanes()])?;
        }
        // Neither a distance nor a principal axis has a sign that could tell the two sides apart.
        if !plan.loss.is_symmetric()? {
            return Err(Error::invalid("loss", "must be symmetric to center points: ρ(−r) = ρ(r)"));
        }
        let cloud = match Cloud::admit(plan, x, weights)? {
            Contents::Empty => return Ok(None),
            Contents::Undefined => return try_filled(f64::NAN, x.samples()).map(Some),
            Contents::Points(cloud) => cloud,
        };
        Ok(Some(match self {
            _ if x.samples() == 0 => Vec::new(),
            _ if plan.form == Form::Mean => cloud.centers(plan, &ByAxis(&cloud), None)?,
            Self::Spatial { scale } => spatial(plan, &cloud, scale)?,
            Self::Whitened => whitened(plan, &cloud)?,
        }))
    }
}

fn spatial(plan: &Plan<'_>, cloud: &Cloud<'_>, given: Option<f64>) -> Result<Vec<f64>> {
    let is_median = matches!(plan.form, Form::Quantile(_));
    let given = given.filter(|_| !is_median);
    let (count, len) = (cloud.lanes(), cloud.samples());
    let is_spanned = count < len && count <= MAX_SPANNED;
    // The solver's vectors and blocks cannot report a failure.
    ensure_room(if is_spanned { 16 * count * count } else { 6 * count + count.min(128) * len })?;

    let survey = Survey::of(cloud)?;
    if let Some(center) = center_on_line(plan, cloud, &survey, given)? {
        return Ok(center);
    }
    let Survey { middle, typical, .. } = survey;
    if typical == 0.0 && given.is_none() {
        // Most of the weight is on one point. That is the geometric median, and s is 0.
        return cloud.point(middle);
    }

    let normalized = Points::normalized(cloud, survey, given.unwrap_or(0.0))?;
    let solve = |points: &Points<'_>| {
        let typical = (typical * normalized.unit).max(1e-60);
        let median = Objective { points, loss: &Absolute, scale: 1.0, typical, threshold: None };
        let mut spot = points.sample(middle)?;
        if given.is_none() || plan.bounds.is_some() {
            spot = minimize(&median, spot)?.settled(points)?;
        }
        let scale = match given {
            _ if is_median => 0.0,
            Some(scale) => (scale * normalized.unit).max(f64::MIN_POSITIVE),
            None => cloud.median(&points.distances(&spot)?)?,
        };
        if scale > 0.0 {
            // Past these bounds the center has reached its limit, and the Hessian would overflow.
            let scale = scale.clamp(1e-80, 1e100);
            normalized.require_level_pull(plan, scale)?;
            let threshold = plan.bounds.map(|bounds| bounds.threshold * scale);
            let objective = Objective { loss: plan.loss, scale, threshold, ..median };
            spot = minimize(&objective, spot)?.settled(points)?;
        }
        Ok(Found::from(spot))
    };
    let found = if is_spanned { within_span(&normalized, solve) } else { solve(&normalized) }?;
    normalized.restore(found)
}

fn whitened(plan: &Plan<'_>, cloud: &Cloud<'_>) -> Result<Vec<f64>> {
    let (count, len) = (cloud.lanes(), cloud.samples());
    // The decompositions cannot report a failure.
    ensure_room(
        count.min(len).saturating_mul(count.max(len).min(32 * count.min(len))).saturating_mul(4),
    )?;
    let survey = Survey::of(cloud)?;
    if survey.typical == 0.0 {
        // Most of the weight is on one point, so along any axis it is the median and the MAD is 0.
        return cloud.point(survey.middle);
    }
    let normalized = Points::normalized(cloud, survey, 0.0)?;
    normalized.require_level_pull(plan, 1.0)?;
    let solve = |points: &Points<'_>| along_principal_axes(plan, points);
    let found = if count < len { within_span(&normalized, solve) } else { solve(&normalized) }?;
    normalized.restore(found)
}

//! The lanes that have no equation to solve, or no standard error.

use super::plan::Plan;
use crate::loss::Form;
use crate::scale::Scale;

/// The quantile that is the center of a degenerate lane. `is_constant` may be false where the
/// caller does not know.
#[inline]
pub(crate) fn degenerate_quantile(plan: &Plan<'_>, scale: Scale, is_constant: bool) -> Option<f64> {
    match plan.form {
        Form::Quantile(q) => Some(q),
        // The MAD is not finite where half of the samples are not.
        _ if is_constant || !scale.is_finite() => Some(0.5),
        _ if scale.is_zero() => Some(plan.limit_quantile()),
        _ => None,
    }
}

pub(crate) fn has_standard_error(plan: &Plan<'_>, center: f64, scale: Scale) -> bool {
    center.is_finite() && degenerate_quantile(plan, scale, false).is_none()
}

//! The local minimum of a loss that is not convex.

use std::cell::Cell;

use super::newton::{BracketedNewton, Probe};
use super::plan::{Plan, not_a_number};
use super::psi::PsiPass;
use crate::kernel::{Extra, PsiSums};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::Scale;

/// A local minimum, and Σwψ′ there.
#[derive(Clone, Copy)]
pub(crate) struct Minimum {
    pub(crate) center: f64,
    pub(crate) curvature: f64,
    /// Whether rounding cannot have hidden where it is.
    pub(crate) is_trustworthy: bool,
}

/// Goes downhill from `start` to a local minimum of a loss that is not convex.
pub(crate) fn descend(
    plan: &Plan<'_>,
    start: f64,
    scale: Scale,
    tolerance: f64,
    mut run: impl FnMut(PsiPass) -> LaneResult<PsiSums<f64>>,
) -> LaneResult<Minimum> {
    let is_trustworthy = Cell::new(false);
    let mut probe_at = |center: f64| -> LaneResult<Probe> {
        let sums =
            run(PsiPass { standardizer: scale.standardizer(center), extra: Extra::Secants })?;
        is_trustworthy
            .set(sums.is_trustworthy(scale, tolerance.max(center.abs() * f64::EPSILON / 2.0)));
        // Twice the step of iteratively reweighted least squares (IRLS; Beaton and Tukey, 1974)
        // still goes downhill.
        let probe = Probe { reach: 2.0 * sums.slope.abs() / sums.extra, ..sums.probe() };
        if probe.slope.is_nan() { Err(not_a_number().into()) } else { Ok(probe) }
    };
    let mut newton = BracketedNewton::new(Form::General, start, scale, tolerance);
    let mut probe = probe_at(start)?;
    if probe.slope == 0.0 {
        // The start may be a peak or a ridge between two minima. The left one has precedence.
        let knee = plan.bounds.as_ref().map_or(1.0, |bounds| bounds.knee);
        let nudge = scale.length(1e-6 * knee).max(start.abs() * f64::EPSILON);
        for side in [-1.0, 1.0] {
            let at = (start + side * nudge).clamp(f64::MIN, f64::MAX);
            let beside = probe_at(at)?;
            if beside.slope * side < 0.0 {
                (newton.at, probe) = (at, beside);
                break;
            }
        }
    }
    let uphill = probe.slope;
    loop {
        if let Some(center) = newton.advance(probe) {
            return Ok(Minimum {
                center,
                curvature: probe.curvature,
                is_trustworthy: is_trustworthy.get(),
            });
        }
        probe = probe_at(newton.at)?;
        if probe.slope == 0.0 && probe.curvature <= 0.0 {
            // A plateau, so the minimum has been overshot.
            probe.slope = -uphill;
        }
    }
}

//! The local minimum of a loss that is not convex.

use std::cell::Cell;

use super::newton::{Newton, Probe};
use super::plan::{Plan, not_a_number};
use super::psi::PsiPass;
use crate::kernel::TURN;
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::Scale;
use crate::simd::{Compensated, Scalar};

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
    mut run: impl FnMut(PsiPass) -> LaneResult<[Compensated; 4]>,
) -> LaneResult<Minimum> {
    let is_trustworthy = Cell::new(false);
    let mut probe_at = |center: f64| -> LaneResult<Probe> {
        let sums = PsiPass::sums(run(PsiPass::new(plan, center, scale, tolerance))?);
        let tolerance = scale.residual(tolerance.max(center.abs() * f64::EPSILON / 2.0));
        is_trustworthy.set(sums.is_trustworthy(Scalar(TURN as f64), Scalar(tolerance)));
        if sums.slope.0.is_nan() { Err(not_a_number().into()) } else { Ok(sums.probe(false)) }
    };
    let mut newton = Newton::of_lane(Form::General, start, scale.value(), tolerance);
    let mut probe = probe_at(start)?;
    if probe.slope.0 == 0.0 {
        // The start may be a peak or a ridge between two minima. The left one has precedence.
        let threshold = plan.bounds.map_or(1.0, |bounds| bounds.threshold);
        let nudge = scale.length(1e-6 * threshold).max(start.abs() * f64::EPSILON);
        for side in [-1.0, 1.0] {
            let at = (start + side * nudge).clamp(f64::MIN, f64::MAX);
            let beside = probe_at(at)?;
            if beside.slope.0 * side < 0.0 {
                (newton.at, probe) = (Scalar(at), beside);
                break;
            }
        }
    }
    let uphill = probe.slope;
    loop {
        if let Some(center) = newton.root_after(probe) {
            return Ok(Minimum {
                center,
                curvature: probe.curvature.0,
                is_trustworthy: is_trustworthy.get(),
            });
        }
        probe = probe_at(newton.at.0)?;
        if probe.slope.0 == 0.0 && probe.curvature.0 <= 0.0 {
            // A plateau, so the minimum has been overshot.
            probe.slope = -uphill;
        }
    }
}

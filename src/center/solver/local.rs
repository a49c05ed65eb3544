//! The local minimum of a loss that is not convex.

use super::newton::{Newton, Probe};
use super::plan::{Plan, not_a_number};
use super::psi::{PsiSums, Pulls};
use crate::kernel::OneLane;
use crate::loss::Form;
use crate::pass::{LaneResult, Passes};
use crate::scale::Scale;
use crate::simd::Scalar;

/// A local minimum, and Σwψ′ there.
#[derive(Clone, Copy)]
pub(crate) struct Minimum {
    pub(crate) center: f64,
    pub(crate) curvature: f64,
}

/// Goes downhill from `start`. `focus` tells the `lane` of each trial center.
pub(crate) fn descend<L: Passes>(
    plan: &Plan<'_>,
    (lane, focus): (&mut L, impl Fn(&mut L, f64)),
    (start, scale, tolerance): (f64, Scale, f64),
) -> LaneResult<Minimum> {
    let mut probe_at = |center: f64| -> LaneResult<Probe> {
        focus(lane, center);
        let (pulls, at) = (Pulls { is_convex: false }, scale.standardizer(center));
        let probe = PsiSums(OneLane::new(lane, plan.loss).total(pulls, at, [0.0])?.map(Scalar))
            .probe(false);
        if probe.slope.0.is_nan() { Err(not_a_number().into()) } else { Ok(probe) }
    };
    let mut newton = Newton::of_lane(Form::General, start, scale.value(), tolerance);
    let mut probe = probe_at(start)?;
    // The start may be a peak or a ridge between two minima. The left one has precedence.
    for side in [-1.0, 1.0] {
        let nudge = scale.length(1e-6 * plan.bounds.map_or(1.0, |bounds| bounds.threshold));
        let at = (start + side * nudge.max(start.abs() * f64::EPSILON)).clamp(f64::MIN, f64::MAX);
        if probe.slope.0 == 0.0
            && let beside = probe_at(at)?
            && beside.slope.0 * side < 0.0
        {
            (newton.at, probe) = (Scalar(at), beside);
        }
    }
    let uphill = probe.slope;
    while newton.root_after(probe).is_none() {
        probe = probe_at(newton.at.0)?;
        if probe.slope.0 == 0.0 && probe.curvature.0 <= 0.0 {
            // A plateau, so the minimum has been overshot.
            probe.slope = -uphill;
        }
    }
    Ok(Minimum { center: newton.at.0, curvature: probe.curvature.0 })
}

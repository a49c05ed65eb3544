//! The root of Σtanh where most of its terms have saturated.
//!
//! tanh v is sign v·(1 − 2g), with g = 1/(1 + exp(2|v|)). Without weights the signs add up exactly,
//! and the sums of g keep their digits. The logarithm of the ratio of the two sides is then nearly
//! straight.

use super::newton::{Newton, Probe, Roots};
use crate::Result;
use crate::kernel::{FloatVector, Residuals, Standardizer, Summed, Sums};
use crate::loss::Form;
use crate::simd::{Bits, Mask, Real, Vector, decay, inlined};

const MAX_STEPS: usize = 12;

/// Σg below the center and above it, the same for g·(1 − g), and Σsign v. The first four are times
/// e to the lift that it is given, so that they cannot underflow.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tails;

impl Sums<1, 5> for Tails {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, [lift]: [V; 1], all: Residuals<'_, V>) -> Result<[V; 5]> {
        let (mut sums, drop) = (all.zeros::<5>(), decay(-lift).0);
        all.for_each(inlined!(|v: V, weight| {
            let (power, _) = decay(v.abs().mul_add(-2.0, lift).min(1.0));
            let gap = power * weight / power.mul_add(drop, 1.0);
            for (index, term) in [gap, (gap * drop).mul_add(-gap, gap)].into_iter().enumerate() {
                let below = v.gt(0.0).select(term, 0.0);
                sums[2 * index] = sums[2 * index] + below;
                sums[2 * index + 1] = sums[2 * index + 1] + (term - below);
            }
            sums[4] = sums[4] + v.gt(0.0).select(weight, -weight);
        }));
        Ok(sums)
    }
}

/// The offsets from `at` of the roots that `is_pending`, and which of them are found.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn tail_roots<V: Vector>(
    lanes: &mut impl Summed<V>,
    at: Standardizer<V>,
    [clearance, tolerance]: [V; 2],
    is_pending: V::Mask,
) -> Roots<V> {
    let mut newton = Newton::new(Form::General, at.offset, clearance.splat(1.0), tolerance);
    // Further out, the rounding of a residual could make its power overflow.
    let is_sound = clearance.lt(V::Real::pick(1e5, 1e14)) & at.gain.lt(V::Real::MODERATE);
    let mut is_found = is_pending & is_sound & lanes.rounding().le(tolerance);
    (newton.is_pending, newton.max_bend) = (is_found, clearance.splat(8.0));
    for _ in 0..MAX_STEPS {
        if !newton.is_pending.any() {
            break;
        }
        let lift = (clearance - newton.at.abs()).max(0.0) * 2.0;
        let [below, above, fall, rise, balance] =
            lanes.sum(Tails, at.with_offset(newton.at), [lift])?;
        let drop = balance.eq(0.0).select(1.0, decay(-lift).0);
        let down = above.mul_add(drop, balance.max(0.0) * 0.5);
        let up = below.mul_add(drop, (-balance).max(0.0) * 0.5);
        let (slope, curvature) = ((down / up).ln(), (rise / down + fall / up) * (drop + drop));
        is_found = is_found & (!newton.is_pending | slope.abs().lt(f64::INFINITY));
        newton.is_pending = newton.is_pending & is_found;
        newton.advance(Probe { slope, curvature, reach: lift.splat(f64::INFINITY) });
    }
    Ok((newton.at, is_found & !newton.is_pending))
}

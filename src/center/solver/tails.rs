//! The root of Σtanh where most of its terms have saturated.
//!
//! tanh v is sign v·(1 − 2g), with g = 1/(1 + exp(2|v|)). Without weights the signs add up exactly,
//! and the sums of g keep their digits. The logarithm of the ratio of the two sides is then nearly
//! straight.

use super::newton::{Newton, Probe};
use super::plan::is_in_range;
use super::psi::rounding_of_sum;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{Standardizer, TURN, sum_in_turns};
use crate::loss::Form;
use crate::pass::{LaneResult, Pass, Passes};
use crate::simd::{Bits, Compensated, Interleaved, Mask, Scalar, Vector, decay, dispatch};

const MAX_STEPS: usize = 12;

/// Σg below the center and above it, the same for g·(1 − g), and Σsign v. The first four are times
/// e to the `lift`, so that they cannot underflow. Any weights are 0 or 1.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn tail_sums<V: Vector>(
    standardizer: Standardizer<V>,
    lift: V,
    samples: Samples<'_, V::Real>,
) -> [V; 5] {
    let (zero, drop) = (lift.splat(0.0), decay(-lift).0);
    let mut sums = [zero; 5];
    samples.for_each_weight(
        zero,
        #[inline(always)]
        |at, weight| {
            let v = standardizer.residual(zero.load_padded(&samples.values[at..], 0.0));
            let (power, _) = decay(v.abs().mul_add(-2.0, lift).min(1.0));
            let gap = power * weight / power.mul_add(drop, 1.0);
            for (index, term) in [gap, (gap * drop).mul_add(-gap, gap)].into_iter().enumerate() {
                let below = v.gt(0.0).select(term, 0.0);
                sums[2 * index] = sums[2 * index] + below;
                sums[2 * index + 1] = sums[2 * index + 1] + (term - below);
            }
            sums[4] = sums[4] + v.gt(0.0).select(weight, -weight);
        },
    );
    sums
}

/// The roots that `is_pending`, and which of them are found. No sample lies within the `clearance`
/// of the `middle`. `sums_at` takes a center and a lift.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn tail_roots<V: Vector, E>(
    [middle, clearance, threshold, tolerance]: [V; 4],
    is_pending: V::Mask,
    mut sums_at: impl FnMut(V, V) -> Result<[V; 5], E>,
) -> Result<(V, V::Mask), E> {
    let (zero, mut newton) =
        (middle.splat(0.0), Newton::new(Form::General, middle, threshold, tolerance));
    let is_resolved = (rounding_of_sum(zero.splat(TURN as f64)) * threshold).le(tolerance);
    let mut is_found = is_pending & is_resolved;
    (newton.is_pending, newton.max_bend) = (is_found, zero.splat(8.0));
    for _ in 0..MAX_STEPS {
        if !newton.is_pending.any() {
            break;
        }
        let lift = (clearance - (newton.at - middle).abs()).max(0.0) / threshold * 2.0;
        let [below, above, fall, rise, balance] = sums_at(newton.at, lift)?;
        let drop = balance.eq(0.0).select(1.0, decay(-lift).0);
        let down = above.mul_add(drop, balance.max(0.0) * 0.5);
        let up = below.mul_add(drop, (-balance).max(0.0) * 0.5);
        let (slope, curvature) = ((down / up).ln(), (rise / down + fall / up) * (drop + drop));
        is_found = is_found & (!newton.is_pending | slope.abs().lt(f64::INFINITY));
        newton.is_pending = newton.is_pending & is_found;
        newton.advance(Probe { slope, curvature, reach: zero.splat(f64::INFINITY) });
    }
    Ok((newton.at, is_found & !newton.is_pending))
}

#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tails {
    standardizer: Standardizer<f64>,
    lift: f64,
}

impl Pass for Tails {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 5];

    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary> {
        dispatch!(f64, zero => {
            let zero = Interleaved::of(zero);
            let (standardizer, lift) = (self.standardizer.splat(zero), zero.splat(self.lift));
            sum_in_turns(zero, samples, #[inline(always)] |turn| {
                Ok(tail_sums(standardizer, lift, turn))
            })
        })
    }
}

/// As [`tail_roots`], for a lane without weights whose middle samples are these.
pub(crate) fn tail_root(
    lane: &mut impl Passes,
    [lower, upper]: [f64; 2],
    threshold: f64,
    tolerance: f64,
) -> LaneResult<Option<f64>> {
    let (middle, clearance) = (lower.midpoint(upper), upper.midpoint(-lower));
    // Further out, the rounding of a residual could make its power overflow.
    let is_sound =
        is_in_range(middle, threshold) && clearance + middle.abs() * 1e-3 < 1e14 * threshold;
    let (center, is_found) = tail_roots(
        [middle, clearance, threshold, tolerance].map(Scalar),
        is_sound,
        |center, lift| {
            let standardizer =
                Standardizer { center: center.0, unit: 1.0, gain: threshold.recip(), offset: 0.0 };
            lane.run(&Tails { standardizer, lift: lift.0 })
                .map(|sums| sums.map(|sum| Scalar(sum.value())))
        },
    )?;
    Ok(is_found.then_some(center.0))
}

//! What the influence functions of scales share: densities, and the samples near each one.

use std::ops::Range;

use crate::simd::Vector;

/// A few samples tell little of a density, so so many Gaussian ones join them.
const PRIOR_SAMPLES: f64 = 10.0;

/// A density that so many samples have `observed`, drawn toward that of a Gaussian. Its reciprocal
/// goes into a standard error, which without this would have heavy tails in small samples.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn steadied<V: Vector>(observed: V, gaussian: f64, samples: V) -> V {
    observed.mul_add(samples, gaussian * PRIOR_SAMPLES) / (samples + PRIOR_SAMPLES)
}

/// For each of some sorted samples, those within `reach` of it.
pub(super) fn neighborhoods(sorted: &[f64], reach: f64) -> impl Iterator<Item = Range<usize>> {
    let mut near = 0..0;
    sorted.iter().map(move |&x| {
        while x - sorted[near.start] > reach {
            near.start += 1;
        }
        while sorted.get(near.end).is_some_and(|&next| next - x <= reach) {
            near.end += 1;
        }
        near.clone()
    })
}

/// Half of the width, on a logarithmic axis, of a box that estimates the density of distances.
pub(super) fn log_bandwidth(count: usize) -> f64 {
    0.5 * (count as f64).powf(-0.2)
}

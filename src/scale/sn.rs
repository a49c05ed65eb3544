//! Sn: the low median, over the samples, of each one's high median distance to them all.

use super::neighbors::{log_bandwidth, neighborhoods, steadied};
use crate::Result;
use crate::error::try_filled;
use crate::select::ascending;
use crate::simd::Scalar;

pub(super) const GAUSSIAN_FACTOR: f64 = 1.1926;

pub(super) fn small_sample_factor(count: usize) -> f64 {
    const FROM_TWO: [f64; 8] = [0.743, 1.851, 0.954, 1.351, 0.993, 1.198, 1.005, 1.131];
    match FROM_TWO.get(count - 2) {
        Some(&factor) => factor,
        None if count % 2 == 1 => count as f64 / (count as f64 - 0.9),
        None => 1.0,
    }
}

/// Each sample's high median distance. Its nearest samples are a stretch, which only moves up.
fn inner_medians(sorted: &[f64], count: usize) -> Result<Vec<f64>> {
    let (mut medians, span, mut start) = (try_filled(f64::INFINITY, sorted.len())?, count / 2, 0);
    for (median, &x) in medians.iter_mut().zip(sorted).take_while(|_| span < sorted.len()) {
        while sorted.get(start + span + 1).is_some_and(|&next| next - x <= x - sorted[start]) {
            start += 1;
        }
        *median = (x - sorted[start]).max(sorted[start + span] - x);
    }
    Ok(medians)
}

/// Of `count` samples, whose finite ones are `sorted`.
pub(super) fn median_of_medians(sorted: &[f64], count: usize) -> Result<f64> {
    let (mut medians, rank) = (inner_medians(sorted, count)?, (count - 1) / 2);
    Ok(if rank < medians.len() {
        *medians.select_nth_unstable_by(rank, ascending).1
    } else {
        f64::INFINITY
    })
}

/// A sample counts twice: by its own median distance, and through those of the samples whose median
/// is near the `distance` that was found.
pub(super) fn influences(sorted: &[f64], count: usize, distance: f64) -> Result<Vec<f64>> {
    /// For Gaussian data, the densities of a logarithm of an inner median and of a distance there.
    const GAUSSIAN: [f64; 2] = [1.04, 0.44];
    let (medians, width, total) =
        (inner_medians(sorted, count)?, log_bandwidth(count), count as f64);
    let density = |within: usize, gaussian| {
        steadied(Scalar(within as f64 / (2.0 * width * total)), gaussian, Scalar(total)).0
    };
    let [near, far] = [-width, width].map(|end| distance * end.exp());
    let at_edge = medians.iter().filter(|median| (near..=far).contains(*median)).count().max(1);

    // The changes from each sample to the next.
    let mut influences = try_filled(0.0, sorted.len() + 1)?;
    let rings = neighborhoods(sorted, near).zip(neighborhoods(sorted, far));
    for ((median, within), (inner, outer)) in
        medians.iter().zip(neighborhoods(sorted, distance)).zip(rings)
    {
        if (near..=far).contains(median) {
            let pull = (density(outer.len() - inner.len(), GAUSSIAN[1]) * at_edge as f64).recip();
            influences[0] += pull * within.len() as f64 / total;
            influences[within.start] -= pull;
            influences[within.end] += pull;
        }
    }
    influences.pop();
    let (own, mut through_others) = (0.5 / density(at_edge, GAUSSIAN[0]), 0.0);
    for (influence, &median) in influences.iter_mut().zip(&medians) {
        through_others += *influence;
        *influence = through_others + if median > distance * (1.0 + 1e-12) { own } else { -own };
    }
    Ok(influences)
}

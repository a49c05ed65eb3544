//! The total loss on a short interval, as its Chebyshev interpolant (Boyd, 2002).
//!
//! On evenly spaced samples the loss is far flatter than its curvature bound says, or flat to
//! within rounding, and halving intervals would take millions of passes to show that.

use std::f64::consts::PI;

const DEGREE: usize = 16;
/// Angles at which to look for the interpolant's minimum.
const GRID: usize = 128;

pub(super) struct Interpolant {
    /// At most the loss anywhere in the interval.
    pub(super) bound: f64,
    /// At least the difference between any two of its values there.
    pub(super) spread: f64,
    /// Where it is least, if that is inside and the interpolant resolves the loss.
    pub(super) valley: Option<f64>,
}

/// The point of the interval at an `angle` from 0 to π.
fn point([low, high]: [f64; 2], angle: f64) -> f64 {
    (low.midpoint(high) - high.midpoint(-low) * angle.cos()).clamp(low, high)
}

/// The points at which [`Interpolant::new`] needs the loss.
pub(super) fn nodes(ends: [f64; 2]) -> [f64; DEGREE + 1] {
    std::array::from_fn(|node| point(ends, node as f64 * PI / DEGREE as f64))
}

impl Interpolant {
    /// `noise` bounds the rounding of the `values`.
    pub(super) fn new(ends: [f64; 2], values: [f64; DEGREE + 1], noise: f64) -> Self {
        let cosines: [f64; 2 * GRID] =
            std::array::from_fn(|step| (step as f64 * PI / GRID as f64).cos());
        let cosine = |step: usize| cosines[step % (2 * GRID)];
        let halved = |index: usize| if index.is_multiple_of(DEGREE) { 0.5 } else { 1.0 };
        let coefficients: [f64; DEGREE + 1] = std::array::from_fn(|k| {
            let term = |node: usize| {
                halved(node) * (values[node] - values[0]) * cosine(k * node * (GRID / DEGREE))
            };
            (0..=DEGREE).map(term).sum::<f64>() * halved(k) * 2.0 / DEGREE as f64
        });
        let size = |k: usize| (coefficients[k].abs() - noise / 8.0).max(0.0);
        // What the nodes miss shows in the upper coefficients, even a ripple that they alias.
        let error = 4.0 * (DEGREE / 2 + 1..=DEGREE).map(size).sum::<f64>();
        let spread = 2.0 * (1..=DEGREE).map(size).sum::<f64>();
        let curvature: f64 = (1..=DEGREE).map(|k| (k * k) as f64 * size(k)).sum();
        let at =
            |step: usize| (0..=DEGREE).map(|k| coefficients[k] * cosine(k * step)).sum::<f64>();
        let lower =
            |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
        let (step, least) = (0..=GRID).map(|step| (step, at(step))).fold((0, f64::INFINITY), lower);
        let is_valley = step > 0 && step < GRID && error < spread / 8.0;
        Self {
            bound: values[0] + least - curvature * (PI / GRID as f64).powi(2) / 8.0 - error,
            spread: spread + 2.0 * error,
            valley: is_valley.then(|| point(ends, step as f64 * PI / GRID as f64)),
        }
    }
}

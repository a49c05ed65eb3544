//! A few weighted nodes that sum any polynomial as many samples do.

use std::f64::consts::PI;

use once_cell::race::OnceBox;

use crate::data::Samples;
use crate::simd::{Interleaved, Vector, dispatch};

/// How many nodes there are, which is one more than the polynomials' degree.
pub(super) const ORDER: usize = 16;

/// Each Chebyshev node and its weight, for sorted `samples` that are not all equal.
pub(super) fn quadrature(samples: &[f64]) -> [[f64; 2]; ORDER] {
    static COSINES: OnceBox<[[f64; ORDER]; ORDER]> = OnceBox::new();
    let cosine = |node: usize, k: usize| {
        (((2 * node + 1) * k % (4 * ORDER)) as f64 * PI / (2 * ORDER) as f64).cos()
    };
    let cosines = COSINES.get_or_init(|| {
        Box::new(std::array::from_fn(|node| std::array::from_fn(|k| cosine(node, k))))
    });
    let [first, last] = [samples[0], samples[samples.len() - 1]];
    let (middle, radius) = (first.midpoint(last), last.midpoint(-first));
    let moments =
        dispatch!(f64, zero => chebyshev_moments(Interleaved::of(zero), samples, middle, radius));
    cosines.each_ref().map(|cosines| {
        let sum: f64 = cosines.iter().zip(moments).map(|(cosine, moment)| cosine * moment).sum();
        [middle + radius * cosines[1], (2.0 * sum - moments[0]) / ORDER as f64]
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn chebyshev_moments<V: Vector<Real = f64>>(
    zero: V,
    samples: &[f64],
    middle: f64,
    radius: f64,
) -> [f64; ORDER] {
    let (mut sums, mut moments) = ([zero; ORDER], [0.0; ORDER]);
    Samples::unweighted(samples).for_each_weight(
        zero,
        #[inline(always)]
        |at, weight| {
            let z = (zero.load_padded(&samples[at..], middle) - middle) * radius.recip();
            let mut terms = [weight, z * weight];
            for sum in &mut sums {
                *sum = *sum + terms[0];
                terms = [terms[1], (z + z).mul_add(terms[1], -terms[0])];
            }
        },
    );
    for (moment, sum) in moments.iter_mut().zip(sums) {
        *moment = sum.sum();
    }
    moments
}

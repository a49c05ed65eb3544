//! A few weighted nodes that sum any polynomial as many samples do.

use std::array::from_fn;
use std::f64::consts::PI;

use once_cell::race::OnceBox;

use crate::data::Samples;
use crate::simd::{Interleaved, Register, Vector, dispatch, inlined};

/// How many nodes there are, which is one more than the polynomials' degree.
pub(super) const ORDER: usize = 16;

/// Each Chebyshev node and its weight, for sorted `samples`.
pub(super) fn quadrature(samples: &[f64]) -> [[f64; 2]; ORDER] {
    static COSINES: OnceBox<[[f64; ORDER]; ORDER]> = OnceBox::new();
    let cosine = |step: usize| ((step % (4 * ORDER)) as f64 * PI / (2 * ORDER) as f64).cos();
    let cosines = || Box::new(from_fn(|node| from_fn(|k| cosine((2 * node + 1) * k))));
    let [first, last] = [samples[0], samples[samples.len() - 1]];
    let (middle, radius, mut moments) = (first.midpoint(last), last.midpoint(-first), [0.0; ORDER]);
    dispatch!(f64, zero => {
        let (zero, gain) = (Interleaved::of(zero), radius.recip().clamp(f64::MIN, f64::MAX));
        let mut sums = [zero; ORDER];
        Samples::unweighted(samples).for_each_weight(zero, inlined!(|at: usize, weight| {
            let z = ((zero.load_padded(&samples[at..], middle) - middle) * gain).max(-1.0).min(1.0);
            let mut terms = [weight, z * weight];
            for sum in &mut sums {
                *sum = *sum + terms[0];
                terms = [terms[1], (z + z).mul_add(terms[1], -terms[0])];
            }
        }));
        (0..ORDER).for_each(inlined!(|k: usize| moments[k] = sums[k].sum()));
    });
    COSINES.get_or_init(cosines).each_ref().map(|cosines| {
        let sum: f64 = cosines.iter().zip(moments).map(|(cosine, moment)| cosine * moment).sum();
        [middle + radius * cosines[1], (2.0 * sum - moments[0]) / ORDER as f64]
    })
}

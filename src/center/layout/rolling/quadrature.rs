//! A few weighted nodes that sum any polynomial as many samples do.

use std::array::from_fn;
use std::f64::consts::PI;

use once_cell::race::OnceBox;

use crate::data::Samples;
use crate::simd::{Vector, dispatch, inlined};

/// How many nodes there are, which is one more than the polynomials' degree.
pub(super) const ORDER: usize = 16;

/// Each Chebyshev node and its weight, for sorted `samples`.
pub(super) fn quadrature(samples: &[f64]) -> [[f64; 2]; ORDER] {
    static COSINES: OnceBox<[[f64; ORDER]; ORDER]> = OnceBox::new();
    let cosine = |step: usize| ((step % (4 * ORDER)) as f64 * PI / (2 * ORDER) as f64).cos();
    let cosines = || Box::new(from_fn(|node| from_fn(|k| cosine((2 * node + 1) * k))));
    let [first, last] = [samples[0], samples[samples.len() - 1]];
    let (middle, radius) = (first.midpoint(last), last.midpoint(-first));
    let gain = radius.recip().clamp(f64::MIN, f64::MAX);
    let moments = dispatch!(f64, zero => chebyshev_moments(zero, samples, [middle, gain]));
    COSINES.get_or_init(cosines).each_ref().map(|cosines| {
        let sum: f64 = (0..ORDER).map(|k| cosines[k] * moments[k]).sum();
        [middle + radius * cosines[1], (2.0 * sum - moments[0]) / ORDER as f64]
    })
}

/// Of (x − `map[0]`)·`map[1]`. By T(k + l) = 2·T(k)·T(l) − T(k − l), half of the degrees suffice.
#[cfg_attr(not(debug_assertions), inline(always))]
fn chebyshev_moments<V: Vector<Real = f64>>(zero: V, x: &[f64], map: [f64; 2]) -> [f64; ORDER] {
    let (mut sums, mut moments) = ([zero; ORDER], [0.0; ORDER]);
    let add = inlined!(|x: V, weight: V| {
        let z = ((x - map[0]) * map[1]).max(-1.0).min(1.0);
        let mut terms = [weight, z * weight];
        for k in 0..ORDER / 2 {
            sums[2 * k] = terms[0].mul_add(terms[0], sums[2 * k]);
            sums[2 * k + 1] = terms[0].mul_add(terms[1], sums[2 * k + 1]);
            terms = [terms[1], (z + z).mul_add(terms[1], -terms[0])];
        }
    });
    Samples::unweighted(x).for_each(zero, add);
    for k in 0..ORDER {
        moments[k] = if k < 2 { sums[k].sum() } else { 2.0 * sums[k].sum() - moments[k % 2] };
    }
    moments
}

//! Checks and rescales sample weights.

use crate::simd::{Bits, Vector, dispatch};
use crate::{Error, Result};

/// The largest of `weights`, which must all be finite and at least 0.
pub(crate) fn largest_weight(weights: &[f64]) -> Result<f64> {
    if let Some(largest) = dispatch!(f64, zero => largest_if_valid(zero, weights)) {
        return Ok(largest);
    }
    let index = weights.iter().take_while(|weight| (0.0..f64::INFINITY).contains(*weight)).count();
    let value = weights[index];
    Err(Error::Domain { argument: "weights", expected: "finite and at least 0", index, value })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn largest_if_valid<V: Vector<Real = f64>>(zero: V, weights: &[f64]) -> Option<f64> {
    let vectors = weights.chunks_exact(V::WIDTH);
    let mut largest = zero.load_padded(vectors.remainder(), 0.0);
    let mut valid = largest.ge(0.0);
    for weights in vectors {
        let weights = zero.load(weights);
        largest = largest.max(weights);
        valid = valid & weights.ge(0.0);
    }
    let valid = valid & largest.lt(f64::INFINITY);
    (!(!valid).any()).then(|| largest.elements().iter().copied().fold(0.0, f64::max))
}

/// The power of two that brings `largest` near 1. Weights times it keep their ratios exactly, and
/// their sums neither overflow nor underflow.
pub(crate) fn weight_unit(largest: f64) -> f64 {
    let exponent = (largest.to_bits() >> 52).clamp(1, 2045);
    f64::from_bits((2046 - exponent) << 52)
}

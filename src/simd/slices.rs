//! Arithmetic on whole slices.

use super::dispatch::dispatch;
use super::vector::Vector;

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    dispatch!(f64, zero => dot_in_vectors(zero, left, right))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn dot_in_vectors<V: Vector<Real = f64>>(zero: V, mut left: &[f64], mut right: &[f64]) -> f64 {
    // Zipped chunks are not always inlined, which would keep the sums in memory.
    let (step, mut sums) = (4 * V::WIDTH, [zero; 4]);
    while left.len() >= step && right.len() >= step {
        for (index, sum) in sums.iter_mut().enumerate() {
            let at = index * V::WIDTH;
            *sum = zero.load(&left[at..]).mul_add(zero.load(&right[at..]), *sum);
        }
        (left, right) = (&left[step..], &right[step..]);
    }
    let rest: f64 = left.iter().zip(right).map(|(a, b)| a * b).sum();
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() + rest
}

/// Replaces each value of `target` by `change(value, other)`.
pub(crate) fn zip_update(target: &mut [f64], others: &[f64], change: impl Fn(f64, f64) -> f64) {
    dispatch!(f64, _zero => {
        for (value, &other) in target.iter_mut().zip(others) {
            *value = change(*value, other);
        }
    });
}

pub(crate) fn add_multiple(target: &mut [f64], factor: f64, vector: &[f64]) {
    zip_update(target, vector, move |sum, value| sum + factor * value);
}

/// The Euclidean length, where the squares themselves may be out of range.
pub(crate) fn norm(vector: &[f64]) -> f64 {
    let square = dot(vector, vector);
    if (1e-280..1e280).contains(&square) {
        return square.sqrt();
    }
    vector.iter().fold(0.0, |length: f64, &value| length.hypot(value))
}

/// Orders magnitudes as integers, which a compiler can vectorize. NaN ranks above infinity.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn magnitude_rank(value: f64) -> i64 {
    value.abs().to_bits() as i64
}

/// The largest magnitude, or NaN if there is one.
pub(crate) fn largest(values: &[f64]) -> f64 {
    let rank = dispatch!(f64, _zero => {
        values.iter().fold(0, |rank, &value| rank.max(magnitude_rank(value)))
    });
    f64::from_bits(rank as u64)
}

/// The least magnitude.
pub(crate) fn least(values: &[f64]) -> f64 {
    let rank = dispatch!(f64, _zero => {
        values.iter().fold(i64::MAX, |rank, &value| rank.min(magnitude_rank(value)))
    });
    f64::from_bits(rank as u64)
}

/// The first index of a `magnitude` that `values` has.
pub(crate) fn index_of(values: &[f64], magnitude: f64) -> usize {
    let is_match = |&value| magnitude_rank(value) == magnitude_rank(magnitude);
    values.iter().position(is_match).expect("the magnitude is that of a value")
}

//! Hoare's quickselect (1961), for samples that fit in cache: weigh against a pivot, keep one side,
//! repeat.

use super::network::sort_eight;
use super::rank::{Key, QuantileInterval, Rank, Side, Tie, WeightTally};
use crate::data::{Buffer, Samples};
use crate::pass::jitter;
use crate::simd::{Bits, Compensated, MAX_WIDTH, Vector, dispatch};

/// Work space that one selection after another can reuse.
#[derive(Default)]
pub(crate) struct Selector(Buffer);

impl Selector {
    /// The `q`-quantile of the keys of `samples`, which are not empty.
    pub(crate) fn quantile(&mut self, samples: Samples<'_>, key: Key, q: f64) -> QuantileInterval {
        let (found, rank) = self.split(samples, key, q, Tie::Any);
        let weights = samples.weights.unwrap_or_default();
        if found.lower == found.upper || !weights.iter().any(|&weight| rank.ignores(weight)) {
            return found;
        }
        let [lowest, highest] =
            [Tie::Lowest, Tie::Highest].map(|tie| self.split(samples, key, q, tie).0);
        QuantileInterval { lower: lowest.lower, upper: highest.upper }
    }

    fn split(
        &mut self,
        samples: Samples<'_>,
        key: Key,
        q: f64,
        tie: Tie,
    ) -> (QuantileInterval, Rank) {
        let Buffer { values: keys, weights } = &mut self.0;
        keys.resize(samples.len() + MAX_WIDTH, 0.0);
        weights.clear();
        weights.extend(samples.weights.unwrap_or_default());
        let total = dispatch!(f64, zero => write_keys(zero, samples, key, keys));
        keys.truncate(samples.len());
        let rank = Rank::new(total, q, tie);
        (select(&mut self.0, rank, Compensated::default()), rank)
    }
}

/// Returns the total weight.
#[cfg_attr(not(debug_assertions), inline(always))]
fn write_keys<V: Vector<Real = f64>>(
    zero: V,
    samples: Samples<'_>,
    key: Key,
    keys: &mut [f64],
) -> Compensated {
    for (values, keys) in samples.values.chunks(V::WIDTH).zip(keys.chunks_exact_mut(V::WIDTH)) {
        key.of(zero.load_padded(values, 0.0)).store(keys);
    }
    let Some(weights) = samples.weights else { return (samples.len() as f64).into() };
    let mut total = Compensated::starting_at(zero);
    for weights in weights.chunks(V::WIDTH) {
        total.push(zero.load_padded(weights, 0.0));
    }
    total.total()
}

/// Finds `rank` among `keys`, which it destroys. `floor` is the weight that lies below them all.
pub(super) fn select(keys: &mut Buffer, rank: Rank, floor: Compensated) -> QuantileInterval {
    let Buffer { values: keys, weights } = keys;
    let len = keys.len();
    // NaN is on neither side of any pivot, so loops may run on into it.
    keys.resize(len + MAX_WIDTH, f64::NAN);
    if weights.is_empty() {
        return dispatch!(f64, zero => narrow::<_, false>(zero, keys, weights, len, rank, floor));
    }
    weights.resize(len + MAX_WIDTH, 0.0);
    dispatch!(f64, zero => narrow::<_, true>(zero, keys, weights, len, rank, floor))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn narrow<V: Vector<Real = f64>, const WEIGHTED: bool>(
    zero: V,
    keys: &mut [f64],
    weights: &mut [f64],
    mut len: usize,
    rank: Rank,
    mut floor: Compensated,
) -> QuantileInterval {
    // The weight of the keys that are left. It only guides the pivots, and may be unknown.
    let mut weight = if WEIGHTED { f64::NAN } else { len as f64 };
    loop {
        let pivot = choose_pivot(zero, &keys[..len], rank.above(floor) / weight);
        let padded = len.next_multiple_of(V::WIDTH);
        let (mut before, mut through) = (WeightTally::new(zero), WeightTally::new(zero));
        for (index, key) in keys[..padded].chunks_exact(V::WIDTH).enumerate() {
            let key = zero.load(key);
            let weight = if WEIGHTED { zero.load(&weights[index * V::WIDTH..]) } else { zero };
            before.add::<WEIGHTED>(key.lt(pivot), weight);
            through.add::<WEIGHTED>(key.le(pivot), weight);
        }
        let (before, through) = (before.total::<WEIGHTED>(), through.total::<WEIGHTED>());
        let reached = floor + through.1;
        let others = keys[..len].iter().copied();
        let sign = match rank.side(floor + before.1, reached) {
            Side::Below if before.0 > 0 => {
                weight = before.1.value();
                1.0
            }
            Side::Above if through.0 < len => {
                (floor, weight) = (reached, weight - through.1.value());
                -1.0
            }
            Side::JustBelow => {
                let lower = others.filter(|&key| key < pivot).reduce(f64::max);
                return QuantileInterval { lower: lower.unwrap_or(pivot), upper: pivot };
            }
            Side::JustAbove => {
                let upper = others.filter(|&key| key > pivot).reduce(f64::min);
                return QuantileInterval { lower: pivot, upper: upper.unwrap_or(pivot) };
            }
            _ => return QuantileInterval::at(pivot),
        };

        len = 0;
        for at in (0..padded / V::WIDTH).map(|index| index * V::WIDTH) {
            // The length never passes `at`. Saying so leaves one bounds check.
            let (keys, end) = (&mut keys[..at + V::WIDTH], len.min(at));
            let key = zero.load(&keys[at..]);
            let keep = (key * sign).lt(pivot * sign);
            key.compress(keep).store(&mut keys[end..]);
            if WEIGHTED {
                zero.load(&weights[at..]).compress(keep).store(&mut weights[len..]);
            }
            len += keep.count();
        }
        zero.splat(f64::NAN).store(&mut keys[len..]);
    }
}

/// A key that leaves few others on the side of a rank that lies this `fraction` through them. The
/// jitter defeats patterns in the data.
#[cfg_attr(not(debug_assertions), inline(always))]
fn choose_pivot<V: Vector<Real = f64>>(zero: V, keys: &[f64], fraction: f64) -> f64 {
    let jittered = |room: usize| (jitter(keys.len()) * room as f64) as usize;
    let [a, b, c] = if keys.len() < 8 * V::WIDTH {
        let (first, third) = (jittered(keys.len() / 3), keys.len() / 3);
        [keys[first], keys[first + third], keys[first + 2 * third]]
    } else {
        let (mut rows, step) = ([zero; 8], keys.len() / 8);
        let first = jittered(step - V::WIDTH);
        for (index, row) in rows.iter_mut().enumerate() {
            *row = zero.load(&keys[first + index * step..]);
        }
        // Row k is then near the (k + 1)/9-quantile. A pivot should lie a little inward of the
        // rank.
        let from_end = (fraction.min(1.0 - fraction) * 9.0 + 0.6).min(3.0) as u8 as usize;
        let row = sort_eight(rows)[if fraction < 0.5 { from_end } else { 7 - from_end }];
        [0, V::WIDTH / 2, V::WIDTH - 1].map(|index| row.elements()[index])
    };
    a.min(b).max(a.max(b).min(c))
}

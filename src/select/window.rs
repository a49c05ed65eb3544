//! Selection in a lane that is too long to copy, after Floyd and Rivest.
//!
//! A sample gives two pivots that almost surely enclose the quantile. One pass weighs the lane
//! against them and collects the few keys in between, and the selection ends among those.

use super::quickselect::{Selector, select};
use super::rank::{Heft, Key, Middle, Rank, Side};
use crate::Result;
use crate::kernel::{BLOCK, Buffer, Flow, Pass, Penalty, Samples, Summary};
use crate::simd::{Bits, Compensated, MAX_WIDTH, Mask, Vector, dispatch};

/// How many standard errors the pivots keep from the quantile. One window in 2,000 misses.
const STANDARD_ERRORS: f64 = 3.5;

/// Whatever runs passes over a lane.
pub(crate) trait Passes {
    fn run<P: Pass>(&mut self, pass: &P) -> Flow<P::Summary>;
}

/// The `q`-quantile of a lane of `len` samples, of which `drawn` is a fair sample.
pub(crate) fn streamed_quantile(
    lane: &mut impl Passes,
    len: usize,
    drawn: Samples<'_>,
    key: Key,
    q: f64,
) -> Flow<Middle> {
    let budget = (len / 16).clamp(1 << 14, 1 << 23);
    let thinning = |count: f64| ((count / budget as f64).ceil() as usize).max(1);
    // The quantile is known to lie strictly between these keys, unless it is infinite.
    let mut region = [f64::NEG_INFINITY, f64::INFINITY];
    let (mut pivots, share) = choose_pivots(drawn, key, q, region);
    let mut every = thinning(share * len as f64);
    // How many keys lie up to the region's lower end, and below its upper end.
    let mut counts = [0, len];
    for round in 0.. {
        let mut seen = lane.run(&Window { key, pivots, every })?;
        let rank = Rank::new(seen.total, q);
        let sides = [0, 1].map(|end| rank.side(seen.before[end].1, seen.through[end].1));
        for (end, side) in sides.iter().enumerate() {
            let pivot = pivots[end];
            match side {
                Side::Below if pivot > region[0] => {
                    (region[1], counts[1]) = (pivot, seen.before[end].0);
                    break;
                }
                Side::Above if pivot < region[1] => {
                    (region[0], counts[0]) = (pivot, seen.through[end].0)
                }
                Side::JustBelow | Side::JustAbove => {
                    let Nearest([below, above]) = lane.run(&Neighbors { key, pivot })?;
                    return Ok(match side {
                        Side::JustBelow => Middle { lower: below.unwrap_or(pivot), upper: pivot },
                        _ => Middle { lower: pivot, upper: above.unwrap_or(pivot) },
                    });
                }
                _ => return Ok(Middle::at(pivot)),
            }
        }
        let count = counts[1].saturating_sub(counts[0]) as f64;
        let (floor, ceiling) = (seen.through[0].1, seen.before[1].1);
        if sides != [Side::Above, Side::Below] || seen.inside.values.is_empty() {
            // The window missed, so the next one collects from the side that holds the quantile.
            if count == 0.0 {
                return Ok(Middle { lower: region[0], upper: region[1] });
            }
            (pivots, every) = (region, thinning(count));
        } else if every == 1 {
            return Ok(select(&mut seen.inside, rank, floor));
        } else {
            // Wild weights can mislead every sample. Cutting by count in between bounds the rounds.
            let (sample, fraction) = match round % 3 {
                2 => (Samples { weights: None, ..seen.inside.samples() }, 0.5),
                _ => (seen.inside.samples(), rank.fraction(floor, ceiling)),
            };
            let (chosen, share) = choose_pivots(sample, Key::Value, fraction, region);
            (pivots, every) =
                if thinning(count) == 1 { (region, 1) } else { (chosen, thinning(share * count)) };
        }
    }
    unreachable!("each round shrinks the region")
}

/// Pivots around a sample's `q`-quantile, and the share of the sample that lies between them.
fn choose_pivots(sample: Samples<'_>, key: Key, q: f64, region: [f64; 2]) -> ([f64; 2], f64) {
    if sample.len() == 0 {
        return (region, 0.0);
    }
    let effective_size = sample.weights.map_or(sample.len() as f64, |weights| {
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| (weight / total).powi(2)).sum::<f64>().recip()
    });
    let spread = STANDARD_ERRORS * (q * (1.0 - q) / effective_size).sqrt() + 2.0 / effective_size;
    let mut selector = Selector::default();
    let pivots = [(0, q - spread.min(0.25)), (1, q + spread.min(0.25))].map(|(end, q)| match q {
        q if q > 0.0 && q < 1.0 => selector.quantile(sample, key, q).lower,
        _ => region[end],
    });
    let is_inside = |&&value: &&f64| {
        let key = if let Key::Distance(point) = key { (value - point).abs() } else { value };
        (pivots[0] < key) & (key < pivots[1])
    };
    (pivots, sample.values.iter().filter(is_inside).count() as f64 / sample.len() as f64)
}

/// Weighs the keys against two pivots, and collects one in `every` of those strictly between them.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Window {
    key: Key,
    pivots: [f64; 2],
    every: usize,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Seen {
    /// For each pivot, the count and the weight of the keys below it.
    before: [(usize, Compensated); 2],
    /// The same with the keys at it. Ties are only counted, so they take no memory.
    through: [(usize, Compensated); 2],
    total: Compensated,
    pub(crate) inside: Buffer,
    may_hold_nan: bool,
}

impl Window {
    /// Collects every finite sample.
    pub(crate) const ALL: Self =
        Self { key: Key::Value, pivots: [f64::NEG_INFINITY, f64::INFINITY], every: 1 };

    #[inline(always)]
    fn look<V: Vector<Real = f64>, const WEIGHTED: bool>(
        &self,
        zero: V,
        samples: Samples<'_>,
    ) -> Seen {
        let (key, [low, high]) = (self.key, self.pivots);
        let mut hefts = [Heft::new(zero); 5];
        let mut keys = [0.0; Self::BLOCK + MAX_WIDTH];
        let mut weights = if WEIGHTED { vec![0.0; samples.len() + MAX_WIDTH] } else { Vec::new() };
        let mut kept = 0;
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let key = key.of(zero.load_padded(&samples.values[at..], f64::NAN));
            let weight = if WEIGHTED { samples.weights_at(zero, at) } else { zero };
            let (through_low, before_high) = (key.le(low), key.lt(high));
            let chosen = [key.lt(low), through_low, before_high, key.le(high), !key.is_nan()];
            for (heft, chosen) in hefts.iter_mut().zip(chosen) {
                heft.add::<WEIGHTED>(chosen, weight);
            }
            let keep = before_high & !through_low;
            key.compress(keep).store(&mut keys[kept..]);
            if WEIGHTED {
                weight.compress(keep).store(&mut weights[kept..]);
            }
            kept += keep.count();
        }
        let mut sums = [(0, Compensated::default()); 5];
        for (sum, heft) in sums.iter_mut().zip(hefts) {
            *sum = (heft.count, heft.total::<WEIGHTED>());
        }
        let thin = |all: &[f64]| all.iter().take(kept).step_by(self.every).copied().collect();
        Seen {
            before: [sums[0], sums[2]],
            through: [sums[1], sums[3]],
            total: sums[4].1,
            inside: Buffer { values: thin(&keys), weights: thin(&weights) },
            may_hold_nan: sums[4].0 < samples.len(),
        }
    }
}

impl Pass for Window {
    const BLOCK: usize = 2 * BLOCK;
    type Summary = Seen;

    fn summarize(&self, _: &dyn Penalty, samples: Samples<'_>) -> Result<Seen> {
        Ok(match samples.weights {
            Some(_) => dispatch!(f64, zero => self.look::<_, true>(zero, samples)),
            None => dispatch!(f64, zero => self.look::<_, false>(zero, samples)),
        })
    }
}

impl Summary for Seen {
    fn merge(&mut self, next: Self) {
        let ours = self.before.iter_mut().chain(&mut self.through);
        for (ours, (count, weight)) in ours.zip(next.before.into_iter().chain(next.through)) {
            *ours = (ours.0 + count, ours.1 + weight);
        }
        self.total = self.total + next.total;
        self.inside.merge(next.inside);
    }

    fn rules_out_nan(&self) -> bool {
        !self.may_hold_nan
    }
}

/// Finds the nearest key on each side of a pivot.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Neighbors {
    key: Key,
    pivot: f64,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Nearest([Option<f64>; 2]);

impl Neighbors {
    #[inline(always)]
    fn look<V: Vector<Real = f64>>(&self, zero: V, values: &[f64]) -> Nearest {
        let (mut below, mut above) = (zero.splat(f64::NEG_INFINITY), zero.splat(f64::INFINITY));
        let mut counts = [0, 0];
        for values in values.chunks(V::WIDTH) {
            let key = self.key.of(zero.load_padded(values, f64::NAN));
            let (is_below, is_above) = (key.lt(self.pivot), key.gt(self.pivot));
            below = is_below.select(below.max(key), below);
            above = is_above.select(above.min(key), above);
            counts = [counts[0] + is_below.count(), counts[1] + is_above.count()];
        }
        Nearest([
            below.elements().iter().copied().reduce(f64::max).filter(|_| counts[0] > 0),
            above.elements().iter().copied().reduce(f64::min).filter(|_| counts[1] > 0),
        ])
    }
}

impl Pass for Neighbors {
    type Summary = Nearest;

    fn summarize(&self, _: &dyn Penalty, samples: Samples<'_>) -> Result<Nearest> {
        Ok(dispatch!(f64, zero => self.look(zero, samples.values)))
    }
}

impl Summary for Nearest {
    fn merge(&mut self, Self([below, above]): Self) {
        self.0 = [
            self.0[0].into_iter().chain(below).reduce(f64::max),
            self.0[1].into_iter().chain(above).reduce(f64::min),
        ];
    }
}

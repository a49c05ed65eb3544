//! Selection in a lane that is too long to copy, after Floyd and Rivest ("Expected time bounds for
//! selection", 1975).
//!
//! A sample gives two pivots that almost surely enclose the quantile. One pass weighs the lane
//! against them and collects the few keys in between, and the selection ends among those.

use super::quickselect::{Selector, select};
use super::rank::{Key, QuantileInterval, Rank, Side, Tie, WeightTally};
use crate::Result;
use crate::data::{BLOCK, Buffer, Samples};
use crate::pass::{LaneResult, Pass, Passes, Summary, pieces};
use crate::simd::{Bits, Compensated, MAX_WIDTH, Mask, Vector, dispatch};

/// How many standard errors the pivots keep from the quantile. One bracket in 2,000 misses.
const STANDARD_ERRORS: f64 = 3.5;

/// The samples that a bracket looks at before it moves its few keys out of a fixed buffer.
const STAGE: usize = BLOCK;

/// The `q`-quantile of a lane of `len` samples, of which `drawn` is a fair sample.
pub(crate) fn long_quantile(
    lane: &mut impl Passes,
    len: usize,
    drawn: Samples<'_>,
    key: Key,
    q: f64,
) -> LaneResult<QuantileInterval> {
    let mut has_weightless = false;
    let found = split(lane, (len, drawn), key, (q, Tie::Any), &mut has_weightless)?;
    if found.lower == found.upper || !has_weightless {
        return Ok(found);
    }
    let mut split = |tie| split(lane, (len, drawn), key, (q, tie), &mut has_weightless);
    Ok(QuantileInterval { lower: split(Tie::Lowest)?.lower, upper: split(Tie::Highest)?.upper })
}

/// `has_weightless` learns whether a sample is light enough to lie within a tie.
fn split(
    lane: &mut impl Passes,
    (len, drawn): (usize, Samples<'_>),
    key: Key,
    (q, tie): (f64, Tie),
    has_weightless: &mut bool,
) -> LaneResult<QuantileInterval> {
    let budget = (len / 16).clamp(1 << 14, 1 << 23);
    let thinning = |count: f64| ((count / budget as f64).ceil() as usize).max(1);
    // The quantile is known to lie strictly between these keys, unless it is infinite.
    let mut region = [f64::NEG_INFINITY, f64::INFINITY];
    let (mut pivots, share) = choose_pivots(drawn, key, q, region);
    let mut every = thinning(share * len as f64);
    // How many keys lie up to the region's lower end, and below its upper end.
    let mut counts = [0, len];
    for round in 0.. {
        let mut summary = lane.run(&PivotBracket { key, pivots, every })?;
        let rank = Rank::new(summary.total, q, tie);
        *has_weightless = summary.lightest.is_some_and(|weight| rank.ignores(weight));
        let sides = [0, 1].map(|end| rank.side(summary.before[end].1, summary.through[end].1));
        for (end, side) in sides.iter().enumerate() {
            let pivot = pivots[end];
            match side {
                Side::Below if pivot > region[0] => {
                    (region[1], counts[1]) = (pivot, summary.before[end].0);
                    break;
                }
                Side::Above if pivot < region[1] => {
                    (region[0], counts[0]) = (pivot, summary.through[end].0)
                }
                Side::JustBelow | Side::JustAbove => {
                    let Nearest([below, above]) = lane.run(&Neighbors { key, pivot })?;
                    return Ok(match side {
                        Side::JustBelow => {
                            QuantileInterval { lower: below.unwrap_or(pivot), upper: pivot }
                        }
                        _ => QuantileInterval { lower: pivot, upper: above.unwrap_or(pivot) },
                    });
                }
                _ => return Ok(QuantileInterval::at(pivot)),
            }
        }
        let count = counts[1].saturating_sub(counts[0]) as f64;
        let (floor, ceiling) = (summary.through[0].1, summary.before[1].1);
        if sides != [Side::Above, Side::Below] || summary.inside.values.is_empty() {
            // The bracket missed, so the next one collects from the side that holds the quantile.
            if count == 0.0 {
                return Ok(QuantileInterval { lower: region[0], upper: region[1] });
            }
            (pivots, every) = (region, thinning(count));
        } else if every == 1 {
            return Ok(select(&mut summary.inside, rank, floor));
        } else {
            // Wild weights can mislead every sample. Cutting by count in between bounds the rounds.
            let (sample, fraction) = match round % 3 {
                2 => (Samples { weights: None, ..summary.inside.samples() }, 0.5),
                _ => (summary.inside.samples(), rank.fraction(floor, ceiling)),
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
pub(crate) struct PivotBracket {
    key: Key,
    pivots: [f64; 2],
    every: usize,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct BracketSummary {
    /// For each pivot, the count and the weight of the keys below it.
    before: [(usize, Compensated); 2],
    /// The same with the keys at it. Ties are only counted, so they take no memory.
    through: [(usize, Compensated); 2],
    total: Compensated,
    lightest: Option<f64>,
    pub(crate) inside: Buffer,
    may_hold_nan: bool,
}

impl BracketSummary {
    /// How many keys are at most the high pivot.
    pub(crate) fn count(&self) -> usize {
        self.through[1].0
    }
}

impl PivotBracket {
    /// Collects every finite sample.
    pub(crate) const ALL: Self =
        Self { key: Key::Value, pivots: [f64::NEG_INFINITY, f64::INFINITY], every: 1 };

    /// Leaves the keys between the pivots at the front of `stage`. Returns the count and weight of
    /// the keys below the low pivot, at it, between the two and at the high one, and of all keys.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sift<V: Vector<Real = f64>, const WEIGHTED: bool>(
        &self,
        zero: V,
        samples: Samples<'_>,
        stage: &mut Buffer,
    ) -> [(usize, Compensated); 5] {
        let (key, [low, high]) = (self.key, self.pivots);
        let keys = &mut stage.values[..STAGE + MAX_WIDTH];
        let weights = &mut stage.weights[..if WEIGHTED { STAGE + MAX_WIDTH } else { 0 }];
        let (mut below, mut total, mut kept) =
            (WeightTally::new(zero), Compensated::starting_at(zero), 0);
        samples.for_each_vector::<V, WEIGHTED>(
            zero,
            f64::NAN,
            #[inline(always)]
            |value, weight| {
                let key = key.of(value);
                below.add::<WEIGHTED>(key.lt(low), weight);
                // This keeps NaN too, which spares a comparison.
                let keep = !(key.lt(low) | key.gt(high));
                // The remainder changes nothing, but spares the bounds checks.
                key.compress(keep).store(&mut keys[kept % STAGE..]);
                if WEIGHTED {
                    weight.compress(keep).store(&mut weights[kept % STAGE..]);
                    total.push_weight(weight);
                }
                kept += keep.count();
            },
        );
        let below = below.total::<WEIGHTED>();
        let total = if WEIGHTED { total.total() } else { (samples.len() as f64).into() };

        // Few keys are left, so NaN and the ties with the pivots are sorted out here.
        zero.splat(f64::NAN).store(&mut keys[kept..]);
        let ([mut at_low, mut between, mut at_high], mut inside) = ([WeightTally::new(zero); 3], 0);
        for at in (0..kept).step_by(V::WIDTH) {
            let key = zero.load(&keys[at..]);
            let weight = if WEIGHTED { zero.load(&weights[at..]) } else { zero };
            let keep = key.gt(low) & key.lt(high);
            key.compress(keep).store(&mut keys[inside..]);
            if WEIGHTED {
                weight.compress(keep).store(&mut weights[inside..]);
            }
            at_low.add::<WEIGHTED>(key.eq(low), weight);
            between.add::<WEIGHTED>(keep, weight);
            at_high.add::<WEIGHTED>(key.eq(high) & key.gt(low), weight);
            inside += keep.count();
        }
        let (at_low, at_high) = (at_low.total::<WEIGHTED>(), at_high.total::<WEIGHTED>());
        let nans = kept - (at_low.0 + inside + at_high.0);
        let numbers = samples.len().next_multiple_of(V::WIDTH) - nans;
        [below, at_low, between.total::<WEIGHTED>(), at_high, (numbers, total)]
    }
}

impl Pass for PivotBracket {
    const BLOCK: usize = 16 * STAGE;
    type Summary = BracketSummary;

    fn summarize(&self, samples: Samples<'_>) -> Result<BracketSummary> {
        let column = || vec![0.0; STAGE + MAX_WIDTH];
        let mut stage =
            Buffer { values: column(), weights: samples.weights.map_or(Vec::new(), |_| column()) };
        let (mut sums, mut inside) = ([(0, Compensated::default()); 5], Buffer::default());
        for part in pieces(0..samples.len(), STAGE).map(|part| samples.part(part)) {
            let sifted = match samples.weights {
                Some(_) => dispatch!(f64, zero => self.sift::<_, true>(zero, part, &mut stage)),
                None => dispatch!(f64, zero => self.sift::<_, false>(zero, part, &mut stage)),
            };
            sums = std::array::from_fn(|index| add(sums[index], sifted[index]));
            let between = stage.samples().part(0..sifted[2].0);
            inside.values.extend(between.values);
            inside.weights.extend(between.weights.unwrap_or_default());
        }
        if self.every > 1 {
            for column in [&mut inside.values, &mut inside.weights] {
                *column = column.iter().step_by(self.every).copied().collect();
            }
        }
        let [below, at_low, between, at_high, (numbers, total)] = sums;
        let through_low = add(below, at_low);
        let before_high = add(through_low, between);
        Ok(BracketSummary {
            before: [below, if self.pivots[0] < self.pivots[1] { before_high } else { below }],
            through: [through_low, add(before_high, at_high)],
            total,
            lightest: samples.weights.map(|weights| dispatch!(f64, zero => least(zero, weights))),
            inside,
            may_hold_nan: numbers < samples.len(),
        })
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn least<V: Vector<Real = f64>>(zero: V, values: &[f64]) -> f64 {
    let vectors = values.chunks_exact(V::WIDTH);
    let mut least = zero.load_padded(vectors.remainder(), f64::INFINITY);
    for vector in vectors {
        least = least.min(zero.load(vector));
    }
    least.elements().iter().copied().fold(f64::INFINITY, f64::min)
}

fn add(first: (usize, Compensated), second: (usize, Compensated)) -> (usize, Compensated) {
    (first.0 + second.0, first.1 + second.1)
}

impl Summary for BracketSummary {
    fn merge(&mut self, next: Self) {
        let ours = self.before.iter_mut().chain(&mut self.through);
        for (ours, next) in ours.zip(next.before.into_iter().chain(next.through)) {
            *ours = add(*ours, next);
        }
        self.total = self.total + next.total;
        self.lightest = self.lightest.into_iter().chain(next.lightest).reduce(f64::min);
        self.inside.merge(next.inside);
    }

    fn reserve(&mut self, next: &Self) -> Result<()> {
        self.inside.reserve(&next.inside)
    }

    fn rules_out_nan(&self) -> bool {
        !self.may_hold_nan
    }
}

/// Finds the nearest key on each side of a pivot.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Neighbors {
    pub(crate) key: Key,
    pub(crate) pivot: f64,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Nearest(pub(crate) [Option<f64>; 2]);

impl Neighbors {
    #[cfg_attr(not(debug_assertions), inline(always))]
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

    fn summarize(&self, samples: Samples<'_>) -> Result<Nearest> {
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

//! The distinct values in three ranges of a lane, each with its count and its weight.

use super::rank::WeightTally;
use super::sorted::ascending;
use crate::Result;
use crate::data::{Samples, hash};
use crate::pass::{Pass, Summary, pieces};
use crate::simd::{Bits, Compensated, MAX_WIDTH, Real, Vector, dispatch};

/// The samples that are sifted before the few that are kept leave a fixed buffer.
const STAGE: usize = 128;
/// Fewer values than this are as fast to sort with their repeats.
const FEW: usize = 96;
const SLOT_BITS: u32 = 11;

/// Equal samples.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Run {
    pub(super) value: f64,
    pub(super) count: usize,
    pub(super) weight: Compensated,
}

/// Each range has its lower edge and not its upper. The edges ascend.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Census {
    pub(super) ranges: [[f64; 2]; 3],
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tallies {
    /// The count and the weight below each range, and in all.
    pub(super) below: [(usize, Compensated); 4],
    /// In any order, and a value may have several.
    pub(super) runs: Vec<Run>,
    pub(super) has_weights: bool,
}

impl Tallies {
    /// The weight below the first range, below the second, in all three, below the third, and of
    /// all.
    pub(crate) fn weights(&self) -> [Compensated; 5] {
        let inside = self.runs.iter().fold(Compensated::default(), |sum, run| sum + run.weight);
        let [first, second, third, total] = self.below.map(|below| below.1);
        [first, second, inside, third, total]
    }
}

impl Census {
    pub(crate) const ALL: Self = Self {
        ranges: [[f64::NEG_INFINITY, f64::INFINITY], [f64::INFINITY; 2], [f64::INFINITY; 2]],
    };

    /// The `ranges` are in order, and may overlap.
    pub(crate) fn of(mut ranges: [[f64; 2]; 3]) -> Self {
        let mut floor = f64::NEG_INFINITY;
        for edge in ranges.as_flattened_mut() {
            floor = floor.max(*edge);
            *edge = floor;
        }
        Self { ranges }
    }

    fn tally<T: Real>(&self, samples: Samples<'_, T>) -> Tallies {
        let mut kept = [Vec::with_capacity(FEW), Vec::new()];
        let (below, kept) = match samples.weights {
            None if self.ranges == Self::ALL.ranges => {
                let (none, all) = (Default::default(), (samples.len() as f64).into());
                ([none, none, none, (samples.len(), all)], samples)
            }
            None => {
                let below = dispatch!(T, zero => self.sift::<_, false>(zero, samples, &mut kept));
                if kept[0].len() < FEW {
                    // Bare floats sort several times faster than the runs that they become.
                    kept[0].sort_unstable_by(|&a, &b| ascending(&a.into(), &b.into()));
                }
                (below, Samples::unweighted(&kept[0]))
            }
            Some(_) => (
                dispatch!(T, zero => self.sift::<_, true>(zero, samples, &mut kept)),
                Samples { values: &kept[0], weights: Some(&kept[1]) },
            ),
        };
        let single =
            |x: &T, weight: f64| Run { value: (*x).into(), count: 1, weight: weight.into() };
        let runs = match kept.weights {
            Some(weights) => join_equal::<true>(
                kept.values.iter().zip(weights).map(|(x, &w)| single(x, w.into())),
            ),
            None => join_equal::<false>(kept.values.iter().map(|x| single(x, 1.0))),
        };
        Tallies { below, runs, has_weights: samples.weights.is_some() }
    }

    /// Adds the values in the ranges to `kept`, with their weights.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sift<V: Vector, const WEIGHTED: bool>(
        &self,
        zero: V,
        samples: Samples<'_, V::Real>,
        kept: &mut [Vec<V::Real>; 2],
    ) -> [(usize, Compensated); 4] {
        let mut edges = [zero; 6];
        for (vector, &edge) in edges.iter_mut().zip(self.ranges.as_flattened()) {
            // A sample is below an edge just if it is below the next float of its own type.
            let is_rounded_down = V::Real::IS_SINGLE && f64::from(edge as f32) < edge;
            *vector =
                zero.splat(if is_rounded_down { (edge as f32).next_up().into() } else { edge });
        }
        let mut stages = [[V::Real::default(); STAGE + MAX_WIDTH]; 2];
        let (mut below, mut total) = ([WeightTally::new(zero); 3], Compensated::starting_at(zero));
        for part in pieces(0..samples.len(), STAGE) {
            let mut count = 0;
            samples.part(part).for_each_vector::<V, WEIGHTED>(
                zero,
                f64::NAN,
                #[inline(always)]
                |x, weight| {
                    let mut keep = zero.lt(zero);
                    for (range, below) in below.iter_mut().enumerate() {
                        let is_below = x.lt(edges[2 * range]);
                        below.add::<WEIGHTED>(is_below, weight);
                        keep = keep | !is_below & x.lt(edges[2 * range + 1]);
                    }
                    if WEIGHTED {
                        total.push_weight(weight);
                    }
                    if keep.any() {
                        x.compress(keep).store(&mut stages[0][count % STAGE..]);
                        if WEIGHTED {
                            weight.compress(keep).store(&mut stages[1][count % STAGE..]);
                        }
                        count += keep.count();
                    }
                },
            );
            if count > 0 {
                kept[0].extend(&stages[0][..count]);
                kept[1].extend(&stages[1][..if WEIGHTED { count } else { 0 }]);
            }
        }
        let total = if WEIGHTED { total.total() } else { (samples.len() as f64).into() };
        let [a, b, c] = below;
        [
            a.total::<WEIGHTED>(),
            b.total::<WEIGHTED>(),
            c.total::<WEIGHTED>(),
            (samples.len(), total),
        ]
    }
}

/// Joins most of the runs that have one value, through a small hash table.
pub(super) fn join_equal<const WEIGHTED: bool>(
    runs: impl ExactSizeIterator<Item = Run>,
) -> Vec<Run> {
    if runs.len() < FEW {
        return runs.collect();
    }
    // A slot holds a place in `joined`, counted from 1 at `first`.
    let (mut joined, mut slots, mut first) = (Vec::<Run>::new(), [0u16; 1 << SLOT_BITS], 0);
    for run in runs {
        let mut slot = hash(run.value, SLOT_BITS);
        loop {
            if slots[slot] == 0 {
                joined.push(run);
                slots[slot] = (joined.len() - first) as u16;
                if joined.len() - first == slots.len() / 2 {
                    (slots, first) = ([0; _], joined.len());
                }
                break;
            }
            let held = &mut joined[first + usize::from(slots[slot]) - 1];
            if held.value.to_bits() == run.value.to_bits() {
                held.count += run.count;
                if WEIGHTED {
                    held.weight = held.weight + run.weight;
                }
                break;
            }
            slot = (slot + 1) % slots.len();
        }
    }
    if !WEIGHTED {
        joined.iter_mut().for_each(|run| run.weight = (run.count as f64).into());
    }
    joined
}

impl Pass for Census {
    const BLOCK: usize = 1 << 15;
    type Summary = Tallies;

    fn summarize(&self, samples: Samples<'_>) -> Result<Tallies> {
        Ok(self.tally(samples))
    }

    fn summarize_single(&self, values: &[f32]) -> Option<Tallies> {
        Some(self.tally(Samples::unweighted(values)))
    }
}

impl Summary for Tallies {
    fn merge(&mut self, next: Self) {
        for (ours, next) in self.below.iter_mut().zip(next.below) {
            *ours = (ours.0 + next.0, ours.1 + next.1);
        }
        self.runs.extend(next.runs);
        self.has_weights |= next.has_weights;
    }

    fn reserve(&mut self, next: &Self) -> Result<()> {
        Ok(self.runs.try_reserve(next.runs.len())?)
    }
}

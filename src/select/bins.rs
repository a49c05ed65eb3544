//! A histogram, which tells in what few bins a lane's median and its MAD lie.

use super::sorted::gallop;
use crate::Result;
use crate::data::Samples;
use crate::pass::{Pass, Summary, pieces};
use crate::simd::{MAX_WIDTH, Real, Vector, dispatch, integer_base};

const MOST_BINS: usize = 1 << 12;
/// The samples whose bins are worked out ahead of counting them.
const STAGE: usize = 256;

/// Weighs the samples in bins of equal width. The first and the last take all that lie beyond.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Bins {
    middle: f64,
    width: f64,
    count: usize,
}

/// The weight in each bin. It only guides a search, so a few digits will do.
#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Histogram(Vec<f32>);

impl Bins {
    /// For a lane of so many `samples`, if floats can tell the bins apart.
    pub(crate) fn around(middle: f64, reach: f64, samples: usize) -> Option<Self> {
        let count = (16 * samples.isqrt()).next_multiple_of(8).min(MOST_BINS);
        let width = 2.0 * reach / count as f64;
        ((1e-300..1e300).contains(&width) && middle.abs() < 1e300).then_some(Self {
            middle,
            width,
            count,
        })
    }

    /// Hands `add` each stretch of the samples with their bins, as the low bits of floats.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn place<V: Vector>(
        &self,
        zero: V,
        values: &[V::Real],
        mut add: impl FnMut(usize, &[V::Real]),
    ) {
        let mut stage = [V::Real::default(); STAGE + MAX_WIDTH];
        let (middle, gain) = (zero.splat(self.middle), zero.splat(self.width.recip()));
        let (half, last) = (zero.splat(self.count as f64 / 2.0 - 0.5), self.count as f64 - 1.0);
        for part in pieces(0..values.len(), STAGE) {
            let mut at = 0;
            Samples::unweighted(&values[part.clone()]).for_each_vector::<V, false>(
                zero,
                0.0,
                #[inline(always)]
                |x, _| {
                    let bin = (x - middle).mul_add(gain, half).max(0.0).min(last);
                    (bin + integer_base::<V>()).store(&mut stage[at % STAGE..]);
                    at += V::WIDTH;
                },
            );
            add(part.start, &stage[..part.len()]);
        }
    }

    fn count<T: Real>(&self, values: &[T]) -> Histogram {
        // A NaN lands anywhere, and a mask spares the bounds checks.
        let mut counts = vec![0u32; self.count.next_power_of_two()];
        let mask = counts.len() - 1;
        let slots = &mut counts[..=mask];
        dispatch!(T, zero => self.place(zero, values, #[inline(always)] |_, bins| {
            bins.iter().for_each(|bin| slots[bin.low_bits() & mask] += 1);
        }));
        Histogram(counts[..self.count].iter().map(|&count| count as i32 as f32).collect())
    }

    /// The ranges that hold the median less the MAD, the median, and the median plus the MAD, each
    /// widened past `guard` bins that are not empty. Then the share of the weight in them.
    pub(crate) fn ranges(&self, histogram: &Histogram, guard: usize) -> ([[f64; 2]; 3], f64) {
        let (cumulative, count) = (histogram.cumulative(), self.count as isize);
        let below = |edge: isize| cumulative[edge.clamp(0, count) as usize];
        let [least, most] = [0.5 - 1e-5, 0.5 + 1e-5].map(|share| share * below(count));
        let first = |weight: f32| cumulative.partition_point(|&below| below < weight) as isize - 1;
        let (low, high) = (first(least), first(most) + 1);
        let least_reach = |[start, end]: [isize; 2], weight| {
            let falls_short =
                |reach| below(end + reach as isize) - below(start - reach as isize) < weight;
            gallop(0..self.count, self.count / 5, falls_short) as isize
        };
        let (near, far) = (least_reach([low, high], least) - 1, least_reach([high, low], most));

        let mut weight = 0.0;
        let ranges =
            [[low - far, high - near], [low, high], [low + near, high + far]].map(|ends| {
                let [mut start, mut end] = ends.map(|edge| edge.clamp(0, count));
                for _ in 0..guard {
                    start = (0..start).rfind(|&edge| below(edge) < below(start)).unwrap_or(0);
                    end = (end..count).find(|&edge| below(edge) > below(end)).unwrap_or(count);
                }
                weight += below(end) - below(start);
                [start, end].map(|edge| match edge {
                    0 => f64::NEG_INFINITY,
                    _ if edge == count => f64::INFINITY,
                    _ => self.middle + (edge - count / 2) as f64 * self.width,
                })
            });
        (ranges, (weight / below(count)).into())
    }
}

impl Histogram {
    /// The weight below each edge. Four bins take one step of the running sum.
    fn cumulative(&self) -> Vec<f32> {
        let (mut cumulative, mut total) = (vec![0.0; self.0.len() + 1], 0.0);
        for (out, &[a, b, c, d]) in
            cumulative[1..].as_chunks_mut().0.iter_mut().zip(self.0.as_chunks().0)
        {
            *out = [a, a + b, a + b + c, a + b + c + d].map(|sum| total + sum);
            total = out[3];
        }
        cumulative
    }
}

impl Pass for Bins {
    const BLOCK: usize = 1 << 16;
    type Summary = Histogram;

    fn summarize(&self, samples: Samples<'_>) -> Result<Histogram> {
        let Some(weights) = samples.weights else { return Ok(self.count(samples.values)) };
        let mut sums = vec![0.0; self.count];
        dispatch!(f64, zero => self.place(zero, samples.values, #[inline(always)] |start, bins| {
            for (bin, weight) in bins.iter().zip(&weights[start..]) {
                sums[(bin.low_bits() % MOST_BINS).min(self.count - 1)] += weight;
            }
        }));
        Ok(Histogram(sums.into_iter().map(|sum| sum as f32).collect()))
    }

    fn summarize_single(&self, values: &[f32]) -> Option<Histogram> {
        (1e-30..1e30).contains(&self.width).then(|| self.count(values))
    }
}

impl Summary for Histogram {
    fn merge(&mut self, Self(next): Self) {
        if self.0.is_empty() {
            self.0 = next;
        } else {
            self.0.iter_mut().zip(next).for_each(|(sum, next)| *sum += next);
        }
    }
}

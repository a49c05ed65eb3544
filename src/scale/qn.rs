//! Rousseeuw and Croux's Qn (1993): about the lower quartile of the distances between samples.
//!
//! The distances between sorted samples form a matrix with sorted rows and columns, so one sweep
//! counts those below a pivot. As in Monahan's algorithm (1984) the pivots are drawn from the
//! distances still in play, here two at a time to bracket the rank.

use std::ops::Range;

use crate::Result;
use crate::data::{Steps, Table, Tally};
use crate::error::try_filled;
use crate::pass::{EarlyExit, NanPolicy, Runner, jitter, pieces, sort_by};
use crate::simd::Real;

/// 1/(√2·Φ⁻¹(5/8)), which makes Qn the standard deviation of Gaussian data.
const GAUSSIAN_FACTOR: f64 = 2.219144465985076;
/// Roughly the samples in one parallel task.
const TASK: usize = 1 << 13;

/// Writes each lane's Qn. A sample whose weight is 0 is left out, and no other weight counts.
/// Returns how many lanes had nothing left.
pub(crate) fn qn_into<T: Real>(
    (lanes, weights): (&dyn Table, Option<&dyn Table>),
    nan_policy: NanPolicy,
    runner: Runner<'_>,
    out: &mut [T],
) -> Result<usize> {
    let len = lanes.samples();
    let step = (TASK / len.max(1)).max(1);
    let work = |(part, out): (Range<usize>, &mut [T])| {
        let (mut values, mut drawn, mut empty) = (try_filled(0.0, part.len() * len)?, vec![], 0);
        let mut shown = try_filled(1.0, weights.map_or(0, |_| values.len()))?;
        for block in pieces(0..len, TASK) {
            runner.check_stop()?;
            let steps = Steps { lane: len, sample: 1 };
            lanes.read(part.clone(), block.clone(), &mut values[block.start..], steps);
            if let Some(weights) = weights {
                weights.read(part.clone(), block.clone(), &mut shown[block.start..], steps);
            }
        }
        for (index, slot) in out.iter_mut().enumerate() {
            let lane = index * len..(index + 1) * len;
            let (tally, finite) =
                keep_finite(&mut values[lane.clone()], shown.get(lane).unwrap_or_default());
            empty += usize::from(nan_policy.count(tally) == 0);
            *slot = T::from_f64(match nan_policy.admit(tally) {
                Ok(()) => qn(finite, tally.numbers, &mut drawn, runner)?,
                Err(EarlyExit::Failed(error)) => return Err(error),
                Err(_) => f64::NAN,
            });
        }
        Ok(empty)
    };
    let mut empty = 0;
    runner.run(pieces(0..out.len(), step).zip(out.chunks_mut(step)), work, |some| empty += some)?;
    Ok(empty)
}

/// Moves the finite values to the front. The `weights` may be empty.
fn keep_finite<'a>(values: &'a mut [f64], weights: &[f64]) -> (Tally, &'a mut [f64]) {
    let (mut kept, mut tally) = (0, Tally::default());
    for at in 0..values.len() {
        let (value, is_shown) = (values[at], weights.get(at).is_none_or(|&weight| weight > 0.0));
        values[kept] = value;
        kept += usize::from(is_shown & value.is_finite());
        tally.numbers += usize::from(is_shown & !value.is_nan());
        tally.nans += usize::from(is_shown & value.is_nan());
    }
    (tally, &mut values[..kept])
}

/// The Qn of `count` samples. Those that are not in `finite` are infinitely far from all others.
fn qn(finite: &mut [f64], count: usize, drawn: &mut Vec<f64>, runner: Runner<'_>) -> Result<f64> {
    let rank = pairs_among(count / 2 + 1);
    if rank == 0 {
        return Ok(0.0);
    }
    if rank > pairs_among(finite.len()) {
        return Ok(f64::INFINITY);
    }
    sort_by(finite, f64::total_cmp, runner)?;
    Ok(GAUSSIAN_FACTOR * Distances { sorted: finite, runner }.select(rank, drawn)?)
}

fn pairs_among(samples: usize) -> u64 {
    (samples as u128 * samples.saturating_sub(1) as u128 / 2) as u64
}

/// `sorted[column] − sorted[row]`, for each column past the row.
struct Distances<'a> {
    sorted: &'a [f64],
    runner: Runner<'a>,
}

impl Distances<'_> {
    /// The distance of this `rank`, which counts from 1.
    fn select(&self, rank: u64, drawn: &mut Vec<f64>) -> Result<f64> {
        let len = self.sorted.len();
        // The answer is above the first bound and at most the second. So many are at most each.
        let (mut bounds, mut counts) = ([-1.0, f64::INFINITY], [0, pairs_among(len)]);
        loop {
            let (in_play, place) = (counts[1] - counts[0], rank - counts[0] - 1);
            if in_play <= len as u64 + 512 {
                self.draw(bounds, in_play, in_play, drawn)?;
                return Ok(*drawn.select_nth_unstable_by(place as usize, f64::total_cmp).1);
            }
            self.draw(bounds, in_play, len as u64 / 4 + 64, drawn)?;
            let size = drawn.len() as f64;
            for side in [-1.0, 1.0] {
                // The rank's place among those drawn has a standard deviation of at most √size/2.
                let at = place as f64 / in_play as f64 * size + side * 1.25 * size.sqrt();
                let at = (at as usize).min(drawn.len() - 1);
                let pivot = *drawn.select_nth_unstable_by(at, f64::total_cmp).1;
                let [below, through] = self.count_up_to([pivot.next_down(), pivot])?;
                if rank > through {
                    (bounds[0], counts[0]) = (pivot, through);
                } else if rank <= below {
                    (bounds[1], counts[1]) = (pivot.next_down(), below);
                    break;
                } else {
                    return Ok(pivot);
                }
            }
        }
    }

    fn count_up_to(&self, bounds: [f64; 2]) -> Result<[u64; 2]> {
        let mut counts = [0; 2];
        self.sweep(bounds, |row, columns| {
            counts[0] += (columns.start - row - 1) as u64;
            counts[1] += (columns.end - row - 1) as u64;
        })?;
        Ok(counts)
    }

    /// Cuts the `total` distances between `bounds` into about `size` strata, and draws one of each.
    fn draw(&self, bounds: [f64; 2], total: u64, size: u64, drawn: &mut Vec<f64>) -> Result<()> {
        let width = total.div_ceil(size);
        let place =
            |stratum: usize| stratum as u64 * width + (jitter(stratum) * width as f64) as u64;
        drawn.clear();
        drawn.try_reserve(size as usize)?;
        let (mut passed, mut next) = (0, place(0));
        self.sweep(bounds, |row, columns| {
            while next < passed + columns.len() as u64 {
                let far = self.sorted[columns.start + (next - passed) as usize];
                drawn.push(far - self.sorted[row]);
                next = if width == 1 { next + 1 } else { place(drawn.len()) };
            }
            passed += columns.len() as u64;
        })
    }

    /// Visits each row, with the columns whose distance is above one bound and at most the other.
    fn sweep(&self, bounds: [f64; 2], mut visit: impl FnMut(usize, Range<usize>)) -> Result<()> {
        let (mut start, mut end) = (0, 0);
        for (row, &origin) in self.sorted.iter().enumerate() {
            self.runner.check_stop_at(row + 1)?;
            start = self.first_beyond(start.max(row + 1), origin, bounds[0]);
            end = self.first_beyond(end.max(row + 1), origin, bounds[1]);
            visit(row, start..end);
        }
        Ok(())
    }

    /// The first column from `at` on that is more than `bound` above `origin`.
    #[inline(always)]
    fn first_beyond(&self, mut at: usize, origin: f64, bound: f64) -> usize {
        let within = |values: &[f64]| values.iter().filter(|&&x| x - origin <= bound).count();
        // A row moves the column by one on average. Counting four spares a branch on each.
        while let Some(next) = self.sorted[at..].first_chunk::<4>() {
            match within(next) {
                4 => at += 4,
                fewer => return at + fewer,
            }
        }
        at + within(&self.sorted[at..])
    }
}

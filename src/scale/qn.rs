//! Rousseeuw and Croux's Qn (1993): about the lower quartile of the distances between samples.
//!
//! The distances between sorted samples form a matrix with sorted rows and columns, so one scan
//! counts those below a pivot. As in Monahan's algorithm (1984) the pivots are drawn from the
//! distances still in play, here two at a time to bracket the rank.

use std::ops::Range;

use super::neighbors::{log_bandwidth, neighborhoods, steadied};
use crate::Result;
use crate::error::try_filled;
use crate::pass::{Runner, jitter, pieces};
use crate::simd::Scalar;

/// 1/(√2·Φ⁻¹(5/8)).
pub(super) const GAUSSIAN_FACTOR: f64 = 2.219144465985076;
const ROWS_IN_TASK: usize = 1 << 16;

pub(super) fn small_sample_factor(count: usize) -> f64 {
    const FROM_TWO: [f64; 11] = [
        0.399356, 0.99365, 0.51321, 0.84401, 0.6122, 0.85877, 0.66993, 0.87344, 0.72014, 0.88906,
        0.75743,
    ];
    let bias = if count % 2 == 1 {
        [1.60188, -2.1284, -5.172, 0.0]
    } else {
        [3.67561, 1.9654, 6.987, -77.0]
    };
    let excess = bias.iter().rev().fold(0.0, |higher, term| (higher + term) / count as f64);
    FROM_TWO.get(count - 2).copied().unwrap_or((1.0 + excess).recip())
}

/// Of `count` samples, whose finite ones are `sorted`.
pub(super) fn quartile_of_distances(
    sorted: &[f64],
    count: usize,
    runner: Runner<'_>,
) -> Result<f64> {
    match pairs_among(count / 2 + 1) {
        rank if rank > pairs_among(sorted.len()) => Ok(f64::INFINITY),
        rank => Distances { sorted, runner }.select(rank, &mut Vec::new()),
    }
}

/// A sample pulls by how many others are within the `distance` that was found.
pub(super) fn influences(sorted: &[f64], count: usize, distance: f64) -> Result<Vec<f64>> {
    /// For Gaussian data, the density of the logarithm of a distance at its lower quartile.
    const GAUSSIAN: f64 = 0.2417;
    let (width, total) = (log_bandwidth(count), count as f64);
    let share_within = |reach: f64| {
        let pairs: usize = neighborhoods(sorted, reach).map(|near| near.len() - 1).sum();
        pairs as f64 / (total * (total - 1.0))
    };
    let rise = share_within(distance * width.exp()) - share_within(distance / width.exp());
    let density = steadied(Scalar(rise / (2.0 * width)), GAUSSIAN, Scalar(total)).0;
    let (reach, mut influences) = (distance * (1.0 + 1e-12), try_filled(0.0, sorted.len())?);
    let mean = share_within(reach);
    for (influence, near) in influences.iter_mut().zip(neighborhoods(sorted, reach)) {
        *influence = 2.0 * (mean - (near.len() - 1) as f64 / (total - 1.0)) / density;
    }
    Ok(influences)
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
        let mut last_in_play = u64::MAX;
        loop {
            let (in_play, place) = (counts[1] - counts[0], rank - counts[0] - 1);
            if in_play <= len as u64 + 512 {
                self.draw(bounds, in_play, in_play, drawn)?;
                return Ok(*drawn.select_nth_unstable_by(place as usize, f64::total_cmp).1);
            }
            self.draw(bounds, in_play, len as u64 / 8 + 64, drawn)?;
            // The rank's place among those drawn has a standard deviation of at most √size/2. Tied
            // distances can keep two pivots from ruling any out, and one alone always does.
            let size = drawn.len() as f64;
            let margin = if in_play > last_in_play / 2 { 0.0 } else { 1.25 * size.sqrt() };
            let [low, high] = [-margin, margin].map(|offset| {
                let at = (place as f64 / in_play as f64 * size + offset).min(size - 1.0);
                *drawn.select_nth_unstable_by(at as usize, f64::total_cmp).1
            });
            let pivots = [low.next_down(), high];
            let [below, through] = self.count_up_to(pivots)?;
            if rank <= below {
                (bounds[1], counts[1]) = (pivots[0], below);
            } else if rank > through {
                (bounds[0], counts[0]) = (high, through);
            } else if low < high {
                (bounds, counts) = (pivots, [below, through]);
            } else {
                return Ok(high);
            }
            last_in_play = in_play;
        }
    }

    fn count_up_to(&self, bounds: [f64; 2]) -> Result<[u64; 2]> {
        let count = |rows| {
            let mut counts = [0; 2];
            self.for_each_row(rows, bounds, |row, columns| {
                counts[0] += (columns.start - row - 1) as u64;
                counts[1] += (columns.end - row - 1) as u64;
            })?;
            Ok(counts)
        };
        let (tasks, mut totals) = (pieces(0..self.sorted.len(), ROWS_IN_TASK), [0; 2]);
        self.runner.run(tasks, count, |[a, b]| totals = [totals[0] + a, totals[1] + b])?;
        Ok(totals)
    }

    /// Cuts the `total` distances between `bounds` into about `size` strata, and draws one of each.
    fn draw(&self, bounds: [f64; 2], total: u64, size: u64, drawn: &mut Vec<f64>) -> Result<()> {
        let width = total.div_ceil(size);
        let place =
            |stratum: usize| stratum as u64 * width + (jitter(stratum) * width as f64) as u64;
        drawn.clear();
        drawn.try_reserve(size as usize)?;
        let (mut passed, mut next) = (0, place(0));
        self.for_each_row(0..self.sorted.len(), bounds, |row, columns| {
            while next < passed + columns.len() as u64 {
                let far = self.sorted[columns.start + (next - passed) as usize];
                drawn.push(far - self.sorted[row]);
                next = if width == 1 { next + 1 } else { place(drawn.len()) };
            }
            passed += columns.len() as u64;
        })
    }

    /// Visits each row, with the columns whose distance is above one bound and at most the other.
    fn for_each_row(
        &self,
        rows: Range<usize>,
        bounds: [f64; 2],
        mut visit: impl FnMut(usize, Range<usize>),
    ) -> Result<()> {
        let first = self.sorted[rows.start];
        let [mut start, mut end] =
            bounds.map(|bound| self.sorted.partition_point(|x| x - first <= bound));
        for (row, &origin) in rows.clone().zip(&self.sorted[rows]) {
            self.runner.check_stop_at(row + 1)?;
            start = self.first_beyond(start.max(row + 1), origin, bounds[0]);
            end = self.first_beyond(end.max(row + 1), origin, bounds[1]);
            visit(row, start..end);
        }
        Ok(())
    }

    /// The first column from `at` on that is more than `bound` above `origin`.
    #[cfg_attr(not(debug_assertions), inline(always))]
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

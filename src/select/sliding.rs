//! Order statistics of a moving window, after Suomela ("Median filtering is equivalent to sorting",
//! 2014).
//!
//! All the samples that will pass through the window are sorted once. The window is then a set of
//! their ranks, and each statistic is a cursor that moves a step or two as a sample comes or goes.

use std::ops::Range;

use super::rank::{QuantileInterval, Rank, Side, Tie};
use crate::Result;
use crate::error::try_filled;
use crate::pass::{Runner, sort_by};

/// What a cursor follows.
#[derive(Clone, Copy)]
enum Mark {
    Median,
    Quantile,
    /// The two ends of the half that is nearest the median.
    RunStart,
    RunEnd,
    Least,
    Greatest,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    rank: usize,
    /// How many lower ranks the window has.
    below: usize,
}

pub(crate) struct SlidingOrder {
    sorted: Vec<f64>,
    /// The place of each sample in `sorted`.
    ranks: Vec<usize>,
    /// A bit for each rank that the window has.
    present: Vec<u64>,
    len: usize,
    cursors: [Cursor; Mark::Greatest as usize + 1],
    run_start: usize,
}

impl SlidingOrder {
    /// An empty window over `samples`, which have no NaN.
    pub(crate) fn new(samples: &[f64], runner: Runner<'_>) -> Result<Self> {
        // Integers in the order of the floats compare faster than those do.
        let ordinal = |x: f64| x.to_bits() ^ ((x.to_bits() as i64 >> 63) as u64 | 1 << 63);
        let mut pairs = Vec::new();
        pairs.try_reserve_exact(samples.len())?;
        pairs.extend(samples.iter().map(|&x| ordinal(x)).zip(0usize..));
        sort_by(&mut pairs, |a, b| a.0.cmp(&b.0), runner)?;
        let (mut sorted, mut ranks) = (try_filled(0.0, pairs.len())?, try_filled(0, pairs.len())?);
        for (rank, (_, index)) in pairs.into_iter().enumerate() {
            (sorted[rank], ranks[index]) = (samples[index], rank);
        }
        let present = try_filled(0, samples.len() / 64 + 1)?;
        Ok(Self { sorted, ranks, present, len: 0, cursors: Default::default(), run_start: 0 })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// All samples, in the window or not.
    pub(crate) fn sorted(&self) -> &[f64] {
        &self.sorted
    }

    /// A bit for each rank that the window has.
    pub(crate) fn present(&self) -> &[u64] {
        &self.present
    }

    /// The window's ranks in this `range`, in order.
    #[inline(always)]
    pub(crate) fn ranks_within(&self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            while !range.is_empty() {
                let bits = self.present[range.start / 64] >> (range.start % 64);
                if bits != 0 {
                    range.start += bits.trailing_zeros() as usize;
                    return range.next();
                }
                range.start = (range.start | 63) + 1;
            }
            None
        })
    }

    /// The sample of this rank, if the window has it.
    pub(crate) fn get(&self, rank: usize) -> Option<f64> {
        (self.present[rank / 64] >> (rank % 64) & 1 == 1).then(|| self.sorted[rank])
    }

    /// Takes in a sample that the window lacks, or lets one go. Returns its rank.
    pub(crate) fn set(&mut self, index: usize, is_present: bool) -> usize {
        let (rank, change) = (self.ranks[index], if is_present { 1 } else { -1 });
        self.present[rank / 64] ^= 1 << (rank % 64);
        self.len = self.len.wrapping_add_signed(change);
        for cursor in &mut self.cursors {
            cursor.below =
                cursor.below.wrapping_add_signed(change * isize::from(rank < cursor.rank));
        }
        rank
    }

    /// The least rank in the window from `rank` on.
    fn next(&self, mut rank: usize) -> usize {
        loop {
            match self.present[rank / 64] >> (rank % 64) {
                0 => rank = (rank | 63) + 1,
                bits => return rank + bits.trailing_zeros() as usize,
            }
        }
    }

    /// The greatest rank in the window up to `rank`.
    fn previous(&self, mut rank: usize) -> usize {
        loop {
            match self.present[rank / 64] << (63 - rank % 64) {
                0 => rank = (rank & !63) - 1,
                bits => return rank - bits.leading_zeros() as usize,
            }
        }
    }

    /// The window's `k`-th sample in order, which `mark` moves to.
    fn nth(&mut self, mark: Mark, k: usize) -> f64 {
        let Cursor { mut rank, below } = self.cursors[mark as usize];
        if below > k {
            (k..below).for_each(|_| rank = self.previous(rank - 1));
        } else {
            rank = self.next(rank);
            (below..k).for_each(|_| rank = self.next(rank + 1));
        }
        self.cursors[mark as usize] = Cursor { rank, below: k };
        self.sorted[rank]
    }

    pub(crate) fn range(&mut self) -> f64 {
        self.nth(Mark::Greatest, self.len - 1) - self.nth(Mark::Least, 0)
    }

    pub(crate) fn quantile(&mut self, q: f64) -> QuantileInterval {
        let (len, last) = (self.len as f64, self.len - 1);
        let (mark, lower, upper) = if q == 0.5 {
            (Mark::Median, last / 2, self.len / 2)
        } else {
            let at = ((len * q) as usize).min(last);
            match Rank::new(len.into(), q, Tie::Any)
                .side((at as f64).into(), (at as f64 + 1.0).into())
            {
                Side::JustBelow => (Mark::Quantile, at.saturating_sub(1), at),
                Side::JustAbove => (Mark::Quantile, at, last.min(at + 1)),
                _ => (Mark::Quantile, at, at),
            }
        };
        QuantileInterval { lower: self.nth(mark, lower), upper: self.nth(mark, upper) }
    }

    /// The median distance from the finite `median`.
    pub(crate) fn deviation(&mut self, median: f64) -> f64 {
        // The k + 1 samples nearest the median are a run. It moves toward the nearer of its neighbors.
        let (k, len) = ((self.len - 1) / 2, self.len);
        let mut start = self.run_start.min(len - 1 - k);
        loop {
            let before = if start > 0 {
                median - self.nth(Mark::RunStart, start - 1)
            } else {
                f64::INFINITY
            };
            let first = median - self.nth(Mark::RunStart, start);
            let last = self.nth(Mark::RunEnd, start + k) - median;
            let after = if start + k + 1 < len {
                self.nth(Mark::RunEnd, start + k + 1) - median
            } else {
                f64::INFINITY
            };
            if after < first {
                start += 1;
            } else if before < last {
                start -= 1;
            } else {
                self.run_start = start;
                let distance = first.max(last);
                return if len % 2 == 1 { distance } else { distance.midpoint(before.min(after)) };
            }
        }
    }
}

//! Samples in ascending order, however they are stored.

use std::cmp::Ordering;
use std::ops::Range;

use super::rank::{QuantileInterval, Rank, Side, Tie};

pub(crate) trait Sorted {
    fn len(&self) -> usize;

    fn value(&self, index: usize) -> f64;

    /// The run of equal samples that this one is in.
    #[inline]
    fn run(&self, index: usize) -> Range<usize> {
        self.run_near(index, index..index + 1)
    }

    /// As [`Self::run`], given a `guess`.
    #[inline]
    fn run_near(&self, index: usize, guess: Range<usize>) -> Range<usize> {
        let value = self.value(index);
        gallop(0..index, guess.start, |at| self.value(at) < value)
            ..gallop(index + 1..self.len(), guess.end, |at| self.value(at) <= value)
    }

    /// The sample at which those from `start` on reach half of the weight, and that at which they
    /// pass it. Either may lie past the end.
    #[inline]
    fn half_from(&self, start: usize) -> [usize; 2] {
        [start + (self.len() - 1) / 2, start + self.len() / 2]
    }

    /// Whether the two samples of [`Self::half_from`] can differ.
    #[inline]
    fn has_even_halves(&self) -> bool {
        self.len().is_multiple_of(2)
    }

    /// The `q`-quantile of samples without weights.
    fn quantile(&self, q: f64) -> QuantileInterval {
        let (len, last) = (self.len() as f64, self.len() - 1);
        if q == 0.5 {
            return QuantileInterval {
                lower: self.value(last / 2),
                upper: self.value(self.len() / 2),
            };
        }
        let at = ((len * q) as usize).min(last);
        let (before, through) = ((at as f64).into(), (at as f64 + 1.0).into());
        let [lower, upper] = match Rank::new(len.into(), q, Tie::Any).side(before, through) {
            Side::JustBelow => [at.saturating_sub(1), at],
            Side::JustAbove => [at, last.min(at + 1)],
            _ => [at, at],
        };
        QuantileInterval { lower: self.value(lower), upper: self.value(upper) }
    }
}

impl Sorted for [f64] {
    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn value(&self, index: usize) -> f64 {
        self[index]
    }
}

/// The order of floats that are not NaN. It sorts faster than [`f64::total_cmp`].
#[inline]
pub(crate) fn ascending(a: &f64, b: &f64) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// The first of `range` for which `holds` is false, if it is true only of those before. It takes
/// time in the logarithm of how far off the `guess` is.
#[inline]
pub(crate) fn gallop(range: Range<usize>, guess: usize, holds: impl Fn(usize) -> bool) -> usize {
    let Range { start: mut low, end: mut high } = range;
    let (mut at, mut step) = (guess.min(high.saturating_sub(1)).max(low), 1);
    while low < high {
        let next = if holds(at) {
            low = at + 1;
            at.saturating_add(step)
        } else {
            high = at;
            at.wrapping_sub(step)
        };
        at = if (low..high).contains(&next) { next } else { low.midpoint(high) };
        step = step.saturating_mul(2);
    }
    low
}

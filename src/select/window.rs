//! The samples of a moving window in order, as a tiered vector (Goodrich and Kloss, 1999).
//!
//! Each block is a ring, so a gap passes through one in a single step. A sample comes or goes in
//! about √n steps, and that of any rank is read in one.

use std::cell::Cell;
use std::ops::Range;

use super::sorted::{Sorted, ascending};
use crate::Result;
use crate::data::hash;
use crate::error::try_filled;
use crate::pass::{Runner, sort_by};

pub(crate) struct SortedWindow {
    slots: Vec<f64>,
    /// Where each block's first sample is in its ring.
    heads: Vec<usize>,
    /// The logarithm of a block's length.
    bits: u32,
    len: usize,
    /// How many samples equal the one before.
    ties: usize,
    /// Where some runs of equal samples last were, by a hash of their value.
    runs: [Cell<[usize; 2]>; 16],
}

impl SortedWindow {
    pub(crate) fn with_capacity(capacity: usize) -> Result<Self> {
        // Moving a sample within a block is several times cheaper than passing a block.
        let bits = capacity.max(1).ilog2() / 2 + 2;
        let blocks = (capacity >> bits) + 1;
        let (slots, heads) = (try_filled(0.0, blocks << bits)?, vec![0; blocks]);
        Ok(Self { slots, heads, bits, len: 0, ties: 0, runs: Default::default() })
    }

    /// Holds these `samples`, which have no NaN, and no others.
    pub(crate) fn reset(&mut self, samples: &[f64], runner: Runner<'_>) -> Result<()> {
        self.heads.fill(0);
        self.len = samples.len();
        self.slots[..self.len].copy_from_slice(samples);
        sort_by(&mut self.slots[..self.len], ascending, runner)?;
        self.ties = self.slots[..self.len].windows(2).filter(|pair| pair[0] == pair[1]).count();
        Ok(())
    }

    pub(crate) fn has_ties(&self) -> bool {
        self.ties > 0
    }

    /// Whether there is a sample at this `index`, and it is `value`.
    #[inline]
    fn has_at(&self, index: usize, value: Option<f64>) -> bool {
        index < self.len && value == Some(self.value(index))
    }

    /// Lets the first sample go, and takes the second in. NaN stands for none.
    #[inline]
    pub(crate) fn replace(&mut self, samples: [f64; 2]) {
        let [leaving, entering] = samples.map(|x| Some(x).filter(|x| !x.is_nan()));
        let [from, to] = self.counts_below([leaving, entering].map(|x| x.unwrap_or(0.0)));
        let from = if leaving.is_some() { from } else { self.len };
        self.ties -= usize::from(self.has_at(from + 1, leaving));
        self.len = self.len + usize::from(entering.is_some()) - usize::from(leaving.is_some());
        let to = if entering.is_some() { to - usize::from(to > from) } else { self.len };
        self.move_gap(from, to);
        let slot = self.slot(to);
        self.slots[slot] = entering.unwrap_or(0.0);
        self.ties += usize::from(self.has_at(to + 1, entering));
    }

    /// The binary searches take turns, so that none waits for its own last step.
    #[inline]
    fn counts_below<const N: usize>(&self, values: [f64; N]) -> [usize; N] {
        let (mut counts, mut len) = ([0; N], self.len);
        while len > 0 {
            let step = len.div_ceil(2);
            for (count, value) in counts.iter_mut().zip(values) {
                let is_below = self.value(*count + step - 1) < value;
                *count = std::hint::select_unpredictable(is_below, *count + step, *count);
            }
            len -= step;
        }
        counts
    }

    #[inline]
    fn slot(&self, index: usize) -> usize {
        let mask = (1 << self.bits) - 1;
        index & !mask | (index + self.heads[index >> self.bits]) & mask
    }

    #[inline]
    fn move_gap(&mut self, mut gap: usize, to: usize) {
        let (mask, is_up) = ((1 << self.bits) - 1, gap < to);
        while gap >> self.bits != to >> self.bits {
            let edge = if is_up { gap | mask } else { gap & !mask };
            if gap.abs_diff(edge) == mask {
                let head = &mut self.heads[gap >> self.bits];
                *head = (*head + if is_up { 1 } else { mask }) & mask;
            } else {
                self.move_gap_in_block(gap, edge);
            }
            gap = if is_up { edge + 1 } else { edge - 1 };
            let (source, target) = (self.slot(gap), self.slot(edge));
            self.slots[target] = self.slots[source];
        }
        self.move_gap_in_block(gap, to);
    }

    fn move_gap_in_block(&mut self, gap: usize, to: usize) {
        let mask = (1 << self.bits) - 1;
        let (from, target) = (self.slot(gap) & mask, self.slot(to) & mask);
        let ring = &mut self.slots[gap & !mask..][..=mask];
        if (gap < to) == (from < target) {
            return slide(ring, from, target);
        }
        let [exit, entry] = if gap < to { [mask, 0] } else { [0, mask] };
        slide(ring, from, exit);
        ring[exit] = ring[entry];
        slide(ring, entry, target);
    }
}

#[inline]
fn slide(slots: &mut [f64], gap: usize, to: usize) {
    match gap < to {
        true => slots.copy_within(gap + 1..to + 1, gap),
        false => slots.copy_within(to..gap, to + 1),
    }
}

impl Sorted for SortedWindow {
    #[inline]
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn value(&self, index: usize) -> f64 {
        self.slots[self.slot(index)]
    }

    #[inline]
    fn run(&self, index: usize) -> Range<usize> {
        let last = &self.runs[hash(self.value(index), 4)];
        let [start, end] = last.get();
        let is_near = start <= index + 1 && index <= end;
        let run = self.run_near(index, if is_near { start..end } else { index..index + 1 });
        last.set([run.start, run.end]);
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::jitter;

    #[test]
    fn it_holds_what_a_sort_gives_as_it_grows_and_shrinks() -> Result<()> {
        let samples: Vec<_> = (0..3000).map(|seed| (jitter(seed) * 200.0).round()).collect();
        let (mut window, mut held) = (SortedWindow::with_capacity(700)?, 0..0);
        for step in 0..3600 {
            let leaving = (step >= 600 && !held.is_empty()).then(|| samples[held.start]);
            let entering = samples.get(held.end).copied();
            window.replace([leaving, entering].map(|x| x.unwrap_or(f64::NAN)));
            held.start += usize::from(leaving.is_some());
            held.end += usize::from(entering.is_some());
            if step % 50 == 0 {
                let mut expected = samples[held.clone()].to_vec();
                expected.sort_by(f64::total_cmp);
                assert_eq!(
                    window.ties,
                    expected.windows(2).filter(|pair| pair[0] == pair[1]).count()
                );
                assert!((0..window.len()).map(|index| window.value(index)).eq(expected));
            }
        }
        Ok(())
    }
}

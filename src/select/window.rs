//! The samples of a moving window in order, as a tiered vector (Goodrich and Kloss, 1999).
//!
//! Each block is a ring, so a gap passes through one in a single step. A sample comes or goes in
//! about √n steps, and that of any rank is read in one.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::sorted::{Sorted, ascending};
use crate::Result;
use crate::data::hash;
use crate::error::try_filled;
use crate::pass::{Runner, sort_by};

pub(crate) struct SortedWindow {
    /// NaN past the last sample.
    slots: Vec<f64>,
    /// Where each block's first sample is in its ring.
    heads: Vec<usize>,
    /// The logarithm of a block's length.
    bits: u32,
    len: usize,
    /// How many samples equal the one before.
    ties: usize,
    /// Where some runs of equal samples last were, by a hash of their value, and at which change.
    runs: [Cell<[usize; 3]>; 32],
    changes: usize,
}

impl SortedWindow {
    pub(crate) fn with_capacity(capacity: usize) -> Result<Self> {
        // Moving a sample within a block is several times cheaper than passing a block.
        let bits = (capacity.max(1).ilog2() / 2 + 1).max(5);
        let blocks = (capacity >> bits) + 1;
        let (slots, heads) = (try_filled(f64::NAN, blocks << bits)?, vec![0; blocks]);
        Ok(Self { slots, heads, bits, len: 0, ties: 0, runs: Default::default(), changes: 1 })
    }

    /// Holds these `samples`, which have no NaN, and no others.
    pub(crate) fn reset(&mut self, samples: &[f64], runner: Runner<'_>) -> Result<()> {
        self.heads.fill(0);
        (self.len, self.changes) = (samples.len(), self.changes + 1);
        self.slots[self.len..].fill(f64::NAN);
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
    fn has_at(&self, index: usize, value: f64) -> bool {
        index < self.len && value == self.value(index)
    }

    /// Lets one sample go, and takes one in. NaN stands for none.
    #[inline]
    pub(crate) fn replace(&mut self, [leaving, entering]: [f64; 2]) {
        let [from, to] = self.counts_below([leaving, entering]);
        let from = if leaving.is_nan() { self.len } else { from };
        self.ties -= usize::from(self.has_at(from + 1, leaving));
        self.len = self.len + usize::from(leaving.is_nan()) - usize::from(entering.is_nan());
        let to = if entering.is_nan() { self.len } else { to - usize::from(to > from) };
        self.move_gap(from, to);
        let slot = self.slot(to);
        (self.slots[slot], self.changes) = (entering, self.changes + 1);
        self.ties += usize::from(self.has_at(to + 1, entering));
    }

    /// The searches for the two blocks take turns, so that neither waits for its own last step.
    /// Within a block, a count needs no order and no branch.
    #[inline]
    fn counts_below(&self, values: [f64; 2]) -> [usize; 2] {
        let (mut blocks, mut len) = ([0; 2], self.heads.len() - 1);
        while len > 0 {
            let step = len.div_ceil(2);
            for (block, value) in blocks.iter_mut().zip(values) {
                let next = *block + step;
                let is_below = self.slots[(next << self.bits) + self.heads[next]] < value;
                *block = select_unpredictable(is_below, next, *block);
            }
            len -= step;
        }
        let starts = blocks.map(|block| block << self.bits);
        let [first, second] = starts.map(|start| &self.slots[start..][..1 << self.bits]);
        first.iter().zip(second).fold(starts, |[below, under], (&x, &y)| {
            [below + usize::from(x < values[0]), under + usize::from(y < values[1])]
        })
    }

    #[inline]
    fn slot(&self, index: usize) -> usize {
        let mask = (1 << self.bits) - 1;
        index & !mask | (index + self.heads[index >> self.bits]) & mask
    }

    #[inline]
    fn move_gap(&mut self, mut gap: usize, to: usize) {
        let (bits, mask) = (self.bits, (1 << self.bits) - 1);
        if gap >> bits != to >> bits {
            let [entry, step] = select_unpredictable(gap < to, [0, 1], [mask, usize::MAX]);
            let (mut block, exit) = (gap >> bits, gap & !mask | (mask - entry));
            self.move_gap_in_block(gap, exit);
            let mut hole = self.slot(exit);
            loop {
                block = block.wrapping_add(step);
                let next = block << bits | (self.heads[block] + entry) & mask;
                self.slots[std::mem::replace(&mut hole, next)] = self.slots[next];
                if block == to >> bits {
                    break;
                }
                self.heads[block] = self.heads[block].wrapping_add(step) & mask;
            }
            gap = block << bits | entry;
        }
        self.move_gap_in_block(gap, to);
    }

    #[inline]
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
    let [source, target] = select_unpredictable(gap < to, [gap + 1, gap], [to, to + 1]);
    slots.copy_within(source..source + gap.abs_diff(to), target);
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
        let last = &self.runs[hash(self.value(index), 5)];
        let [start, end, change] = last.get();
        if change == self.changes && (start..end).contains(&index) {
            return start..end;
        }
        let is_near = start <= index + 1 && index <= end;
        let run = self.run_near(index, if is_near { start..end } else { index..index + 1 });
        last.set([run.start, run.end, self.changes]);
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

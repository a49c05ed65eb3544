//! Numbers the groups of labels that can only be compared.
//!
//! A tree of the labels would take a chain of unpredictable branches for each row, which costs
//! several times more than the centers. So the keys are guessed from a sample, and looked up by
//! binary searches without branches, several at a time.

use std::hint::select_unpredictable;

use crate::Result;
use crate::center::layout::Groups;
use crate::error::{require_shape, try_filled};
use crate::pass::jitter;

/// The sample has one label from each run of so many.
const STRIDE: usize = 32;
/// Searches that run in step, so that each fills the others' wait for memory.
const SEARCHES: usize = 8;
const MISSING: i64 = -1;

/// The distinct labels in order, and each label's index among them.
pub(super) struct NumberedLabels<K> {
    pub(super) keys: Vec<K>,
    codes: Vec<i64>,
}

impl<K: Ord + Clone> NumberedLabels<K> {
    pub(super) fn new(labels: &[K], samples: usize) -> Result<Self> {
        require_shape("labels", &[labels.len()], &[samples])?;
        let runs = labels.chunks(STRIDE).enumerate();
        let mut keys =
            distinct(runs.map(|(at, run)| &run[(jitter(at) * run.len() as f64) as usize]))?;
        let mut codes = try_filled(0, labels.len())?;
        look_up(&keys, labels, &mut codes);
        if codes.contains(&MISSING) {
            let missed = labels.iter().zip(&codes).filter(|(_, code)| **code == MISSING);
            keys = distinct(missed.map(|(label, _)| label).chain(&keys))?;
            look_up(&keys, labels, &mut codes);
        }
        Ok(Self { keys, codes })
    }

    pub(super) fn groups(&self) -> Groups<'_> {
        Groups { labels: &self.codes, first: 0, count: self.keys.len() }
    }
}

fn distinct<'a, K: Ord + Clone + 'a>(labels: impl Iterator<Item = &'a K>) -> Result<Vec<K>> {
    let (mut sorted, mut keys) = (Vec::new(), Vec::new());
    for label in labels {
        sorted.try_reserve(1)?;
        sorted.push(label);
    }
    sorted.sort_unstable();
    sorted.dedup();
    keys.try_reserve_exact(sorted.len())?;
    keys.extend(sorted.into_iter().cloned());
    Ok(keys)
}

/// Writes each label's index in the sorted `keys`, or [`MISSING`].
fn look_up<K: Ord>(keys: &[K], labels: &[K], codes: &mut [i64]) {
    for (labels, codes) in labels.chunks(SEARCHES).zip(codes.chunks_mut(SEARCHES)) {
        let labels: [_; SEARCHES] = std::array::from_fn(|at| &labels[at.min(labels.len() - 1)]);
        let (mut starts, mut len) = ([0; SEARCHES], keys.len());
        while len > 1 {
            let half = len / 2;
            for (start, label) in starts.iter_mut().zip(labels) {
                *start = select_unpredictable(keys[*start + half] <= *label, *start + half, *start);
            }
            len -= half;
        }
        for ((code, start), label) in codes.iter_mut().zip(starts).zip(labels) {
            *code = if keys[start] == *label { start as i64 } else { MISSING };
        }
    }
}

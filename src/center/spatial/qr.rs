//! The triangular factor of a few long vectors: their coordinates in an orthonormal basis of their
//! span. Unlike their Gram matrix, it does not square the ratio of their spreads.
//!
//! A factor of n vectors is n × n, with each vector's coordinates contiguous.

use std::ops::Range;

use super::block::{Block, Lines};
use crate::Result;
use crate::pass::{Runner, pieces};
use crate::simd::slices::{add_multiple, dot};

/// About the values in a panel, which fits in the second-level cache.
const PANEL: usize = 24 << 10;
/// The panels in one parallel task.
const TASK: usize = 16;
/// A smaller square may have lost digits to underflow.
const LEAST_SQUARE: f64 = 1e-280;

/// The factor of `count` vectors of length `len`, by TSQR (Demmel et al., 2012): the factors of
/// panels, laid end to end, have the factor of the whole. `read` fills a block whose `lines` are a
/// part of each vector.
pub(super) fn factor_in_panels(
    runner: Runner<'_>,
    lines: Lines,
    (count, len): (usize, usize),
    read: impl Fn(&mut Block, Range<usize>) + Sync,
) -> Result<Vec<f64>> {
    // An odd multiple of 16 keeps the lines out of each other's cache sets.
    let step = 16 * ((PANEL / count).max(4 * count).min(len).div_ceil(16) | 1);
    let factor_task = |task| {
        let mut block = Block::new(lines);
        let panels = pieces(task, step).map(|part| {
            read(&mut block, part);
            factor(runner, &mut block.values, count)
        });
        merge(runner, panels.collect::<Result<_>>()?, count)
    };
    let mut factors = Vec::new();
    runner.run(pieces(0..len, TASK * step), factor_task, |factor| factors.push(factor))?;
    merge(runner, factors, count)
}

fn merge(runner: Runner<'_>, mut factors: Vec<Vec<f64>>, count: usize) -> Result<Vec<f64>> {
    // Merging a few at a time keeps the work in cache.
    while factors.len() > 1 {
        let merged = factors.chunks(TASK).map(|factors| {
            let mut stack = Vec::with_capacity(factors.len() * count * count);
            for vector in pieces(0..count * count, count) {
                factors.iter().for_each(|factor| stack.extend(&factor[vector.clone()]));
            }
            factor(runner, &mut stack, count)
        });
        factors = merged.collect::<Result<_>>()?;
    }
    Ok(factors.swap_remove(0))
}

/// The factor of `count` vectors, which it destroys, by modified Gram–Schmidt. Its basis may lose
/// orthogonality, but the factor is as accurate as Householder's (Björck and Paige, 1992).
///
/// The basis is not normalized, so a repeated vector has a share of exactly 1 in its first copy,
/// and gets the very same coordinates.
pub(super) fn factor(runner: Runner<'_>, vectors: &mut [f64], count: usize) -> Result<Vec<f64>> {
    let len = vectors.len() / count;
    let (mut factor, mut squares) = (vec![0.0; count * count], Vec::<f64>::new());
    for (index, coordinates) in factor.chunks_exact_mut(count).enumerate() {
        runner.check_stop()?;
        let (basis, rest) = vectors.split_at_mut(index * len);
        let vector = &mut rest[..len];
        let earlier = basis.chunks_exact(len).zip(&squares);
        for ((earlier, &square), slot) in earlier.zip(&mut *coordinates) {
            if square >= LEAST_SQUARE {
                let share = dot(earlier, vector) / square;
                add_multiple(vector, -share, earlier);
                *slot = share * square.sqrt();
            }
        }
        let square = dot(vector, vector);
        coordinates[index] = if square >= LEAST_SQUARE { square.sqrt() } else { 0.0 };
        squares.push(square);
    }
    Ok(factor)
}

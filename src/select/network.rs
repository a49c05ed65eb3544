//! Sorts many short lanes at once, one in each vector element, by a network.

use once_cell::race::OnceBox;

use crate::simd::{Mask, Vector};

/// The longest lane that a network sorts. Beyond it, selecting lane by lane is as fast.
pub(crate) const MAX_DEPTH: usize = 448;

/// The pairs that Batcher's merge exchange (1968) compares, to sort `len` rows.
fn network(len: usize) -> &'static [[u8; 2]] {
    static NETWORKS: [OnceBox<Vec<[u8; 2]>>; MAX_DEPTH / BLOCK_ROWS + 1] =
        [const { OnceBox::new() }; _];
    NETWORKS[len].get_or_init(|| {
        let mut pairs = Vec::new();
        let top = len.next_power_of_two() / 2;
        for bit in std::iter::successors(Some(top), |bit| Some(bit / 2)).take_while(|&bit| bit > 0)
        {
            let (mut span, mut side, mut distance) = (top, 0, bit);
            while distance > 0 {
                let rows = (0..len.saturating_sub(distance)).filter(|row| row & bit == side);
                pairs.extend(rows.map(|row| [row as u8, (row + distance) as u8]));
                (span, side, distance) = (span / 2, bit, span.saturating_sub(bit));
            }
        }
        Box::new(pairs)
    })
}

/// Rows are sorted in blocks of this many, which fit in registers. Comparing rows one pair at a
/// time would spend most of its time on stores.
pub(crate) const BLOCK_ROWS: usize = 4;
const SORT_BLOCK: [(usize, usize); 5] = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)];
const MERGE_BLOCKS: [(usize, usize); 9] =
    [(0, 4), (1, 5), (2, 6), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6)];

/// The keys of some rows, and their weights.
struct Rows<V, const N: usize>([V; N], [V; N]);

impl<V: Vector, const N: usize> Rows<V, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn order<const WEIGHTED: bool>(&mut self, pairs: &[(usize, usize)]) {
        let Self(keys, weights) = self;
        for &(first, second) in pairs {
            let (a, b) = (keys[first], keys[second]);
            (keys[first], keys[second]) = (a.min(b), b.max(a));
            if WEIGHTED {
                let (swap, a, b) = (a.gt(b), weights[first], weights[second]);
                (weights[first], weights[second]) = (swap.select(b, a), swap.select(a, b));
            }
        }
    }
}

/// Sorts each block, and then runs the network on blocks, with a merge in place of a comparison.
/// There are whole blocks of `keys`, and unless `WEIGHTED` the `weights` may be empty.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn sort_rows<V: Vector, const WEIGHTED: bool>(keys: &mut [V], weights: &mut [V]) {
    let (keys, _) = keys.as_chunks_mut::<BLOCK_ROWS>();
    let (weights, _) = weights.as_chunks_mut::<BLOCK_ROWS>();
    for (at, keys) in keys.iter_mut().enumerate() {
        let mut rows = Rows(*keys, if WEIGHTED { weights[at] } else { *keys });
        rows.order::<WEIGHTED>(&SORT_BLOCK);
        *keys = rows.0;
        if WEIGHTED {
            weights[at] = rows.1;
        }
    }
    for &[first, second] in network(keys.len()) {
        let (first, second) = (usize::from(first), usize::from(second));
        let joined = join(keys[first], keys[second]);
        let mut rows =
            Rows(joined, if WEIGHTED { join(weights[first], weights[second]) } else { joined });
        rows.order::<WEIGHTED>(&MERGE_BLOCKS);
        (keys[first], keys[second]) = split(rows.0);
        if WEIGHTED {
            (weights[first], weights[second]) = split(rows.1);
        }
    }
}

/// Sorts each column of eight rows.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn sort_eight<V: Vector>(rows: [V; 8]) -> [V; 8] {
    let (first, second) = split(rows);
    let (mut first, mut second) = (Rows(first, first), Rows(second, second));
    first.order::<false>(&SORT_BLOCK);
    second.order::<false>(&SORT_BLOCK);
    let mut rows = Rows(join(first.0, second.0), rows);
    rows.order::<false>(&MERGE_BLOCKS);
    rows.0
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn join<V>([a, b, c, d]: [V; 4], [e, f, g, h]: [V; 4]) -> [V; 8] {
    [a, b, c, d, e, f, g, h]
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn split<V>([a, b, c, d, e, f, g, h]: [V; 8]) -> ([V; 4], [V; 4]) {
    ([a, b, c, d], [e, f, g, h])
}

//! The median and MAD of many short lanes at once: one lane per vector element, sorted by a network.

use once_cell::race::OnceBox;

use super::rank::TIED_SHARE;
use crate::data::Buffer;
use crate::simd::{Bits, Compensated, Mask, Vector, dispatch};

/// The longest lane that a network sorts. Beyond it, selecting lane by lane is as fast.
pub(crate) const MAX_DEPTH: usize = 128;

/// Short lanes side by side: row i holds sample i of each.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    /// NaN marks a sample that is left out.
    pub(crate) values: &'a [f64],
    /// 0 wherever the value is NaN.
    pub(crate) weights: Option<&'a [f64]>,
    /// The length of a row, a multiple of the vector width.
    pub(crate) width: usize,
    pub(crate) depth: usize,
}

impl Strip<'_> {
    /// Makes `column` the samples of one lane.
    pub(crate) fn copy_lane(self, lane: usize, column: &mut Buffer) {
        column.values.clear();
        column.weights.clear();
        for at in (lane..self.values.len()).step_by(self.width) {
            if !self.values[at].is_nan() {
                column.values.push(self.values[at]);
                column.weights.extend(self.weights.map(|weights| weights[at]));
            }
        }
    }

    /// The weights of the vector that starts at `at`: 1 if there are none, and 0 for a NaN.
    #[inline(always)]
    pub(crate) fn weights_at<V: Vector<Real = f64>>(self, zero: V, at: usize) -> V {
        match self.weights {
            Some(weights) => zero.load(&weights[at..]),
            None => zero.load(&self.values[at..]).is_nan().select(0.0, 1.0),
        }
    }
}

/// One entry for each lane of a strip.
#[derive(Default)]
pub(crate) struct Order {
    pub(crate) count: Vec<f64>,
    pub(crate) median: Vec<f64>,
    /// The median distance from the median. Meaningless unless that is finite.
    pub(crate) deviation: Vec<f64>,
    /// The distance from the least sample to the greatest.
    pub(crate) range: Vec<f64>,
}

pub(crate) fn order_statistics(strip: Strip<'_>, order: &mut Order) {
    for column in [&mut order.count, &mut order.median, &mut order.deviation, &mut order.range] {
        column.resize(strip.width, 0.0);
    }
    match strip.weights {
        Some(_) => dispatch!(f64, zero => order_strip::<_, true>(zero, strip, order)),
        None => dispatch!(f64, zero => order_strip::<_, false>(zero, strip, order)),
    }
}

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
const BLOCK_ROWS: usize = 4;
const SORT_BLOCK: [(usize, usize); 5] = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)];
const MERGE_BLOCKS: [(usize, usize); 9] =
    [(0, 4), (1, 5), (2, 6), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6)];

/// The keys of some rows, and their weights.
struct Rows<V, const N: usize>([V; N], [V; N]);

impl<V: Vector, const N: usize> Rows<V, N> {
    #[inline(always)]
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
#[inline(always)]
fn sort<V: Vector, const WEIGHTED: bool>(pairs: &[[u8; 2]], keys: &mut [V], weights: &mut [V]) {
    let (keys, _) = keys.as_chunks_mut::<BLOCK_ROWS>();
    let (weights, _) = weights.as_chunks_mut::<BLOCK_ROWS>();
    for (keys, weights) in keys.iter_mut().zip(weights.iter_mut()) {
        let mut rows = Rows(*keys, *weights);
        rows.order::<WEIGHTED>(&SORT_BLOCK);
        *keys = rows.0;
        if WEIGHTED {
            *weights = rows.1;
        }
    }
    for &[first, second] in pairs {
        let (first, second) = (usize::from(first), usize::from(second));
        let mut rows = Rows(join(keys[first], keys[second]), join(weights[first], weights[second]));
        rows.order::<WEIGHTED>(&MERGE_BLOCKS);
        (keys[first], keys[second]) = split(rows.0);
        if WEIGHTED {
            (weights[first], weights[second]) = split(rows.1);
        }
    }
}

/// Sorts each column of eight rows.
#[inline(always)]
pub(super) fn sort_eight<V: Vector>(rows: [V; 8]) -> [V; 8] {
    let (first, second) = split(rows);
    let (mut first, mut second) = (Rows(first, first), Rows(second, second));
    first.order::<false>(&SORT_BLOCK);
    second.order::<false>(&SORT_BLOCK);
    let mut rows = Rows(join(first.0, second.0), rows);
    rows.order::<false>(&MERGE_BLOCKS);
    rows.0
}

#[inline(always)]
fn join<V>([a, b, c, d]: [V; 4], [e, f, g, h]: [V; 4]) -> [V; 8] {
    [a, b, c, d, e, f, g, h]
}

#[inline(always)]
fn split<V>([a, b, c, d, e, f, g, h]: [V; 8]) -> ([V; 4], [V; 4]) {
    ([a, b, c, d], [e, f, g, h])
}

#[inline(always)]
fn order_strip<V: Vector<Real = f64>, const WEIGHTED: bool>(
    zero: V,
    strip: Strip<'_>,
    order: &mut Order,
) {
    let Strip { width, depth, .. } = strip;
    let rows = depth.next_multiple_of(BLOCK_ROWS);
    let pairs = network(rows / BLOCK_ROWS);
    let (mut keys, mut weights) = ([zero; MAX_DEPTH], [zero; MAX_DEPTH]);
    let (keys, weights) = (&mut keys[..rows], &mut weights[..rows]);
    for at in (0..width).step_by(V::WIDTH) {
        let (mut count, mut greatest) = (zero, zero.splat(f64::NEG_INFINITY));
        keys[depth..].fill(zero.splat(f64::INFINITY));
        weights[depth..].fill(zero);
        for row in 0..depth {
            let value = zero.load(&strip.values[row * width + at..]);
            let is_absent = value.is_nan();
            // Absent samples sort last.
            keys[row] = is_absent.select(f64::INFINITY, value);
            count = is_absent.select(count, count + 1.0);
            greatest = value.gt(greatest).select(value, greatest);
            if WEIGHTED {
                weights[row] = strip.weights_at(zero, row * width + at);
            }
        }
        sort::<V, WEIGHTED>(pairs, keys, weights);
        (greatest - keys[0]).store(&mut order.range[at..]);

        let (median, deviation) = if WEIGHTED {
            let median = weighted_median(zero, keys, weights);
            for key in keys.iter_mut() {
                *key = (*key - median).abs();
            }
            sort::<V, true>(pairs, keys, weights);
            (median, weighted_median(zero, keys, weights))
        } else {
            median_and_deviation(zero, keys, count)
        };
        count.store(&mut order.count[at..]);
        median.store(&mut order.median[at..]);
        deviation.store(&mut order.deviation[at..]);
    }
}

#[inline(always)]
fn midpoint<V: Vector>(lower: V, upper: V) -> V {
    let sum = lower + upper;
    sum.abs().lt(f64::INFINITY).select(sum * 0.5, lower * 0.5 + upper * 0.5)
}

/// Serves each count that some lane has in turn. Usually there is one.
#[inline(always)]
fn median_and_deviation<V: Vector<Real = f64>>(zero: V, sorted: &[V], count: V) -> (V, V) {
    let (mut median, mut deviation) = (zero, zero);
    let mut pending = count.gt(0.0);
    while pending.any() {
        let len = count.elements()[pending.bits().trailing_zeros() as usize];
        let (chosen, sorted) = (count.eq(len), &sorted[..len as usize]);
        let (lower, upper) = ((sorted.len() - 1) / 2, sorted.len() / 2);
        let middle = midpoint(sorted[lower], sorted[upper]);
        let mut distance = kth_distance(sorted, middle, lower);
        if upper > lower {
            distance = midpoint(distance, kth_distance(sorted, middle, upper));
        }
        (median, deviation) = (chosen.select(middle, median), chosen.select(distance, deviation));
        pending = pending & !chosen;
    }
    (median, deviation)
}

/// The k + 1 values nearest the median are a run, so their reach needs no second sort.
#[inline(always)]
fn kth_distance<V: Vector>(sorted: &[V], median: V, k: usize) -> V {
    let mut least = median.splat(f64::INFINITY);
    for (&first, &last) in sorted.iter().zip(&sorted[k..]) {
        least = least.min((median - first).max(last - median));
    }
    least
}

#[inline(always)]
fn weighted_median<V: Vector>(zero: V, sorted: &[V], weights: &[V]) -> V {
    // The weight above the current row, less the weight up to it.
    let mut balance = Compensated::starting_at(zero);
    for &weight in weights {
        balance.push(weight);
    }
    let (mut lower, mut upper, slack) = (zero, zero, balance.value() * TIED_SHARE);
    for (&key, &weight) in sorted.iter().zip(weights) {
        let (ahead, is_present) = (balance.value(), weight.gt(0.0));
        lower = (is_present & ahead.gt(slack)).select(key, lower);
        upper = (is_present & ahead.ge(-slack)).select(key, upper);
        balance.push(weight * -2.0);
    }
    midpoint(lower, upper)
}

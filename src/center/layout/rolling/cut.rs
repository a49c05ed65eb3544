//! The sums over those of a window's samples that are at most a bound.

use std::f64::consts::PI;

use super::quadrature::{ORDER, quadrature};
use crate::center::solver::PowerSums;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::{Compensated, Mask, Scalar, TANH_GAIN, Vector, dispatch, scaled_tanh};

const POWERS: usize = 16;
/// Room for the nodes, in whole vectors.
const ROOM: usize = 16;
/// Samples count as no further than this from the anchor of a ψ that clips, or they would swamp the
/// rest.
pub(super) const MAX_PLACE: f64 = 4.0;
/// Plain sums take this many changes before they are settled. Tied samples round alike.
const FOLD: usize = 64;
/// The width, in thresholds, on which a quadrature gives tanh to within its rounding.
const MAX_CELL: f64 = 0.6;
/// From so many thresholds on, tanh is ±1 at every node.
const SATURATED: f64 = 24.0;

/// So many Chebyshev nodes, for any gain within a `reach` of an anchor's, as a share of that.
#[derive(Clone, Copy)]
pub(super) struct Nodes {
    count: usize,
    pub(super) reach: f64,
    /// How many times the rounding of a sum their error may be.
    pub(super) error: f64,
}

/// For long windows, for short ones whose scale varies more, and for a root that needs more digits.
pub(super) const FEW: Nodes = Nodes { count: 8, reach: 0.05, error: 24.0 };
pub(super) const WIDE: Nodes = Nodes { count: 12, reach: 0.17, error: 24.0 };
pub(super) const FINE: Nodes = Nodes { count: 12, reach: 0.1, error: 8.0 };

type Powers = PowerSums<Scalar, { POWERS + 1 }>;

/// What the sums are measured from.
pub(super) struct Anchor {
    pub(super) center: f64,
    /// The reciprocal of the threshold.
    pub(super) gain: f64,
    pub(super) clips: bool,
    pub(super) nodes: Nodes,
    /// Each node's gain over the anchor's, and its barycentric weight (Berrut and Trefethen, 2004).
    stretches: [f64; ROOM],
    weights: [f64; ROOM],
}

impl Anchor {
    pub(super) fn new(clips: bool, nodes: Nodes) -> Self {
        let (mut stretches, mut weights) = ([2.0; ROOM], [0.0; ROOM]);
        for node in 0..nodes.count {
            let (sine, cosine) = ((node as f64 + 0.5) * PI / nodes.count as f64).sin_cos();
            stretches[node] = 1.0 + nodes.reach * cosine;
            weights[node] = if node % 2 == 0 { sine } else { -sine };
        }
        Self { center: 0.0, gain: 1.0, clips, nodes, stretches, weights }
    }
}

#[derive(Default)]
pub(super) struct Cut {
    bound: Option<f64>,
    pub(super) count: usize,
    /// How many samples or nodes the powers have taken.
    pub(super) changes: usize,
    /// Σv and Σv², for a ψ that clips. The second needs few digits.
    moments: (Compensated, f64),
    /// Each power of tanh at each node.
    recent: [[f64; ROOM]; POWERS],
    settled: [[f64; ROOM]; POWERS],
}

impl Cut {
    /// Takes note of a sample that has left, and of one that has come. NaN stands for none.
    #[inline]
    pub(super) fn replace(&mut self, anchor: &Anchor, samples: [f64; 2]) {
        let Some(bound) = self.bound else { return };
        let [left, came] = samples.map(|x| usize::from(x <= bound));
        self.count = self.count + came - left;
        if anchor.clips || left + came > 0 {
            // A NaN has no weight here, and must not spoil the sums.
            let offsets = samples.map(|x| (anchor.center - x).max(f64::MIN));
            self.add(anchor, [[offsets[0], -(left as f64)], [offsets[1], came as f64]]);
        }
    }

    /// Returns how many samples are at most the new `bound`.
    #[inline]
    pub(super) fn move_to(&mut self, anchor: &Anchor, order: &SortedWindow, bound: f64) -> usize {
        let count = gallop(0..order.len(), self.count, |at| order.value(at) <= bound);
        let sign = if count > self.count { 1.0 } else { -1.0 };
        let (mut at, end, mut held) = (count.min(self.count), count.max(self.count), None);
        while at < end {
            let (value, far) = (order.value(at), SATURATED / anchor.gain);
            let next = match value - anchor.center {
                // Far samples are all alike, and so are equal ones.
                offset if offset > far => end,
                offset if offset < -far => {
                    gallop(at..end, at, |at| order.value(at) - anchor.center < -far)
                }
                _ if order.has_ties() => order.run(at).end,
                _ => at + 1,
            };
            let is_near = |at: usize| order.value(at) <= value + MAX_CELL / anchor.gain;
            let least = at + 2 * ORDER;
            if !anchor.clips && next < at + 8 && least < end && is_near(least) {
                // Tanh is a polynomial among these samples, so a few nodes can stand in for them.
                let cell = at..gallop(least..end.min(at + 32 * ORDER), least, is_near);
                let offsets: Vec<_> =
                    cell.clone().map(|at| anchor.center - order.value(at)).collect();
                let stand_ins = quadrature(&offsets).map(|[offset, w]| [offset, w * sign]);
                stand_ins.as_chunks().0.iter().for_each(|&pair| self.add(anchor, pair));
                at = cell.end;
                continue;
            }
            let change = [anchor.center - value, sign * (next - at) as f64];
            match held.take() {
                Some(held) => self.add(anchor, [held, change]),
                None => held = Some(change),
            }
            at = next;
        }
        held.into_iter().for_each(|held| self.add(anchor, [held, [0.0; 2]]));
        (self.bound, self.count) = (Some(bound), count);
        count
    }

    /// Counts each of two samples so many times more. Each is given as the anchor less it.
    #[inline]
    fn add(&mut self, anchor: &Anchor, pair: [[f64; 2]; 2]) {
        if anchor.clips {
            for [offset, times] in pair {
                let place = (offset * anchor.gain).clamp(-MAX_PLACE, MAX_PLACE);
                self.moments.0.push(place * times);
                self.moments.1 += place * place * times;
            }
            return;
        }
        dispatch!(f64, zero => self.add_powers(zero, anchor, pair));
        self.changes += 2;
        if self.changes.is_multiple_of(FOLD) {
            let recent = self.recent.as_flattened_mut().iter_mut();
            for (recent, settled) in recent.zip(self.settled.as_flattened_mut()) {
                let sum = Compensated::from(*settled) + Compensated::from(*recent);
                (*settled, *recent) = (*settled + *recent, sum.error());
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_powers<V: Vector<Real = f64>>(&mut self, zero: V, anchor: &Anchor, pair: [[f64; 2]; 2]) {
        for at in (0..anchor.nodes.count.min(ROOM)).step_by(V::WIDTH) {
            let gains = zero.load(&anchor.stretches[at..]) * (anchor.gain * TANH_GAIN);
            let [a, b] = [scaled_tanh(gains * pair[0][0]), scaled_tanh(gains * pair[1][0])];
            let [c, d] = [a * a, b * b];
            let low = [[a, b], [c, d], [c * a, d * b], [c * c, d * d]];
            let mut high = [zero.splat(pair[0][1]), zero.splat(pair[1][1])];
            for rows in self.recent.as_chunks_mut::<4>().0 {
                for (row, [a, b]) in rows.iter_mut().zip(low) {
                    a.mul_add(high[0], b.mul_add(high[1], zero.load(&row[at..])))
                        .store(&mut row[at..]);
                }
                high = [high[0] * low[3][0], high[1] * low[3][1]];
            }
        }
    }

    /// Σ1, Σv and Σv² of the samples from a `lower` cut up to this one, with v from the anchor.
    #[inline]
    pub(super) fn moments_above(&self, lower: &Self) -> [f64; 3] {
        let (count, (sum, squares)) = (self.count as f64 - lower.count as f64, self.moments);
        [count, (sum - lower.moments.0).value(), squares - lower.moments.1]
    }

    /// The power sums at this `threshold`.
    pub(super) fn powers_at(&self, anchor: &Anchor, threshold: f64) -> Powers {
        dispatch!(f64, zero => self.interpolate(anchor, zero + (anchor.gain * threshold).recip()))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn interpolate<V: Vector<Real = f64>>(&self, anchor: &Anchor, stretch: V) -> Powers {
        let (zero, starts) =
            (stretch.splat(0.0), (0..anchor.nodes.count.min(ROOM)).step_by(V::WIDTH));
        let (mut shares, mut total) = ([0.0; ROOM], zero);
        for at in starts.clone() {
            let gap = zero.load(&anchor.stretches[at..]) - stretch;
            let share = zero.load(&anchor.weights[at..]) / gap.eq(0.0).select(1e-100, gap);
            share.store(&mut shares[at..]);
            total = total + share;
        }
        let (mut powers, inverse) = ([Scalar(self.count as f64); POWERS + 1], total.sum().recip());
        for k in 0..POWERS {
            let mut sum = zero;
            for at in starts.clone() {
                let power = zero.load(&self.settled[k][at..]) + zero.load(&self.recent[k][at..]);
                sum = power.mul_add(zero.load(&shares[at..]), sum);
            }
            powers[k + 1] = Scalar(sum.sum() * inverse);
        }
        PowerSums(powers)
    }
}

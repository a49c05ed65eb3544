//! What a window keeps, to give Σψ at any center and scale near an anchor without a pass.
//!
//! For ψ = tanh that is the power sums of the series at a few thresholds, between which they are
//! interpolated. For a ψ that clips it is Σx and Σx² below each threshold. The sums below further
//! cuts give the standard error.

use std::f64::consts::PI;

use super::quadrature::{ORDER as BATCH, quadrature};
use crate::center::solver::{Extra, Goal, Plan, PowerSums, PsiSums, is_in_range, newton_root};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::Scale;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::{Compensated, Mask, Register, Scalar, TANH_GAIN, Vector, dispatch, scaled_tanh};

const POWERS: usize = 17;
/// Chebyshev nodes in 1/threshold, within this share of the anchor's. They give each sum to 4e-14.
const NODES: usize = 8;
const MAX_STRETCH: f64 = 0.06;
/// How far the center may stray from the anchor, in thresholds. The series then leaves out under
/// 1e-13.
const MAX_SHIFT: f64 = 0.15;
/// Samples count as no further than this from the anchor of a ψ that clips, or they would swamp the
/// rest.
const MAX_PLACE: f64 = 4.0;
/// The sums' errors are shares of the threshold, so that must not be too many MADs wide.
const MAX_THRESHOLD: f64 = 6.0;
/// A new anchor costs about as much as this many direct passes.
const LEAST_LIFETIME: usize = 12;
/// Plain sums take this many changes before they move to compensated ones. Tied samples round
/// alike.
const FOLD: usize = 80;
/// The width, in thresholds, on which [`BATCH`] Chebyshev nodes give tanh to 1e-14.
const MAX_CELL: f64 = 0.75;

type Sums = [[f64; NODES]; POWERS];

/// The sums over the window's samples that are at most a `bound`.
#[derive(Clone)]
struct Cut {
    bound: f64,
    count: usize,
    changes: usize,
    recent: Sums,
    settled: Sums,
    exact: [[Compensated; NODES]; POWERS],
}

#[derive(Clone, Copy)]
struct Anchor {
    center: f64,
    /// The reciprocal of the threshold.
    gain: f64,
    clips: bool,
    /// The threshold over each of the nodes.
    stretches: [f64; NODES],
}

pub(super) struct Summary {
    /// In units of s.
    pub(super) threshold: f64,
    anchor: Anchor,
    /// Empty without an anchor. The first two are all samples for tanh, and otherwise the
    /// thresholds.
    cuts: Vec<Cut>,
    /// The windows since the last anchor.
    age: usize,
}

fn node(index: usize) -> f64 {
    (index as f64 + 0.5) * PI / NODES as f64
}

impl Anchor {
    /// Changes that stand in for some samples from `start` on, and how many those are. `None`
    /// unless many below the `bound` lie so close that tanh is a polynomial among them.
    fn stand_ins(
        &self,
        order: &SortedWindow,
        start: usize,
        bound: f64,
    ) -> Option<([[f64; 2]; BATCH], usize)> {
        let (least, high) =
            (start + 2 * BATCH, bound.min(order.value(start) + MAX_CELL / self.gain));
        if self.clips || least >= order.len() || order.value(least) > high {
            return None;
        }
        let end =
            gallop(least..order.len().min(start + 32 * BATCH), least, |at| order.value(at) <= high);
        let offsets: Vec<_> = (start..end).map(|at| self.center - order.value(at)).collect();
        let width = offsets[0] - offsets[end - start - 1];
        (width * self.gain > 1e-9).then(|| (quadrature(&offsets), end - start))
    }

    /// Its own threshold over this one.
    fn stretch(&self, threshold: f64) -> f64 {
        (self.gain * threshold).recip()
    }
}

impl Cut {
    /// Counts each of at most [`BATCH`] samples so many times more. Each is given as the anchor
    /// less it.
    fn add(&mut self, anchor: &Anchor, changes: &[[f64; 2]]) {
        if anchor.clips {
            for &[x, times] in changes {
                let place = (x * anchor.gain).clamp(-MAX_PLACE, MAX_PLACE);
                self.recent[1][0] += place * times;
                self.recent[2][0] += place * place * times;
            }
        } else {
            dispatch!(f64, zero => self.add_powers(zero, anchor, changes));
        }
        self.changes += changes.len();
        if self.changes > FOLD - BATCH {
            self.fold(if anchor.clips { 3 } else { POWERS });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_powers<V: Vector<Real = f64>>(
        &mut self,
        zero: V,
        anchor: &Anchor,
        changes: &[[f64; 2]],
    ) {
        for at in (0..NODES).step_by(V::WIDTH) {
            let gains = zero.load(&anchor.stretches[at..]) * (anchor.gain * TANH_GAIN);
            let mut powers = PowerSums([zero; POWERS]);
            for (sums, power) in self.recent.iter().zip(&mut powers.0) {
                *power = zero.load(&sums[at..]);
            }
            // Two at a time, since each tanh is one long chain of steps.
            for pair in changes.chunks(2) {
                let [first, second] = [pair[0], pair.get(1).copied().unwrap_or([0.0; 2])];
                let tanhs = [scaled_tanh(gains * first[0]), scaled_tanh(gains * second[0])];
                powers.add(tanhs[0], zero.splat(first[1]));
                powers.add(tanhs[1], zero.splat(second[1]));
            }
            for (sums, power) in self.recent.iter_mut().zip(powers.0) {
                power.store(&mut sums[at..]);
            }
        }
    }

    #[inline(never)]
    fn fold(&mut self, powers: usize) {
        self.changes = 0;
        let sums = self.recent[..powers]
            .as_flattened_mut()
            .iter_mut()
            .zip(self.settled.as_flattened_mut());
        for ((recent, settled), exact) in sums.zip(self.exact.as_flattened_mut()) {
            exact.push(std::mem::take(recent));
            *settled = exact.value();
        }
    }

    /// Σ1, Σv and Σv² of the samples from another cut up to this one, with v in thresholds from a
    /// center that lies a `shift` from the anchor.
    fn moments_above(&self, lower: &Self, shift: f64) -> [f64; 3] {
        let sum = |k: usize| {
            (self.exact[k][0] - lower.exact[k][0]).value()
                + (self.recent[k][0] - lower.recent[k][0])
        };
        let count = self.count as f64 - lower.count as f64;
        let lead = sum(1) + shift * count;
        [count, lead, sum(2) + shift * (sum(1) + lead)]
    }
}

impl Summary {
    /// `None` unless the plan's sums can be kept up.
    pub(super) fn new(plan: &Plan<'_>) -> Option<Self> {
        let (threshold, clips) = match plan.form {
            _ if !plan.settings.rule.is_mad() || plan.settings.goal == Goal::Scale => return None,
            Form::Tanh { rate } => (rate.recip(), false),
            Form::Clipped { threshold } => (threshold, true),
            _ => return None,
        };
        let stretches = std::array::from_fn(|index| 1.0 + MAX_STRETCH * node(index).cos());
        Some(Self {
            threshold,
            anchor: Anchor { center: 0.0, gain: 1.0, clips, stretches },
            cuts: Vec::new(),
            age: LEAST_LIFETIME,
        })
    }

    pub(super) fn clips(&self) -> bool {
        self.anchor.clips
    }

    /// How many samples were below each threshold of a ψ that clips, at the last center.
    pub(super) fn clipped_counts(&self) -> [usize; 2] {
        [self.cuts[0].count, self.cuts[1].count]
    }

    pub(super) fn forget(&mut self) {
        self.cuts.clear();
    }

    /// Takes note of a sample that has left, and of one that has come.
    pub(super) fn replace(&mut self, changes: [Option<f64>; 2]) {
        for cut in &mut self.cuts {
            let (mut batch, mut len) = ([[0.0; 2]; 2], 0);
            for (x, times) in changes.into_iter().zip([-1.0, 1.0]) {
                batch[len] = [self.anchor.center - x.unwrap_or(0.0), times];
                len += usize::from(x.is_some_and(|x| x <= cut.bound));
            }
            cut.add(&self.anchor, &batch[..len]);
            cut.count = cut
                .count
                .wrapping_add_signed(batch[..len].iter().map(|change| change[1] as isize).sum());
        }
    }

    /// Moves the cut of this `index`, and returns how many samples are below it.
    pub(super) fn cut_at(&mut self, order: &SortedWindow, index: usize, bound: f64) -> usize {
        if self.cuts.len() <= index {
            let (recent, settled, exact) = Default::default();
            self.cuts.resize(
                index + 1,
                Cut { bound: f64::NAN, count: 0, changes: 0, recent, settled, exact },
            );
        }
        let (cut, anchor) = (&mut self.cuts[index], &self.anchor);
        cut.bound = bound;
        let next = |count: usize| {
            let (at, sign) = match count {
                _ if count < order.len() && order.value(count) <= bound => (count, 1.0),
                _ if count > 0 && order.value(count - 1) > bound => (count - 1, -1.0),
                _ => return None,
            };
            Some([
                anchor.center - order.value(at),
                if order.has_ties() { sign * order.run(at).len() as f64 } else { sign },
            ])
        };
        while let Some(first) = next(cut.count) {
            if (1.0..8.0).contains(&first[1])
                && let Some((nodes, count)) = anchor.stand_ins(order, cut.count, bound)
            {
                cut.add(anchor, &nodes);
                cut.count += count;
                continue;
            }
            let (mut batch, mut len, mut count) =
                ([first; BATCH], 1, cut.count.wrapping_add_signed(first[1] as isize));
            while len < BATCH
                && let Some(change) = next(count)
            {
                (batch[len], len, count) =
                    (change, len + 1, count.wrapping_add_signed(change[1] as isize));
            }
            cut.add(anchor, &batch[..len]);
            cut.count = count;
        }
        cut.count
    }

    fn serves(&self, center: f64, threshold: f64) -> bool {
        let (shift, stretch) =
            ((center - self.anchor.center).abs() / threshold, self.anchor.stretch(threshold));
        match self.anchor.clips {
            true => shift + 1.0 < 0.95 * MAX_PLACE * stretch && stretch < 3.0,
            false => shift < MAX_SHIFT && (stretch - 1.0).abs() < MAX_STRETCH,
        }
    }

    /// The window's center, unless the sums cannot settle it.
    pub(super) fn center(
        &mut self,
        plan: &Plan<'_>,
        order: &SortedWindow,
        (start, scale, resolution): (f64, Scale, f64),
    ) -> LaneResult<Option<f64>> {
        let (threshold, tolerance) =
            (scale.length(self.threshold), plan.tolerance(scale, resolution));
        self.age += 1;
        if !(is_in_range(start, threshold) && threshold <= MAX_THRESHOLD * resolution) {
            return Ok(None);
        }
        if self.cuts.is_empty() || !self.serves(start, threshold) {
            if self.age < if self.clips() { 2 } else { LEAST_LIFETIME } {
                return Ok(None);
            }
            (self.anchor.center, self.anchor.gain, self.age) = (start, threshold.recip(), 0);
            self.forget();
        }
        if self.clips() {
            return newton_root::<f64>(
                plan.form,
                (start, scale.value(), tolerance),
                |center, tolerance| {
                    Ok(self.clipped_sums(
                        order,
                        (center, threshold),
                        plan.extra(Scalar(scale.residual(tolerance))),
                    ))
                },
            );
        }
        self.cut_at(order, 0, f64::INFINITY);
        let root = self.powers_at(0, threshold).root(Scalar(FOLD as f64));
        let center = self.anchor.center + root.tau.0.atanh() * threshold;
        let tolerance = tolerance.max(center.abs() * f64::EPSILON / 2.0) / threshold;
        // The interpolation's error is up to 24 times the rounding, where samples err alike.
        Ok((root.truncation.le(tolerance) & (root.rounding * 24.0).le(tolerance)).then_some(center))
    }

    /// The power sums below a cut, by the barycentric formula (Berrut and Trefethen, 2004).
    fn powers_at(&self, cut: usize, threshold: f64) -> PowerSums<Scalar, POWERS> {
        static BARYCENTRIC: [f64; NODES] = [
            0.19509032201612825,
            -0.5555702330196022,
            0.8314696123025452,
            -0.9807852804032304,
            0.9807852804032304,
            -0.8314696123025452,
            0.5555702330196022,
            -0.19509032201612825,
        ];
        let (cut, stretch) = (&self.cuts[cut], self.anchor.stretch(threshold));
        dispatch!(f64, zero => {
            let (mut sums, mut total) = ([zero; POWERS], zero);
            for at in (0..NODES).step_by(zero.elements().len()) {
                let gap = zero.load(&self.anchor.stretches[at..]) - stretch;
                let share = zero.load(&BARYCENTRIC[at..]) / gap.eq(0.0).select(1e-100, gap);
                total = total + share;
                for (k, sum) in sums.iter_mut().enumerate() {
                    let power = zero.load(&cut.settled[k][at..]) + zero.load(&cut.recent[k][at..]);
                    *sum = power.mul_add(share, *sum);
                }
            }
            let (mut powers, inverse) = ([Scalar(0.0); POWERS], total.sum().recip());
            for (power, sum) in powers.iter_mut().zip(sums) {
                *power = Scalar(sum.sum() * inverse);
            }
            PowerSums(powers)
        })
    }

    /// Σtanh((`center` − x)/`threshold`) below a cut, and the sum of its derivative.
    pub(super) fn tanh_sums(&self, cut: usize, center: f64, threshold: f64) -> [f64; 2] {
        let tau = Scalar(((center - self.anchor.center) / threshold).tanh());
        let [sum, derivative] = self.powers_at(cut, threshold).at(tau);
        [sum.0, derivative.0 * (1.0 - tau.0 * tau.0)]
    }

    /// Σ1, Σv and Σv² between two cuts, with v = (`center` − x)/`threshold`.
    pub(super) fn moments(
        &self,
        [lower, upper]: [usize; 2],
        center: f64,
        threshold: f64,
    ) -> [f64; 3] {
        let (shift, stretch) =
            ((center - self.anchor.center) * self.anchor.gain, self.anchor.stretch(threshold));
        let [count, lead, squares] = self.cuts[upper].moments_above(&self.cuts[lower], shift);
        [count, lead * stretch, squares * stretch * stretch]
    }

    fn clipped_sums(
        &mut self,
        order: &SortedWindow,
        (center, threshold): (f64, f64),
        extra: Extra<Scalar>,
    ) -> PsiSums {
        let (zero, Extra::WeightBelow(limit), true) =
            (Scalar(0.0), extra, self.serves(center, threshold))
        else {
            self.forget();
            return PsiSums {
                slope: Scalar(0.0),
                curvature: Scalar(0.0),
                magnitude: Scalar(0.0),
                extra: Scalar(0.0),
            };
        };
        let [low, high] =
            [self.cut_at(order, 0, center - threshold), self.cut_at(order, 1, center + threshold)];
        let ([inside, lead, _], reach) =
            (self.moments([0, 1], center, threshold), limit.0 / self.threshold * threshold);
        // Where all that are inside lie on the edges, the minimum may be flat.
        let first = gallop(low..high, low, |at| center - order.value(at) >= reach);
        let is_strict = first < high && order.value(first) - center < reach;
        PsiSums {
            slope: zero + (lead + low as f64 - (order.len() - high) as f64) * self.threshold,
            curvature: Scalar(inside),
            magnitude: Scalar(inside * self.threshold),
            extra: Scalar(is_strict.into()),
        }
    }
}

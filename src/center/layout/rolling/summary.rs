//! What a window keeps, to give Σψ at any center and scale near an anchor without a pass.
//!
//! For ψ = tanh that is the power sums of the series at a few thresholds, between which they are
//! interpolated. For a ψ that clips it is Σx and Σx² below each threshold. The sums below further
//! cuts give the standard error.

use super::cut::{Anchor, Cut, FOLD, MAX_PLACE};
use crate::center::solver::{Goal, Plan, PsiSums, Start, newton_roots};
use crate::kernel::{TURN, rounding_of_sum};
use crate::loss::Form;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::{Scalar, TANH_GAIN, atanh, scaled_tanh};

/// How far the center may stray from the anchor, in thresholds. The series then leaves out under
/// 1e-13.
const MAX_SHIFT: f64 = 0.15;
/// The sums' errors are shares of the threshold, so that must not be too many MADs wide.
const MAX_THRESHOLD: f64 = 6.0;
/// For each window too few that an anchor has served, so many take passes before the next one.
const PATIENCE: usize = 4;

pub(super) struct Summary {
    /// In units of s.
    pub(super) threshold: f64,
    pub(super) anchor: Anchor,
    /// Empty without an anchor. The first has all samples for tanh. Otherwise the first two are at
    /// the thresholds.
    pub(super) cuts: Vec<Cut>,
    /// The last window's center less the anchor's, and its threshold, in the data's units.
    shift: f64,
    width: f64,
    /// How many windows the anchor has served, and how many take passes before the next one.
    age: usize,
    wait: usize,
}

impl Summary {
    /// `None` unless the plan's sums can be kept up. The windows have about this `len`.
    pub(super) fn new(plan: &Plan<'_>, len: usize) -> Option<Self> {
        let (threshold, anchor) = match plan.form {
            _ if !plan.settings.rule.is_mad() || plan.settings.goal == Goal::Scale => return None,
            Form::Tanh { rate } => (rate.recip(), Anchor::new(false, len)),
            Form::Clipped { threshold } => (threshold, Anchor::new(true, len)),
            _ => return None,
        };
        Some(Self { threshold, anchor, cuts: vec![], shift: 0.0, width: 1.0, age: len, wait: 0 })
    }

    /// Moves the cut of this `index`, and returns how many samples are below it.
    #[inline]
    pub(super) fn cut_at(&mut self, order: &SortedWindow, index: usize, bound: f64) -> usize {
        if self.cuts.len() <= index {
            self.cuts.resize_with(index + 1, Cut::default);
        }
        self.cuts[index].move_to(&self.anchor, order, bound)
    }

    #[inline]
    fn is_near_anchor(&self) -> bool {
        let (shift, stretch) = (self.shift.abs() * self.anchor.gain, self.width * self.anchor.gain);
        match self.anchor.clips {
            true => shift + stretch < 0.95 * MAX_PLACE && stretch > 1.0 / 3.0,
            false => {
                shift < MAX_SHIFT * stretch && (1.0 - stretch).abs() < self.anchor.reach * stretch
            }
        }
    }

    /// The window's center, unless the sums cannot settle it.
    #[inline]
    pub(super) fn center(
        &mut self,
        plan: &Plan,
        order: &SortedWindow,
        lengths: [f64; 3],
    ) -> Option<f64> {
        let [guess, scale, resolution] = lengths;
        (self.shift, self.width) = (guess - self.anchor.center, scale * self.threshold);
        let mut start = Start::new(plan, [guess, 0.0, scale, resolution].map(Scalar));
        if !(start.is_pending && self.width <= MAX_THRESHOLD * resolution) {
            return None;
        }
        if !self.cuts.is_empty() && !self.is_near_anchor() {
            // An anchor pays once it has served about so many windows.
            let worth = if self.anchor.clips { 1 } else { 3 + 6000 / order.len() };
            self.wait = PATIENCE * worth.saturating_sub(self.age);
            self.cuts.clear();
        }
        if self.wait > 0 {
            self.wait -= 1;
            return None;
        } else if self.cuts.is_empty() {
            // Windows that have soon left an anchor are drifting, so the next goes ahead of them.
            let lead = if self.anchor.clips || self.age > order.len() / 8 { 0.0 } else { 0.7 };
            let ahead = |change: f64, most: f64| lead * change.min(most).max(-most);
            let growth = ahead(self.width * self.anchor.gain - 1.0, self.anchor.reach);
            self.anchor.center = guess + ahead(self.shift, MAX_SHIFT * self.width);
            (self.anchor.gain, self.age) = ((self.width * (1.0 + growth)).recip(), 0);
            self.shift = guess - self.anchor.center;
        }
        self.age += 1;
        let is_found;
        if self.anchor.clips {
            start.at.offset = start.at.gain * self.shift;
            let sums_at = |offset: Scalar, limit: Scalar| {
                self.shift = offset.0 * scale;
                Ok(PsiSums(self.clipped_sums(order, limit.0 * scale).map(Scalar)))
            };
            let root =
                newton_roots(plan, start, rounding_of_sum(Scalar(TURN as f64)), sums_at).ok()?;
            (self.shift, is_found) = (root.0.0 * scale, root.1);
        } else {
            self.cut_at(order, 0, f64::INFINITY);
            let sums = self.cuts[0].powers_at(&self.anchor, self.width);
            let root = sums.root(rounding_of_sum(Scalar(FOLD as f64)));
            self.shift = atanh(root.tau).0 * self.width;
            // The interpolation's error grows as the rounding does, with the share of far samples.
            is_found =
                (root.truncation.0 + root.rounding.0 * 24.0) * self.threshold <= start.tolerance.0;
        }
        is_found.then_some(self.anchor.center + self.shift)
    }

    /// The [`PsiSums`], in which the samples within `reach` are inside.
    #[inline]
    fn clipped_sums(&mut self, order: &SortedWindow, reach: f64) -> [f64; 4] {
        if !self.is_near_anchor() {
            return [0.0; 4];
        }
        let center = self.anchor.center + self.shift;
        let low = self.cut_at(order, 0, center - self.width);
        let high = self.cut_at(order, 1, center + self.width);
        let [inside, lead, _] = self.moments([0, 1]);
        // Where all that are inside lie on the edges, the minimum may be flat.
        let first = gallop(low..high, low, |at| center - order.value(at) >= reach);
        let is_strict = first < high && order.value(first) - center < reach;
        let slope = lead + low as f64 - (order.len() - high) as f64;
        [slope * self.threshold, inside, inside * self.threshold, is_strict.into()]
    }

    /// Σ1, Σv and Σv² between two cuts, with v in thresholds from the last center.
    #[inline]
    pub(super) fn moments(&self, [lower, upper]: [usize; 2]) -> [f64; 3] {
        let [count, sum, squares] = self.cuts[upper].moments_above(&self.cuts[lower]);
        let (shift, stretch) =
            (self.shift * self.anchor.gain, (self.width * self.anchor.gain).recip());
        let lead = sum + shift * count;
        [count, lead * stretch, (squares + shift * (sum + lead)) * stretch * stretch]
    }

    /// Σtanh v below a cut and the sum of its derivative, at a threshold that has this `stretch`.
    pub(super) fn tanh_sums(&self, cut: usize, stretch: f64) -> [f64; 2] {
        let tau = scaled_tanh(Scalar(self.shift / (self.width * stretch) * TANH_GAIN));
        let sums = self.cuts[cut].powers_at(&self.anchor, self.width * stretch);
        let [sum, derivative] = sums.at(tau, sums.0.len());
        [sum.0, derivative.0 * (1.0 - tau.0 * tau.0)]
    }
}

//! What a window keeps, to give Σψ at any center and scale near an anchor without a pass.
//!
//! For ψ = tanh that is the power sums of the series at a few thresholds, between which they are
//! interpolated. For a ψ that clips it is Σx and Σx² below each threshold. The sums below further
//! cuts give the standard error.

use super::cut::{Anchor, Cut, FEW, FINE, MAX_PLACE, WIDE};
use crate::center::solver::{Goal, Plan, PsiSums, Start, newton_roots};
use crate::loss::Form;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::{Scalar, TANH_GAIN, atanh, scaled_tanh};

/// How far the center may stray from the anchor, in thresholds. The series then leaves out under
/// 1e-13.
const MAX_SHIFT: f64 = 0.15;
/// The error of a sum, as a share of its terms' sizes.
const ROUNDING: f64 = 5.0 * f64::EPSILON;
/// After an anchor that did not pay, so many windows take passes for each that it fell short by.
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
    /// The greatest size of the terms so far, whose rounding outlasts their samples.
    peak: f64,
    /// How many windows the anchor has served, and how many take passes before the next one.
    age: usize,
    wait: usize,
}

impl Summary {
    /// `None` unless the plan's sums can be kept up. The windows have about this `len`.
    pub(super) fn new(plan: &Plan<'_>, len: usize) -> Option<Self> {
        let nodes = if len < 600 { WIDE } else { FEW };
        let (threshold, anchor) = match plan.form {
            _ if !plan.settings.rule.is_mad() || plan.settings.goal == Goal::Scale => return None,
            Form::Tanh { rate } => (rate.recip(), Anchor::new(false, nodes)),
            Form::Clipped { threshold } => (threshold, Anchor::new(true, nodes)),
            _ => return None,
        };
        let (cuts, shift, width, peak, wait) = Default::default();
        Some(Self { threshold, anchor, cuts, shift, width, peak, age: len, wait })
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
        if self.anchor.clips {
            return shift + stretch < 0.95 * MAX_PLACE && stretch > 1.0 / 3.0;
        }
        shift < MAX_SHIFT * stretch && (1.0 - stretch).abs() < self.anchor.nodes.reach * stretch
    }

    /// Gives up the anchor. Each sample in its first sums cost as much as about 50 do in a pass.
    fn abandon(&mut self, len: usize) {
        let first_sums =
            self.cuts.first().map_or(0, |cut| cut.changes.saturating_sub(2 * self.age));
        let worth = 2 + 50 * first_sums / len;
        self.wait = PATIENCE * worth.saturating_sub(self.age);
        self.cuts.clear();
    }

    /// Of a `guess` at the center, a scale and a resolution. `None` if the sums cannot settle it.
    #[inline]
    pub(super) fn center(
        &mut self,
        plan: &Plan,
        order: &SortedWindow,
        lengths: [f64; 3],
    ) -> Option<f64> {
        let [guess, scale, resolution] = lengths;
        let mut start = Start::new(plan, [guess, 0.0, scale, resolution].map(Scalar));
        (self.shift, self.width) = (guess - self.anchor.center, scale * self.threshold);
        if !self.cuts.is_empty() && !self.is_near_anchor() {
            self.abandon(order.len());
        }
        if self.wait > 0 || !start.is_pending {
            self.wait = self.wait.saturating_sub(1);
            return None;
        } else if self.cuts.is_empty() {
            // Windows that have soon left an anchor are drifting, so the next goes ahead of them.
            let lead = if self.anchor.clips || self.age > order.len() / 8 { 0.0 } else { 0.7 };
            let ahead = |change: f64, most: f64| lead * change.min(most).max(-most);
            let growth = ahead(self.width * self.anchor.gain - 1.0, self.anchor.nodes.reach);
            self.anchor.center = guess + ahead(self.shift, MAX_SHIFT * self.width);
            self.anchor.gain = (self.width * (1.0 + growth)).recip();
            (self.shift, self.peak, self.age) = (guess - self.anchor.center, 0.0, 0);
        }
        let (shift, is_found) = if self.anchor.clips {
            start.at.offset = start.at.gain * self.shift;
            let sums_at = |offset: Scalar, limit: Scalar| {
                self.shift = offset.0 * scale;
                Ok(PsiSums(self.clipped_sums(order, limit.0 * scale).map(Scalar)))
            };
            let (root, is_found) = newton_roots(plan, start, Scalar(ROUNDING), sums_at).ok()?;
            (root.0 * scale, is_found)
        } else {
            self.cut_at(order, 0, f64::INFINITY);
            let root = self.cuts[0].powers_at(&self.anchor, self.width).root(Scalar(ROUNDING));
            // The interpolation's error grows as the rounding does, with the share of far samples.
            self.peak = self.peak.max(root.rounding.0 * self.anchor.nodes.error);
            let error = (root.truncation.0 + self.peak) * self.threshold;
            (atanh(root.tau).0 * self.width, error <= start.tolerance.0)
        };
        (self.shift, self.age) = (shift, self.age + 1);
        if !is_found {
            self.abandon(order.len());
            self.anchor = Anchor::new(self.anchor.clips, FINE);
            self.age = order.len();
        }
        is_found.then_some(self.anchor.center + shift)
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
        let [inside, lead, squares] = self.moments([0, 1]);
        self.peak =
            self.peak.max((inside * squares).sqrt() + inside * self.shift.abs() / self.width);
        // Where all that are inside lie on the edges, the minimum may be flat.
        let first = gallop(low..high, low, |at| center - order.value(at) >= reach);
        let is_strict = first < high && order.value(first) - center < reach;
        let slope = lead + low as f64 - (order.len() - high) as f64;
        [slope * self.threshold, inside, self.peak * self.threshold, is_strict.into()]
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

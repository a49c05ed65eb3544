//! The standard error of a moving window, in time that does not grow with it.
//!
//! The MAD's influence function steps at three points, and its kernel has a box around each. So the
//! sums that it needs are counts and sums of ψ below a few cuts, which move little from one window to
//! the next.

use super::moments::{CUTS, Moments, PsiTotals, Trial};
use crate::center::solver::{Plan, WeightKind, has_standard_error, is_in_range};
use crate::center::stderr::{InfluenceSums, SampleSize, TIE};
use crate::loss::Form;
use crate::scale::{GAUSSIAN_MAD, Scale};
use crate::select::SlidingOrder;
use crate::simd::{Vector, dispatch};

/// In units of s from the median.
const STEPS: [f64; 3] = [-GAUSSIAN_MAD, 0.0, GAUSSIAN_MAD];
/// A shorter window is as fast to sum directly.
const LEAST_WINDOW: usize = 160;
/// The sums' errors are shares of the knee, so that must not be too many MADs wide.
const MAX_KNEE: f64 = 8.0;
/// Laying the moments out costs about as much as this many direct sums.
const LEAST_LIFETIME: usize = 8;

/// Counts the window's samples below a point, from the word of 64 ranks that the point is in.
#[derive(Clone, Copy, Default)]
struct Counter {
    word: usize,
    before: usize,
}

/// For each of the `reaches` past `origin`, the first rank that is not short of it, and how many lower
/// ones the window has.
#[inline(always)]
fn seek<const N: usize>(
    counters: &mut [Counter],
    order: &SlidingOrder,
    origin: f64,
    reaches: [f64; N],
) -> [(usize, usize); N] {
    let (sorted, present, mut found) = (order.sorted(), order.present(), [(0, 0); N]);
    for ((Counter { word, before }, reach), found) in
        counters.iter_mut().zip(reaches).zip(&mut found)
    {
        while sorted.get(64 * *word + 63).is_some_and(|x| x - origin < reach) {
            *before += present[*word].count_ones() as usize;
            *word += 1;
        }
        while *word > 0 && sorted[64 * *word - 1] - origin >= reach {
            *word -= 1;
            *before -= present[*word].count_ones() as usize;
        }
        *found = (64 * *word, *before);
    }
    // The binary searches take turns, so that none waits for its own last step.
    let last = sorted.len() - 1;
    for step in [32, 16, 8, 4, 2, 1] {
        for ((rank, _), reach) in found.iter_mut().zip(reaches) {
            let is_short = sorted[last.min(*rank + step - 1)] - origin < reach;
            *rank = std::hint::select_unpredictable(is_short, *rank + step, *rank);
        }
    }
    for (rank, count) in &mut found {
        *count += (present[*rank / 64] & ((1 << (*rank % 64)) - 1)).count_ones() as usize;
        *rank = sorted.len().min(*rank);
    }
    found
}

pub(super) struct RunningError {
    /// In units of s.
    knee: f64,
    /// For each step: the ends of its box, and the ends of its ties. Then the two knees.
    counters: [Counter; 4 * STEPS.len() + 2],
    moments: Moments,
    /// The ranks that `moments` is cut at.
    cuts: [usize; CUTS],
    /// The center and the knee that `moments` is laid out for.
    anchor: Option<[f64; 2]>,
    /// Windows to go before it may be laid out again.
    rest: usize,
    /// The last window's length, size and bandwidth.
    size: Option<(usize, SampleSize<f64>, f64)>,
}

impl RunningError {
    /// `None` unless the plan wants standard errors, of a loss whose sums can be kept up.
    pub(super) fn new(plan: &Plan<'_>) -> Option<Self> {
        let (knee, moments) = match plan.goal.weight_kind().map(|_| plan.form)? {
            Form::Tanh { rate } => (rate.recip(), Moments::tanh()),
            Form::Clipped { threshold } => (threshold, Moments::clipped()),
            _ => return None,
        };
        let (counters, cuts) = Default::default();
        Some(Self { knee, counters, moments, cuts, anchor: None, rest: 0, size: None })
    }

    /// Takes note that the sample of this `rank` has come or gone.
    pub(super) fn update(&mut self, rank: usize, value: f64, is_present: bool) {
        let change = if is_present { 1 } else { -1 };
        for Counter { word, before } in &mut self.counters {
            *before = before.wrapping_add_signed(change * isize::from(rank / 64 < *word));
        }
        if let Some([center, knee]) = self.anchor {
            let below = self.cuts.map(|cut| if rank < cut { change as f64 } else { 0.0 });
            dispatch!(f64, zero => self.moments.add(zero, (value - center) / knee, below, change as f64));
        }
    }

    /// The window's standard error, unless it takes a pass. `is_mad` tells whether the `scale` is.
    pub(super) fn standard_error(
        &mut self,
        plan: &Plan<'_>,
        order: &SlidingOrder,
        [center, median, deviation]: [f64; 3],
        (scale, is_mad): (Scale, bool),
    ) -> Option<f64> {
        let (len, knee) = (order.len(), scale.length(self.knee));
        let trial = move |[anchor, unit]: [f64; 2]| Trial {
            shift: (center - anchor) / unit,
            stretch: knee / unit,
        };
        self.rest = self.rest.saturating_sub(1);
        self.anchor.take_if(|&mut anchor| !trial(anchor).is_near());
        let is_served = has_standard_error(plan, center, scale)
            && is_in_range(center, knee)
            && knee <= MAX_KNEE * deviation
            // With a far narrower knee, few samples have any curvature.
            && MAX_KNEE * knee >= deviation;
        if len < LEAST_WINDOW || !is_served || (self.anchor.is_none() && self.rest > 0) {
            return None;
        }
        self.size.take_if(|(last, ..)| *last != len);
        let (_, size, bandwidth) = *self.size.get_or_insert_with(|| {
            let (size, bandwidth) = SampleSize::of_lane(WeightKind::Counts, [len as f64; 3], 1.0);
            (len, size, bandwidth)
        });
        let sums = dispatch!(f64, zero => {
            let (counts, cuts) = self.count(order, [center, median], scale.value(), bandwidth);
            let anchor = self.move_cuts(zero, order, cuts, [center, knee]);
            let totals = self.moments.totals(zero, trial(anchor), len as f64);
            let steps = STEPS.map(|step| (center - median) / knee - step / self.knee);
            let at_steps = self.moments.psi(zero, steps);
            influence_sums(totals, counts, at_steps, len as f64)
        });
        // The sums take ψ as a function of knees, so the error is in those too.
        Some(knee * sums.lane_error(size, bandwidth, is_mad))
    }

    /// For each step, how many samples are below its box, below it, not above it, and not above its
    /// box. Then the ranks to cut the moments at.
    #[inline(always)]
    fn count(
        &mut self,
        order: &SlidingOrder,
        [center, median]: [f64; 2],
        scale: f64,
        bandwidth: f64,
    ) -> ([[f64; 4]; 3], [usize; CUTS]) {
        let (of_steps, of_knees) = self.counters.split_at_mut(12);
        let offsets = [-bandwidth, -TIE, TIE, bandwidth];
        let reaches = std::array::from_fn(|at| (STEPS[at / 4] + offsets[at % 4]) * scale);
        let found = seek::<12>(of_steps, order, median, reaches);
        let [low, high] = match (&self.moments, self.knee * scale) {
            (Moments::Clipped(_), knee) => seek(of_knees, order, center, [-knee, knee.next_up()]),
            _ => [(0, 0); 2],
        };
        let counts =
            [0, 4, 8].map(|first| [0, 1, 2, 3].map(|at| found[first + at].1 as isize as f64));
        (counts, [found[1].0, found[5].0, found[9].0, low.0, high.0])
    }

    /// Returns the anchor, which becomes `fresh` if there is none.
    #[inline(always)]
    fn move_cuts<V: Vector<Real = f64>>(
        &mut self,
        zero: V,
        order: &SlidingOrder,
        cuts: [usize; CUTS],
        fresh: [f64; 2],
    ) -> [f64; 2] {
        let anchor @ [center, knee] = self.anchor.unwrap_or(fresh);
        let place = |rank: usize| (order.sorted()[rank] - center) / knee;
        let last = std::mem::replace(&mut self.cuts, cuts);
        if self.anchor.replace(anchor).is_none() {
            self.moments.clear();
            self.rest = LEAST_LIFETIME;
            for rank in order.ranks_within(0..order.sorted().len()) {
                let below = cuts.map(|cut| f64::from(rank < cut));
                self.moments.add(zero, place(rank), below, 1.0);
            }
            return anchor;
        }
        for (cut, (from, to)) in last.into_iter().zip(cuts).enumerate() {
            let mut below = [0.0; CUTS];
            below[cut] = if from < to { 1.0 } else { -1.0 };
            for rank in order.ranks_within(from.min(to)..from.max(to)) {
                self.moments.add(zero, place(rank), below, 0.0);
            }
        }
        anchor
    }
}

/// With σᵢ the sign of the distance past step i, a = 1 − σ₀ + σ₂, b = σ₁ and ab = σ₀ − σ₁ + σ₂.
#[inline(always)]
fn influence_sums(
    PsiTotals { curvatures, squares, below }: PsiTotals,
    counts: [[f64; 4]; 3],
    at_steps: [f64; 3],
    len: f64,
) -> InfluenceSums<f64> {
    let signs = counts.map(|[_, below, through, _]| len - below - through);
    let boxes = counts.map(|[start, .., end]| end - start);
    // Σψσ, given that Σψ is 0 at the center.
    let pulls =
        [0, 1, 2].map(|at| -2.0 * below[at] - (counts[at][2] - counts[at][1]) * at_steps[at]);
    InfluenceSums {
        curvatures,
        squares,
        products: [pulls[2] - pulls[0], pulls[1], signs[0] - signs[1] + signs[2]],
        boxes: [boxes[1], boxes[0] + boxes[2], boxes[2] - boxes[0]],
    }
}

//! How much data there is, in one lane or in a vector of lanes.

use crate::Result;
use crate::center::solver::Plan;
use crate::kernel::{FloatVector, OneLane, Residuals, Standardizer, Summed, Sums};
use crate::pass::{LaneResult, WeightKind};
use crate::select::Lane;
use crate::simd::{Scalar, Vector, inlined};

/// A box kernel's half-width, over s·n^(−1/5). Wider ones made intervals on skewed data too short.
const BANDWIDTH: f64 = 0.75;

#[derive(Clone, Copy)]
pub(crate) struct SampleSize<V> {
    /// Σw.
    pub(crate) weight: V,
    /// How many independent samples the lane is worth.
    pub(crate) draws: V,
    /// What a weight of 1 has become, if the weights are counts.
    pub(super) count_unit: Option<V>,
}

/// Σw and Σw².
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Weights;

impl Sums<0, 2> for Weights {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], all: Residuals<'_, V>) -> Result<[V; 2]> {
        let [mut total, mut squares] = all.zeros();
        all.for_each(inlined!(|_, w: V| (total, squares) = (total + w, w.mul_add(w, squares))));
        Ok([total, squares])
    }
}

impl<V: Vector> SampleSize<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn unweighted(count: V) -> Self {
        Self { weight: count, draws: count, count_unit: Some(count.splat(1.0)) }
    }

    /// Of `lanes` whose weights have been multiplied by `unit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(lanes: &mut impl Summed<V>, kind: WeightKind, unit: V) -> LaneResult<Self> {
        let [weight, squares] = lanes.sum(Weights, Standardizer::about(unit, unit, unit), [])?;
        let (draws, count_unit) = match kind {
            WeightKind::Counts => ((weight / unit).min(1e300), Some(unit)),
            // Kish's effective sample size (1965).
            WeightKind::Sampling => (weight * weight / squares, None),
        };
        Ok(Self { weight, draws, count_unit })
    }

    /// The half-width of a box kernel, in units of s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn bandwidth(self) -> V {
        (self.draws.ln() * -0.2).exp() * BANDWIDTH
    }

    /// The weight of the square of a sample of this `weight`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of_square(self, weight: V) -> V {
        if let Some(unit) = self.count_unit {
            return weight * unit;
        }
        // A heavy sample draws the center toward itself. As in the jackknife, its residual makes up
        // for that.
        let lift = ((self.weight - self.weight / self.draws) / (self.weight - weight)).min(2.0);
        (lift * weight) * (lift * weight)
    }
}

pub(crate) fn sample_size(plan: &Plan<'_>, lane: &mut impl Lane) -> LaneResult<SampleSize<Scalar>> {
    let kind = if lane.is_counted() { WeightKind::Counts } else { plan.settings.weight_kind };
    match (lane.unweighted_count(), Scalar(lane.weight_unit())) {
        (Some(count), _) => Ok(SampleSize::unweighted(Scalar(count as f64))),
        (None, unit) => SampleSize::of(&mut OneLane::new(lane, plan.loss), kind, unit),
    }
}

//! The exact sign of Σψ for a convex loss, even where every ψ has rounded to its limit.
//!
//! Each far sample's ψ is split into its limit and a gap. The limits are summed exactly. Where
//! they cancel, the two sides' gaps decide, and those are compared by their logarithms.

use super::extent::Span;
use super::newton::{Newton, Probe};
use super::plan::{Plan, not_a_number};
use crate::Result;
use crate::data::Samples;
use crate::kernel::{DynResidualLoss, LossPass, Standardizer, with_columns};
use crate::loss::Form;
use crate::pass::{LaneResult, Passes, Summary};
use crate::scale::Scale;
use crate::select::TIED_SHARE;
use crate::simd::slices::zip_update;
use crate::simd::{Bits, Compensated, Mask, Scalar, Vector, dispatch};

#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct SaturatedPass {
    standardizer: Standardizer<f64>,
    limits: [f64; 2],
}

/// The far samples on one side of the trial center.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
struct Side {
    weight: Compensated,
    /// The sums below are in units of e to this power.
    exponent: f64,
    gap: f64,
    decay: f64,
}

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct SplitPsi {
    near_slope: Compensated,
    near_count: usize,
    curvature: f64,
    /// Negative residuals, then positive ones.
    sides: [Side; 2],
}

impl Default for Side {
    fn default() -> Self {
        Self { weight: Compensated::default(), exponent: f64::MIN, gap: 0.0, decay: 0.0 }
    }
}

impl Summary for SplitPsi {
    fn merge(&mut self, next: Self) {
        self.near_slope = self.near_slope + next.near_slope;
        self.near_count += next.near_count;
        self.curvature += next.curvature;
        for (ours, next) in self.sides.iter_mut().zip(next.sides) {
            let exponent = ours.exponent.max(next.exponent);
            let [kept, added] = [ours.exponent, next.exponent].map(|own| (own - exponent).exp());
            *ours = Side {
                weight: ours.weight + next.weight,
                exponent,
                gap: ours.gap * kept + next.gap * added,
                decay: ours.decay * kept + next.decay * added,
            };
        }
    }
}

impl LossPass for SaturatedPass {
    type Summary = SplitPsi;

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<SplitPsi> {
        with_columns(samples.len(), |[u, slope, curvature, log_gap, decay]| {
            zip_update(u, samples.values, |_, x| self.standardizer.of(x));
            let len = samples.len();
            let outputs = [None, Some(&mut slope[..len]), Some(&mut curvature[..len])];
            loss.evaluate_at(&u[..len], outputs)?;
            for at in 0..if loss.tails(u, log_gap, decay) { 0 } else { len } {
                let gap = (self.limits[usize::from(slope[at] >= 0.0)] - slope[at].abs()).max(0.0);
                (log_gap[at], decay[at]) = (gap.ln(), curvature[at] / gap);
            }
            let columns = [&*slope, curvature, log_gap, decay];
            Ok(dispatch!(f64, zero => self.split(zero, samples, columns)))
        })
    }
}

impl SaturatedPass {
    pub(crate) fn at(plan: &Plan<'_>, center: f64, scale: Scale) -> Self {
        Self { standardizer: scale.standardizer(center), limits: plan.limits }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_far<V: Vector>(&self, side: usize, slope: V) -> V::Mask {
        (if side == 0 { -slope } else { slope }).gt(self.limits[side] / 2.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split<V: Vector<Real = f64>>(
        &self,
        zero: V,
        samples: Samples<'_>,
        [slopes, curvatures, log_gaps, decays]: [&[f64]; 4],
    ) -> SplitPsi {
        let starts = (0..samples.len()).step_by(V::WIDTH);
        let mut split = SplitPsi::default();
        let (mut near_slope, mut curvature) = (Compensated::starting_at(zero), zero);
        for at in starts.clone() {
            let (slope, weight) = (zero.load(&slopes[at..]), samples.weights_at(zero, at));
            let is_near = weight.gt(0.0) & !(self.is_far(0, slope) | self.is_far(1, slope));
            near_slope.push(is_near.select(slope * weight, 0.0));
            split.near_count += is_near.count();
            curvature = zero.load(&curvatures[at..]).mul_add(weight, curvature);
        }
        (split.near_slope, split.curvature) = (near_slope.total(), curvature.sum());

        for (index, side) in split.sides.iter_mut().enumerate() {
            let mut highest = zero.splat(f64::MIN);
            for at in starts.clone() {
                let is_far = self.is_far(index, zero.load(&slopes[at..]));
                highest = highest.max(is_far.select(zero.load(&log_gaps[at..]), f64::MIN));
            }
            let exponent = highest.elements().iter().copied().fold(f64::MIN, f64::max);
            let (mut total, mut gaps, mut decay) = (Compensated::starting_at(zero), zero, zero);
            for at in starts.clone() {
                let (is_far, weight) =
                    (self.is_far(index, zero.load(&slopes[at..])), samples.weights_at(zero, at));
                let gap =
                    is_far.select((zero.load(&log_gaps[at..]) - exponent).exp() * weight, 0.0);
                total.push(is_far.select(weight, 0.0));
                gaps = gaps + gap;
                decay = decay + gap.gt(0.0).select(gap * zero.load(&decays[at..]), 0.0);
            }
            *side = Side { weight: total.total(), exponent, gap: gaps.sum(), decay: decay.sum() };
        }
        split
    }
}

impl SplitPsi {
    /// A probe whose slope has the exact sign of Σψ.
    pub(crate) fn probe(&self, plan: &Plan<'_>, reach: f64) -> Result<Probe> {
        let [below, above] = self.sides;
        let pull = |side: Side, limit| match side.weight.value() {
            0.0 => Compensated::default(),
            _ => side.weight.times(limit),
        };
        let (down, up) = (pull(above, plan.limits[1]), pull(below, plan.limits[0]));
        // As for a median, pulls that differ only by the rounding of their weights cancel.
        let is_tied = (down - up).value().abs() <= TIED_SHARE * (down + up).value();
        let limits = if is_tied { Compensated::default() } else { down - up };
        let (slope, curvature) = if self.near_count > 0 || limits.value() != 0.0 {
            let gap = |side: Side| Compensated::from(side.gap * side.exponent.exp());
            ((self.near_slope + limits + gap(below) - gap(above)).value(), self.curvature)
        } else if below.gap == 0.0 && above.gap == 0.0 {
            (0.0, 0.0)
        } else {
            let log_ratio = (below.exponent - above.exponent) + (below.gap.ln() - above.gap.ln());
            (log_ratio, below.decay / below.gap + above.decay / above.gap)
        };
        if slope.is_nan() { Err(not_a_number()) } else { Ok(Probe::new(slope, curvature, reach)) }
    }
}

/// The center of a convex loss, from the point that it tends to at scale 0.
pub(crate) fn saturated_root(
    plan: &Plan<'_>,
    lane: &mut impl Passes,
    span: Span,
    (start, scale, tolerance): (f64, Scale, f64),
) -> LaneResult<f64> {
    let mut from_start = Newton::of_lane(Form::General, start, scale.value(), tolerance);
    // Only the pull of an infinite sample can take the center past the finite ones.
    if !span.has_infinity {
        let ends = [span.least.next_down(), span.greatest.next_up()];
        from_start.bracket = ends.map(|end| Scalar(end.clamp(f64::MIN, f64::MAX)));
    }
    let reach = scale.residual(span.half_range()).max(1.0);

    // Where the minimum is flat, `flat_slope` steers to one of its ends. At 0, it stops there.
    let mut solve_with = |flat_slope: f64| -> LaneResult<(f64, bool)> {
        let mut newton = from_start;
        loop {
            let split = lane.run(&SaturatedPass::at(plan, newton.at.0, scale).with(plan.loss))?;
            let mut probe = split.probe(plan, reach)?;
            // With every sample saturated, the start is already the middle of the gap.
            let is_middle = newton.at.0 == start && split.near_count == 0;
            let is_flat = probe.slope.0 == 0.0 && probe.curvature.0 == 0.0 && !is_middle;
            if probe.slope.0 == 0.0 && flat_slope != 0.0 {
                (probe.slope, probe.curvature) = (Scalar(flat_slope), Scalar(0.0));
            }
            if let Some(center) = newton.root_after(probe) {
                return Ok((center, is_flat));
            }
        }
    };
    Ok(match solve_with(0.0)? {
        (center, false) => center,
        (_, true) => solve_with(1.0)?.0.midpoint(solve_with(-1.0)?.0),
    })
}

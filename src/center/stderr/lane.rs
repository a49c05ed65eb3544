//! One lane's standard error, from one more pass over it.

use super::influence::{InfluenceSums, MadSteps, Psi, SampleSize, Scores};
use super::quantile::QuantileReach;
use crate::Result;
use crate::center::joint::JointSums;
use crate::center::solver::{Extent, Method, Plan};
use crate::data::{BLOCK, Samples};
use crate::kernel::{DynResidualLoss, LossPass, Standardizer, TermColumns, sum_in_turns};
use crate::pass::{LaneResult, Pass, WeightKind};
use crate::scale::{Pairwise, Scale, SortedLane, Spread};
use crate::select::{Key, Lane};
use crate::simd::{Compensated, Interleaved, Scalar, Vector, dispatch};

/// What a lane's scale came from, whose own error moves the center of skewed data.
pub(crate) enum ScaleSource {
    Fixed,
    Mad(Spread),
    /// With the arguments of [`JointSums::coupling`].
    Joint {
        sums: JointSums,
        drift: f64,
        fall: f64,
    },
    Pairwise(Pairwise, SortedLane),
}

pub(crate) fn sample_size(
    lane: &mut impl Lane,
    kind: WeightKind,
) -> LaneResult<SampleSize<Scalar>> {
    Ok(match lane.unweighted_count() {
        Some(count) => SampleSize::unweighted(Scalar(count as f64)),
        None => {
            let sums = lane.run(&WeightPass)?.map(|sum| Scalar(sum.value()));
            SampleSize::new(kind, sums, Scalar(lane.weight_unit()))
        }
    })
}

/// Of a finite `center`. Its `scale` is positive and finite, unless the loss ignores that.
pub(crate) fn standard_error(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (center, mut scale): (f64, Scale),
    mut source: &ScaleSource,
    size: SampleSize<Scalar>,
) -> LaneResult<f64> {
    match plan.method {
        _ if size.draws.0 <= 1.0 => return Ok(f64::NAN),
        Method::Quantile(q) => return quantile_error(lane, q, size),
        Method::Mean => {
            // Any scale gives the same error, and this one keeps the squares in range.
            scale = Scale::fixed(lane.run(&Extent)?.half_range().max(f64::MIN_POSITIVE));
            source = &ScaleSource::Fixed;
        }
        _ => {}
    }
    let (standardizer, mut psi) =
        (scale.standardizer(center), Psi::of(plan, matches!(source, ScaleSource::Mad(_))));
    if let (Psi::Loss { secant, .. }, true) = (&mut psi, plan.has_jumps()) {
        *secant = Some(size.bandwidth().0);
    }
    let mut pass = InfluencePass { standardizer, psi, size, mad: None, mean_square: None };
    match source {
        ScaleSource::Mad(spread) => {
            pass.mad = Some((
                standardizer.of(spread.median),
                spread.cells.map(|cell| scale.residual(cell)),
            ));
        }
        ScaleSource::Joint { sums, .. } => pass.mean_square = Some(sums.squares / size.weight.0),
        _ => {}
    }
    let mut sums =
        InfluenceSums::from_array(lane.run(&pass.with(plan.loss))?.map(|sum| Scalar(sum.value())));
    if plan.bounds.is_none() && !plan.is_unbounded() && sums.is_saturated(size) {
        return quantile_error(lane, plan.limit_quantile(), size);
    }
    let error = match source {
        &ScaleSource::Joint { sums: joint, drift, fall } => {
            let (alpha, curvature) = joint.coupling(drift, fall);
            InfluenceSums { curvature: Scalar(curvature), ..sums }
                .sandwich(size, [Scalar(alpha), Scalar(0.0)])
        }
        ScaleSource::Pairwise(kind, sorted) => {
            let mut influences = sorted.influences(*kind, scale.value())?.into_iter();
            TermColumns::default().for_each(
                (plan.loss, None),
                standardizer.splat(Scalar(0.0)),
                Samples::unweighted(&sorted.finite),
                |[_, slope, _], weight| {
                    let scores = [influences.next().unwrap_or(0.0), 0.0].map(Scalar);
                    sums.add_scores(slope * plan.slope_gain(), scores, weight);
                },
            )?;
            // The weights of a mask have a unit, which those of these scores lack.
            let unit = size.weight / size.draws;
            sums.products = sums.products.map(|sum| sum * unit * unit);
            sums.sandwich(size, [sums.moment / size.weight, Scalar(0.0)])
        }
        _ => sums.standard_error(size, &pass.scores(Scalar(0.0)), plan.settings.is_arm),
    };
    Ok(scale.length(error.0))
}

fn quantile_error(lane: &mut impl Lane, q: f64, size: SampleSize<Scalar>) -> LaneResult<f64> {
    let reach = QuantileReach::new(q, size.draws);
    let mut at =
        |level: f64| lane.quantile(Key::Value, level).map(|found| Scalar(found.midpoint()));
    Ok(reach.error([at(reach.levels[0].0)?, at(reach.levels[1].0)?], at(q)?).0)
}

#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct InfluencePass {
    standardizer: Standardizer<f64>,
    psi: Psi,
    size: SampleSize<Scalar>,
    /// The median's u, and the cells in units of s.
    mad: Option<(f64, [f64; 3])>,
    mean_square: Option<f64>,
}

impl InfluencePass {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scores<V: Vector>(&self, zero: V) -> Scores<V> {
        match (self.mad, self.mean_square) {
            (Some((median, [low, middle, high])), _) => {
                let cells = [zero.splat(low), zero.splat(middle), zero.splat(high)];
                Scores::Mad(MadSteps::new(
                    zero.splat(median),
                    cells,
                    zero.splat(self.size.bandwidth().0),
                ))
            }
            (_, Some(mean)) => Scores::Square(zero.splat(mean)),
            _ => Scores::None,
        }
    }
}

impl LossPass for InfluencePass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 11];

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        let mut columns = TermColumns::default();
        dispatch!(f64, zero => {
            let (zero, mut pulls) = (Interleaved::of(zero), Vec::new());
            let scores = self.scores(zero);
            let size = self.size.map(#[inline(always)] |x| zero.splat(x.0));
            let fit = (self.standardizer.splat(zero), &scores, size);
            sum_in_turns(zero, samples, #[inline(always)] |turn| {
                let room = (&mut columns, &mut pulls);
                Ok(InfluenceSums::of((loss, self.psi), fit, turn, room)?.to_array())
            })
        })
    }
}

/// Sums the weights and their squares.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct WeightPass;

impl Pass for WeightPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 2];

    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary> {
        dispatch!(f64, zero => {
            sum_in_turns(zero, samples, #[inline(always)] |turn| Ok(weight_sums(zero, turn)))
        })
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn weight_sums<V: Vector>(zero: V, samples: Samples<'_, V::Real>) -> [V; 2] {
    let [mut total, mut squares] = [zero; 2];
    samples.for_each_weight(
        zero,
        #[inline(always)]
        |_, weight| (total, squares) = (total + weight, weight.mul_add(weight, squares)),
    );
    [total, squares]
}

//! One lane's standard error, from one more pass over it.

use super::influence::{Influence, InfluenceSums, MadSteps};
use super::quantile::QuantileReach;
use super::size::SampleSize;
use crate::center::solver::{Extent, Method, Plan};
use crate::data::{BLOCK, Samples};
use crate::kernel::{OneLane, Residuals, Room};
use crate::pass::LaneResult;
use crate::scale::{Pairwise, Scale, SortedLane, Spread};
use crate::select::{Key, Lane};
use crate::simd::Scalar;

/// What a lane's scale came from, whose own error moves the center of skewed data.
pub(crate) enum ScaleSource {
    Fixed,
    Mad(Spread),
    /// The mean of ψ², its factor in a sample's influence, and the curvature that divides that.
    Joint([f64; 3]),
    Pairwise(Pairwise, SortedLane),
}

/// Of a finite `center`. Its `scale` is positive and finite, unless the loss ignores that.
pub(crate) fn standard_error(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    (center, mut scale): (f64, Scale),
    (mut source, size): (&ScaleSource, SampleSize<Scalar>),
) -> LaneResult<f64> {
    match plan.method {
        Method::Quantile(q) => return quantile_error(lane, q, size),
        Method::Mean => {
            // Any scale gives the same error, and this one keeps the squares in range.
            let span = lane.run(&Extent)?;
            if span.range() == 0.0 {
                return Ok(0.0);
            }
            scale = Scale::fixed(span.half_range().max(f64::MIN_POSITIVE));
            source = &ScaleSource::Fixed;
        }
        _ => {}
    }
    let (at, bandwidth) = (scale.standardizer(center), size.bandwidth());
    let (mut influence, mut mad) = (Influence::new(plan), None);
    influence.secant = plan.has_jumps().then_some(bandwidth.0);
    if let ScaleSource::Mad(spread) = source {
        let cells = spread.cells.map(|cell| Scalar(scale.residual(cell)));
        mad = Some(MadSteps::new(plan, Scalar(at.of(spread.median)), cells, bandwidth));
    } else if let ScaleSource::Joint([mean_square, ..]) = *source {
        influence.mean_square = Some(mean_square);
    }
    let mut sums =
        influence.sum(&mut OneLane::new(lane, plan.loss), at.map(Scalar), (size, mad))?;
    if plan.bounds.is_none() && !plan.is_unbounded() && sums.is_saturated(size) {
        return quantile_error(lane, plan.limit_quantile(), size);
    }
    let error = match source {
        &ScaleSource::Joint([_, alpha, curvature]) => {
            InfluenceSums { curvature: Scalar(curvature), ..sums }
                .sandwich(size, [alpha, 0.0].map(Scalar))
        }
        ScaleSource::Pairwise(kind, sorted) => {
            let mut influences = sorted.influences(*kind, scale.value())?.into_iter();
            // The weights of a mask have a unit, which those of these scores lack.
            let (unit, room) = (size.weight / size.draws, &mut Room::new(Scalar(0.0)));
            for part in Samples::unweighted(&sorted.finite).turns(BLOCK) {
                Residuals::new(at.map(Scalar), part, plan.loss, room).for_each_term(
                    |terms, _| {
                        let scores = [influences.next().unwrap_or(0.0), 0.0].map(Scalar);
                        sums.add_scores(terms[1] * plan.slope_gain(), scores, unit * unit);
                    },
                )?;
            }
            sums.sandwich(size, [sums.moment / size.weight, Scalar(0.0)])
        }
        _ => sums.error(plan, size, mad),
    };
    Ok(scale.length(error.0))
}

fn quantile_error(lane: &mut impl Lane, q: f64, size: SampleSize<Scalar>) -> LaneResult<f64> {
    let reach = QuantileReach::new(q, size.draws);
    let mut at = |level| lane.quantile(Key::Value, level).map(|found| Scalar(found.midpoint()));
    Ok(reach.error([at(reach.levels[0].0)?, at(reach.levels[1].0)?], at(q)?).0)
}

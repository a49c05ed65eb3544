//! One lane's standard error, from one more pass over it.

use super::influence::{InfluenceSums, MadSteps, SUMS, SampleSize, both_weights};
use crate::Result;
use crate::center::solver::{Extent, Plan, WeightKind, has_standard_error, tanh_column};
use crate::data::{BLOCK, Samples};
use crate::kernel::{
    DynResidualLoss, LossPass, SWEEP, Standardizer, for_each_row, for_each_sweep, residuals,
    with_columns,
};
use crate::loss::Form;
use crate::pass::{LaneResult, Pass, Summary, pieces};
use crate::scale::Scale;
use crate::select::Lane;
use crate::simd::{Vector, dispatch};

/// The `median` is given if the `scale` is the lane's MAD.
pub(crate) fn standard_error(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    center: f64,
    mut scale: Scale,
    mut median: Option<f64>,
) -> LaneResult<f64> {
    let Some(kind) = plan.goal.weight_kind() else { return Ok(f64::NAN) };
    if plan.form == Form::Mean && center.is_finite() {
        // Any scale gives the same error, and this one keeps the squares in range.
        scale = Scale::fixed(lane.run(&Extent)?.half_range().max(f64::MIN_POSITIVE));
        median = None;
    }
    if !has_standard_error(plan, center, scale) {
        return Ok(f64::NAN);
    }
    let totals = match lane.unweighted_count() {
        Some(count) => [count as f64; 3],
        None => lane.run(&WeightPass)?.0,
    };
    let (size, bandwidth) = SampleSize::of_lane(kind, totals, lane.weight_unit());
    let standardizer = scale.standardizer(center);
    let steps = median.map(|median| MadSteps { median: standardizer.of(median), bandwidth });
    let pass = InfluencePass { standardizer, kind, gain: plan.slope_gain(), steps };
    Ok(scale.length(lane.run(&pass.with(plan.loss))?.lane_error(size, bandwidth, steps.is_some())))
}

#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct InfluencePass {
    standardizer: Standardizer<f64>,
    kind: WeightKind,
    gain: f64,
    steps: Option<MadSteps<f64>>,
}

impl InfluencePass {
    /// `terms` turns a row of the `columns` into its u, ψ and ψ′.
    #[inline(always)]
    fn add_up<V: Vector<Real = f64>, const N: usize>(
        &self,
        zero: V,
        samples: Samples<'_>,
        columns: [&[f64]; N],
        terms: impl Fn([V; N]) -> [V; 3] + Copy,
    ) -> InfluenceSums<f64> {
        // Weights that are known to be 1 cost nothing.
        let plain = samples.weights.map_or(samples.len() - samples.len() % V::WIDTH, |_| 0);
        let (mut sums, ones) = (InfluenceSums::from_array([zero; SUMS]), [zero.splat(1.0); 2]);
        self.add_rows(
            zero,
            &mut sums,
            (samples.part(0..plain), columns),
            terms,
            #[inline(always)]
            |_| ones,
        );
        let rest = (samples.part(plain..samples.len()), columns.map(|column| &column[plain..]));
        self.add_rows(
            zero,
            &mut sums,
            rest,
            terms,
            #[inline(always)]
            |weight| both_weights(self.kind, weight),
        );
        let mut totals = [0.0; SUMS];
        for (total, sum) in totals.iter_mut().zip(sums.to_array()) {
            *total = sum.sum();
        }
        InfluenceSums::from_array(totals)
    }

    #[inline(always)]
    fn add_rows<V: Vector<Real = f64>, const N: usize>(
        &self,
        zero: V,
        sums: &mut InfluenceSums<V>,
        (samples, columns): (Samples<'_>, [&[f64]; N]),
        terms: impl Fn([V; N]) -> [V; 3],
        weights: impl Fn(V) -> [V; 2],
    ) {
        for_each_row(
            zero,
            samples,
            columns,
            #[inline(always)]
            |row, weight| sums.add_squares(terms(row), weights(weight)),
        );
        if let Some(MadSteps { median, bandwidth }) = self.steps {
            let steps = MadSteps { median: zero.splat(median), bandwidth: zero.splat(bandwidth) };
            for_each_row(
                zero,
                samples,
                columns,
                #[inline(always)]
                |row, weight| {
                    let [u, slope, _] = terms(row);
                    sums.add_signs(steps, [u, slope], weights(weight));
                },
            );
        }
    }

    /// The solver's tanh takes a third of the time of a loss's own terms.
    fn sum_tanh(&self, rate: f64, samples: Samples<'_>) -> InfluenceSums<f64> {
        with_columns(samples.len().min(SWEEP), |[u, tanhs]| {
            let mut total = InfluenceSums::default();
            for part in pieces(0..samples.len(), SWEEP).map(|part| samples.part(part)) {
                let u = residuals(self.standardizer, part, u);
                total.merge(dispatch!(f64, zero => {
                    tanh_column(zero, rate, u, tanhs);
                    self.add_up(zero, part, [u, tanhs], #[inline(always)] |[u, t]| [u, t, (t * rate).mul_add(-t, rate)])
                }));
            }
            total
        })
    }
}

impl LossPass for InfluencePass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = InfluenceSums<f64>;

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        // 1 − tanh² loses its digits far out, but half of the samples are within a MAD.
        if let (Form::Tanh { rate: rate @ 0.01..4.0 }, Some(_)) = (loss.form(), self.steps) {
            return Ok(self.sum_tanh(rate, samples));
        }
        let (mut total, gain) = (InfluenceSums::default(), self.gain);
        for_each_sweep(loss, self.standardizer, samples, |part, columns| {
            total.merge(dispatch!(f64, zero => {
                self.add_up(zero, part, columns, #[inline(always)] |[u, slope, curvature]| [u, slope * gain, curvature * gain])
            }));
        })?;
        Ok(total)
    }
}

impl Summary for InfluenceSums<f64> {
    fn merge(&mut self, next: Self) {
        let (ours, next) = (self.to_array(), next.to_array());
        *self = Self::from_array(std::array::from_fn(|index| ours[index] + next[index]));
    }

    fn rules_out_nan(&self) -> bool {
        !self.curvatures[2].is_nan()
    }
}

/// Counts the samples, and sums their weights and the squares of those.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct WeightPass;

#[derive(Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct WeightTotals([f64; 3]);

impl WeightTotals {
    #[inline(always)]
    fn of<V: Vector<Real = f64>>(zero: V, samples: Samples<'_>) -> Self {
        let [mut total, mut squares] = [zero; 2];
        for_each_row(
            zero,
            samples,
            [],
            #[inline(always)]
            |[], weight| (total, squares) = (total + weight, weight.mul_add(weight, squares)),
        );
        Self([samples.len() as f64, total.sum(), squares.sum()])
    }
}

impl Pass for WeightPass {
    type Summary = WeightTotals;

    fn summarize(&self, samples: Samples<'_>) -> Result<WeightTotals> {
        Ok(dispatch!(f64, zero => WeightTotals::of(zero, samples)))
    }
}

impl Summary for WeightTotals {
    fn merge(&mut self, next: Self) {
        self.0 = [0, 1, 2].map(|index| self.0[index] + next.0[index]);
    }
}

//! The total loss, measured from a baseline so that far outliers do not drown its differences.

use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{
    COLUMN_LEN, DynResidualLoss, LossPass, Standardizer, for_each_row, map_column, with_columns,
};
use crate::pass::{Summary, pieces};
use crate::scale::Scale;
use crate::simd::{Compensated, Mask, Vector, dispatch};

/// Residuals are capped here, so that sums of their losses stay finite.
const LARGEST: f64 = 1e280;
/// Below this relative change in a far residual, ψ·Δ is more exact than a difference of two ρ.
const SLIGHT: f64 = 1e-7;

/// What each sample's loss is measured from. Either way, it is the same for every trial.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Baseline {
    /// A constant. Where the loss levels off at it, samples out of reach add nothing.
    Level(f64),
    /// The sample's loss at `center`. Its residual counts as far beyond `far`.
    Center { center: f64, far: f64 },
}

/// Sums each sample's loss at the nearest point between `ends`, less its baseline.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct TotalLossPass {
    pub(crate) ends: [f64; 2],
    pub(crate) scale: Scale,
    pub(crate) baseline: Baseline,
}

#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LossSum {
    /// In a plain sum, the errors of repeated samples would add up to more than [`Self::noise`].
    sum: Compensated,
    /// Σw·max(ψ′, 0), for an interval.
    pub(crate) curvature: f64,
    pub(crate) weight: f64,
    pub(crate) count: usize,
    magnitude: f64,
}

impl LossSum {
    pub(crate) fn value(self) -> f64 {
        self.sum.value_or_infinity()
    }

    /// How far rounding may have moved the value.
    pub(crate) fn noise(self) -> f64 {
        8.0 * f64::EPSILON * self.magnitude
    }
}

impl Summary for LossSum {
    fn merge(&mut self, next: Self) {
        self.sum = self.sum + next.sum;
        self.curvature += next.curvature;
        self.weight += next.weight;
        self.count += next.count;
        self.magnitude += next.magnitude;
    }
}

/// One entry for each sample of a block.
struct BaselineColumns<'a> {
    residual: &'a mut [f64],
    base_residual: &'a mut [f64],
    /// The change from the base residual where it is slight, and NaN elsewhere.
    slight_change: &'a mut [f64],
    value: &'a mut [f64],
    base_value: &'a mut [f64],
    slope: &'a mut [f64],
    curvature: &'a mut [f64],
}

impl TotalLossPass {
    fn above_level(
        &self,
        loss: &dyn DynResidualLoss,
        samples: Samples<'_>,
        level: f64,
        [u, values, curvatures]: [&mut [f64]; 3],
    ) -> Result<LossSum> {
        let [low, high] = self.ends;
        let Standardizer { unit, gain, .. } = self.scale.standardizer(low.abs().max(high.abs()));
        let u = dispatch!(f64, zero => map_column(zero, samples.values, u, #[inline(always)] |x| {
            ((x * unit).max(low * unit).min(high * unit) - x * unit) * gain
        }));
        let wanted_curvatures = (low < high).then_some(&mut curvatures[..u.len()]);
        loss.evaluate_at(u, [Some(&mut values[..u.len()]), None, wanted_curvatures])?;
        Ok(dispatch!(f64, zero => Self::add_levels(zero, samples, level, [values, curvatures])))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_levels<V: Vector<Real = f64>>(
        zero: V,
        samples: Samples<'_>,
        level: f64,
        columns: [&[f64]; 2],
    ) -> LossSum {
        let mut sum = Compensated::starting_at(zero);
        let [mut magnitude, mut curvature, mut total] = [zero; 3];
        for_each_row(
            zero,
            samples,
            columns,
            #[inline(always)]
            |[own, own_curvature], weight| {
                sum.push((own - level) * weight);
                // A sample on the level adds exactly nothing, however high that is.
                magnitude = own.eq(level).select(0.0, own + level).mul_add(weight, magnitude);
                curvature = own_curvature.max(0.0).mul_add(weight, curvature);
                total = total + weight;
            },
        );
        let (sum, curvature, weight) = (sum.total(), curvature.sum(), total.sum());
        LossSum { sum, curvature, weight, count: samples.len(), magnitude: magnitude.sum() }
    }

    fn above_center(
        &self,
        loss: &dyn DynResidualLoss,
        samples: Samples<'_>,
        baseline: (f64, f64),
    ) -> Result<LossSum> {
        let len = samples.len();
        with_columns(
            len,
            |[residual, base_residual, slight_change, value, base_value, slope, curvature]| {
                let mut columns = BaselineColumns {
                    residual,
                    base_residual,
                    slight_change,
                    value,
                    base_value,
                    slope,
                    curvature,
                };
                dispatch!(f64, zero => {
                    self.write_residuals(zero, samples.values, baseline, &mut columns)
                });
                let outputs = [&mut *columns.value, &mut *columns.slope, &mut *columns.curvature];
                loss.evaluate_at(
                    &columns.residual[..len],
                    outputs.map(|column| Some(&mut column[..len])),
                )?;
                loss.evaluate_at(
                    &columns.base_residual[..len],
                    [Some(&mut columns.base_value[..len]), None, None],
                )?;
                Ok(dispatch!(f64, zero => Self::add_up(zero, samples, &columns)))
            },
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_residuals<V: Vector<Real = f64>>(
        &self,
        zero: V,
        values: &[f64],
        (center, far): (f64, f64),
        columns: &mut BaselineColumns<'_>,
    ) {
        let standardizer =
            self.scale.standardizer(self.ends[0].abs().max(self.ends[1].abs()).max(center.abs()));
        let (unit, gain) = (standardizer.unit, standardizer.gain);
        for at in (0..values.len()).step_by(V::WIDTH) {
            let x = zero.load_padded(&values[at..], center);
            let nearest = x.max(self.ends[0]).min(self.ends[1]) * unit;
            let residual = (x.mul_add(-unit, nearest) * gain).max(-LARGEST).min(LARGEST);
            let base = x.mul_add(-unit, center * unit) * gain;
            let change = ((nearest - center * unit) * gain).max(-LARGEST).min(LARGEST);
            let is_slight = base.abs().gt(far) & change.abs().lt(base.abs() * SLIGHT);
            let is_slight = is_slight & (x.abs().eq(f64::INFINITY) | change.abs().lt(LARGEST));
            is_slight
                .select(change.mul_add(0.5, base), residual)
                .store(&mut columns.residual[at..]);
            base.max(-LARGEST).min(LARGEST).store(&mut columns.base_residual[at..]);
            is_slight.select(change, f64::NAN).store(&mut columns.slight_change[at..]);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_up<V: Vector<Real = f64>>(
        zero: V,
        samples: Samples<'_>,
        columns: &BaselineColumns<'_>,
    ) -> LossSum {
        let mut sum = Compensated::starting_at(zero);
        let [mut magnitude, mut curvature, mut total] = [zero; 3];
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let (weight, change) =
                (samples.weights_at(zero, at), zero.load(&columns.slight_change[at..]));
            let (own, base) =
                (zero.load(&columns.value[at..]), zero.load(&columns.base_value[at..]));
            let linear = zero.load(&columns.slope[at..]) * change;
            sum.push(change.is_nan().select(own - base, linear) * weight);
            magnitude = change.is_nan().select(own + base, linear.abs()).mul_add(weight, magnitude);
            curvature = zero.load(&columns.curvature[at..]).max(0.0).mul_add(weight, curvature);
            total = total + weight;
        }
        let (sum, curvature, weight) = (sum.total(), curvature.sum(), total.sum());
        LossSum { sum, curvature, weight, count: samples.len(), magnitude: magnitude.sum() }
    }
}

impl LossPass for TotalLossPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = LossSum;

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<LossSum> {
        let mut total = LossSum::default();
        let parts = pieces(0..samples.len(), COLUMN_LEN).map(|part| samples.part(part));
        match self.baseline {
            Baseline::Level(level) => {
                with_columns(samples.len().min(COLUMN_LEN), |[u, value, curvature]| {
                    for part in parts {
                        total.merge(self.above_level(loss, part, level, [u, value, curvature])?);
                    }
                    Ok(total)
                })
            }
            Baseline::Center { center, far } => {
                for part in parts {
                    total.merge(self.above_center(loss, part, (center, far))?);
                }
                Ok(total)
            }
        }
    }
}

//! The total loss, measured from a baseline so that far outliers do not drown its differences.

use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{DynResidualLoss, LossPass, Standardizer, with_columns};
use crate::pass::Summary;
use crate::scale::Scale;
use crate::simd::{Compensated, Mask, Vector, dispatch, inlined};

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
pub(crate) struct LossSum {
    pub(crate) value: f64,
    /// How far rounding may have moved that.
    pub(crate) noise: f64,
    /// Σw·max(ψ′, 0), for an interval.
    pub(crate) curvature: f64,
    pub(crate) weight: f64,
    pub(crate) count: usize,
}

impl From<[Compensated; 5]> for LossSum {
    fn from(sums: [Compensated; 5]) -> Self {
        let [value, size, curvature, weight, count] = sums.map(Compensated::value_or_infinity);
        Self { value, noise: 8.0 * f64::EPSILON * size, curvature, weight, count: count as usize }
    }
}

impl TotalLossPass {
    /// Writes each residual, and the one at the baseline's center. The change between them is NaN
    /// unless it is slight.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_residuals<V: Vector<Real = f64>>(
        &self,
        zero: V,
        values: &[f64],
        out: [&mut [f64]; 3],
    ) {
        let ([low, high], [residuals, bases, changes]) = (self.ends, out);
        let center = if let Baseline::Center { center, .. } = self.baseline { center } else { low };
        let Standardizer { unit, gain, .. } =
            self.scale.standardizer(low.abs().max(high.abs()).max(center.abs()));
        let capped = inlined!(|u: V| u.max(-LARGEST).min(LARGEST));
        for at in (0..values.len()).step_by(V::WIDTH) {
            let x = zero.load_padded(&values[at..], center);
            let nearest = x.max(low).min(high) * unit;
            let mut residual = x.mul_add(-unit, nearest) * gain;
            if let Baseline::Center { far, .. } = self.baseline {
                let base = x.mul_add(-unit, center * unit) * gain;
                let change = capped((nearest - center * unit) * gain);
                let is_slight = base.abs().gt(far) & change.abs().lt(base.abs() * SLIGHT);
                let is_slight = is_slight & (x.abs().eq(f64::INFINITY) | change.abs().lt(LARGEST));
                residual = is_slight.select(change.mul_add(0.5, base), capped(residual));
                capped(base).store(&mut bases[at..]);
                is_slight.select(change, f64::NAN).store(&mut changes[at..]);
            }
            residual.store(&mut residuals[at..]);
        }
    }

    /// In a plain sum, the errors of repeated samples would add up to more than the noise.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_up<V: Vector<Real = f64>>(
        &self,
        zero: V,
        samples: Samples,
        columns: [&[f64]; 5],
    ) -> [Compensated; 5] {
        let ([values, slopes, curvatures, bases, changes], mut at) = (columns, 0);
        let [mut size, mut curvature, mut total] = [zero; 3];
        let mut sum = Compensated::starting_at(zero);
        let add = inlined!(|_, weight: V| {
            let own = zero.load(&values[at..]);
            // A sample on the level adds exactly nothing, however high that is.
            let (term, magnitude) = if let Baseline::Level(level) = self.baseline {
                (own - level, own.eq(level).select(0.0, own + level))
            } else {
                let (base, change) = (zero.load(&bases[at..]), zero.load(&changes[at..]));
                let (linear, is_whole) = (zero.load(&slopes[at..]) * change, change.is_nan());
                (is_whole.select(own - base, linear), is_whole.select(own + base, linear.abs()))
            };
            // What pads the columns may be infinite.
            let magnitude = weight.gt(0.0).select(magnitude, 0.0);
            sum.push(weight.gt(0.0).select(term, 0.0) * weight);
            curvature = zero.load(&curvatures[at..]).max(0.0).mul_add(weight, curvature);
            (size, total, at) = (magnitude.mul_add(weight, size), total + weight, at + V::WIDTH);
        });
        samples.for_each(zero, add);
        let plain =
            [size.sum(), curvature.sum(), total.sum(), samples.len() as f64].map(Compensated::from);
        [sum.total(), plain[0], plain[1], plain[2], plain[3]]
    }
}

impl LossPass for TotalLossPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 5];

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        let has_base = matches!(self.baseline, Baseline::Center { .. });
        with_columns(samples.len().min(BLOCK / 2), |columns| {
            let [u, base_u, change, value, slope, bend, base] = columns;
            let mut total = Self::Summary::default();
            for part in samples.turns(BLOCK / 2) {
                let (x, len) = (part.values, part.len());
                dispatch!(f64, zero => self.write_residuals(zero, x, [u, base_u, change]));
                let slopes = has_base.then_some(&mut slope[..len]);
                let bends = (self.ends[0] < self.ends[1]).then_some(&mut bend[..len]);
                loss.evaluate_at(&u[..len], [Some(&mut value[..len]), slopes, bends])?;
                if has_base {
                    loss.evaluate_at(&base_u[..len], [Some(&mut base[..len]), None, None])?;
                }
                let terms = [&*value, slope, bend, base, change];
                total.merge(dispatch!(f64, zero => self.add_up(zero, part, terms)));
            }
            Ok(total)
        })
    }
}

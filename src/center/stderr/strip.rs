//! The standard errors of many short lanes at once, one in each vector element.

use super::influence::{InfluenceSums, MadSteps, SUMS, SampleSize, both_weights};
use crate::Result;
use crate::center::solver::{Fit, Plan, StripSweep, WeightKind, has_standard_error};
use crate::kernel::Standardizer;
use crate::scale::Scale;
use crate::select::{Order, Strip};
use crate::simd::{Vector, dispatch};

/// Fills in the standard errors of a strip's lanes, whose centers `fits` has. The `scales` are given
/// unless they are the MADs. The `weight_units` count only if the strip has weights.
pub(crate) fn strip_standard_errors(
    plan: &Plan<'_>,
    (strip, order): (Strip<'_>, &Order),
    scales: Option<&[f64]>,
    weight_units: &[f64],
    sweep: &mut StripSweep,
    fits: &mut [Fit],
) -> Result<()> {
    let Some(kind) = plan.goal.weight_kind() else { return Ok(()) };
    let scale_of = |lane| Scale::new(scales.map(|scales| scales[lane]), order.deviation[lane]);
    let [mut center, mut unit, mut gain, mut errors] = [(); 4].map(|()| vec![0.0; strip.width]);
    for (lane, fit) in fits.iter().enumerate() {
        if has_standard_error(plan, fit.center, scale_of(lane)) {
            Standardizer { center: center[lane], unit: unit[lane], gain: gain[lane] } =
                scale_of(lane).standardizer(fit.center);
        }
    }
    let standardizers = Standardizer { center: &center[..], unit: &unit, gain: &gain };
    let lanes =
        Lanes { strip, order, standardizers, weight_units, has_mad: scales.is_none(), kind };
    dispatch!(f64, zero => lanes.errors(zero, plan, sweep, &mut errors))?;
    for (lane, fit) in fits.iter_mut().enumerate().filter(|(lane, _)| unit[*lane] > 0.0) {
        fit.stderr = scale_of(lane).length(errors[lane]);
    }
    Ok(())
}

struct Lanes<'a> {
    strip: Strip<'a>,
    order: &'a Order,
    standardizers: Standardizer<&'a [f64]>,
    weight_units: &'a [f64],
    has_mad: bool,
    kind: WeightKind,
}

impl Lanes<'_> {
    #[inline(always)]
    fn standardizer<V: Vector<Real = f64>>(&self, zero: V, at: usize) -> Standardizer<V> {
        let Standardizer { center, unit, gain } = self.standardizers;
        Standardizer {
            center: zero.load(&center[at..]),
            unit: zero.load(&unit[at..]),
            gain: zero.load(&gain[at..]),
        }
    }

    #[inline(always)]
    fn size<V: Vector<Real = f64>>(&self, zero: V, at: usize) -> SampleSize<V> {
        let count = zero.load(&self.order.count[at..]);
        let Some(weights) = self.strip.weights else {
            return SampleSize::new(self.kind, [count; 3], zero.splat(1.0));
        };
        let [mut total, mut squares] = [zero; 2];
        for row in weights.chunks_exact(self.strip.width) {
            let weight = zero.load(&row[at..]);
            (total, squares) = (total + weight, weight.mul_add(weight, squares));
        }
        SampleSize::new(self.kind, [count, total, squares], zero.load(&self.weight_units[at..]))
    }

    /// In units of each lane's scale.
    #[inline(always)]
    fn errors<V: Vector<Real = f64>>(
        &self,
        zero: V,
        plan: &Plan<'_>,
        sweep: &mut StripSweep,
        errors: &mut [f64],
    ) -> Result<()> {
        let (strip, gain) = (self.strip, plan.slope_gain());
        let vectors: Vec<_> = (0..strip.width).step_by(V::WIDTH).collect();
        // Ahead of the sums, which would otherwise wait for each logarithm.
        let mut sizes = Vec::with_capacity(vectors.len());
        for &at in &vectors {
            let size = self.size(zero, at);
            sizes.push((size, size.bandwidth()));
        }
        sweep.evaluate(
            zero,
            plan.loss,
            strip,
            &vectors,
            #[inline(always)]
            |at| self.standardizer(zero, at),
            #[inline(always)]
            |at, terms| {
                let (size, bandwidth) = sizes[at / V::WIDTH];
                let median =
                    self.standardizer(zero, at).residual(zero.load(&self.order.median[at..]));
                let mut sums = InfluenceSums::from_array([zero; SUMS]);
                terms.for_each_row(
                    zero,
                    #[inline(always)]
                    |[u, slope, curvature], weight| {
                        let weights = both_weights(self.kind, weight);
                        sums.add_squares([u, slope * gain, curvature * gain], weights);
                        sums.add_signs(MadSteps { median, bandwidth }, [u, slope * gain], weights);
                    },
                );
                sums.standard_error(size, bandwidth, self.has_mad).store(&mut errors[at..]);
            },
        )
    }
}

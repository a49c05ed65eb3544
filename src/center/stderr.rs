//! The standard error of a center, for one lane or for a strip of short ones.

use crate::Result;
use crate::center::solver::{Extent, Fit, Plan, PsiPass, StripSweep, has_standard_error};
use crate::kernel::{LossPass, PsiSums, Standardizer};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::Scale;
use crate::select::{Lane, Strip};
use crate::simd::{Vector, dispatch};

pub(crate) fn standard_error(
    plan: &Plan<'_>,
    lane: &mut impl Lane,
    center: f64,
    mut scale: Scale,
) -> LaneResult<f64> {
    if plan.form == Form::Mean && center.is_finite() {
        // Any scale gives the same error, and this one keeps the squares in range.
        scale = Scale::fixed(lane.run(&Extent)?.half_range().max(f64::MIN_POSITIVE));
    }
    if !has_standard_error(plan, center, scale) {
        return Ok(f64::NAN);
    }
    let sums = lane.run(
        &PsiPass { standardizer: scale.standardizer(center), extra: plan.squares() }
            .with(plan.loss),
    )?;
    Ok(sums.standard_error(plan, scale, lane.weight_unit()))
}

/// Fills in the standard errors of a strip's lanes, whose centers `fits` has.
pub(crate) fn strip_standard_errors(
    plan: &Plan<'_>,
    strip: Strip<'_>,
    fits: &mut [Fit],
    scale_of: impl Fn(usize) -> Scale,
    weight_unit: impl Fn(usize) -> f64,
) -> Result<()> {
    let [mut center, mut unit, mut gain] = [(); 3].map(|()| vec![0.0; strip.width]);
    for (lane, fit) in fits.iter().enumerate() {
        if has_standard_error(plan, fit.center, scale_of(lane)) {
            Standardizer { center: center[lane], unit: unit[lane], gain: gain[lane] } =
                scale_of(lane).standardizer(fit.center);
        }
    }
    let standardizers = Standardizer { center: &center[..], unit: &unit, gain: &gain };
    let mut sums = [(); 4].map(|()| vec![0.0; strip.width]);
    dispatch!(f64, zero => sum_squares(zero, plan, strip, standardizers, &mut sums))?;
    for (lane, fit) in fits.iter_mut().enumerate().filter(|(lane, _)| unit[*lane] > 0.0) {
        let sums = PsiSums::from_array(sums.each_ref().map(|column| column[lane]));
        fit.stderr = sums.standard_error(plan, scale_of(lane), weight_unit(lane));
    }
    Ok(())
}

#[inline(always)]
fn sum_squares<V: Vector<Real = f64>>(
    zero: V,
    plan: &Plan<'_>,
    strip: Strip<'_>,
    Standardizer { center, unit, gain }: Standardizer<&[f64]>,
    out: &mut [Vec<f64>; 4],
) -> Result<()> {
    let vectors: Vec<_> = (0..strip.width).step_by(V::WIDTH).collect();
    StripSweep::default().sum(
        zero,
        (plan.loss, plan.squares()),
        strip,
        &vectors,
        #[inline(always)]
        |at| Standardizer {
            center: zero.load(&center[at..]),
            unit: zero.load(&unit[at..]),
            gain: zero.load(&gain[at..]),
        },
        #[inline(always)]
        |at, sums| {
            for (column, sum) in out.iter_mut().zip(sums.to_array()) {
                sum.store(&mut column[at..]);
            }
        },
    )
}

//! The sums of ψ and ψ′ at a trial center, for any loss, and what they tell.

use super::newton::{Newton, Probe};
use super::plan::{Plan, is_in_range};
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{
    DynResidualLoss, LossPass, Precision, Standardizer, TURN, TermColumns, sum_in_turns,
};
use crate::loss::Form;
use crate::loss::residual::Huber;
use crate::pass::{LaneResult, Passes};
use crate::scale::Scale;
use crate::simd::{Compensated, Interleaved, Mask, Real, Scalar, Vector, dispatch};

/// What the last of [`PsiSums`] is.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Extra<N> {
    /// The weight of the samples whose |ψ| is below this.
    WeightBelow(N),
    /// Σψ(u)/u.
    Secants,
}

/// Weighted sums over the samples. A ψ that clips is taken to have a slope of 1.
#[derive(Clone, Copy)]
pub(crate) struct PsiSums<N = Scalar> {
    pub(crate) slope: N,
    pub(crate) curvature: N,
    /// Σ|ψ|, which sets the rounding error of Σψ.
    pub(crate) magnitude: N,
    pub(crate) extra: N,
}

impl<N> PsiSums<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn from_array([slope, curvature, magnitude, extra]: [N; 4]) -> Self {
        Self { slope, curvature, magnitude, extra }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn into_array(self) -> [N; 4] {
        [self.slope, self.curvature, self.magnitude, self.extra]
    }
}

impl Plan<'_> {
    /// The extra sum that a search needs, whose trials are resolved to `blur` in units of s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn extra<V: Vector>(&self, blur: V) -> Extra<V> {
        let (limit, slope) = match self.form {
            _ if self.bounds.is_some() => return Extra::Secants,
            Form::Clipped { threshold } => (threshold, 1.0),
            Form::General => {
                (self.limits[0].min(self.limits[1]), self.curvature_at_zero.min(f64::MAX))
            }
            _ => (f64::INFINITY, 0.0),
        };
        // A sample that rounding has moved off the edge of a flat minimum must not seem to be
        // inside.
        Extra::WeightBelow(blur.mul_add(-4.0 * slope, limit * (1.0 - 1e-6)))
    }
}

impl<V: Vector<Real: Precision>> PsiSums<V> {
    /// Each element of the result has the sums of that element of the `samples`' vectors.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(
        loss: &dyn DynResidualLoss,
        (standardizer, extra): (Standardizer<V>, Extra<V>),
        samples: Samples<'_, V::Real>,
        columns: &mut TermColumns<V::Real>,
    ) -> Result<Self> {
        let zero = standardizer.unit.splat(0.0);
        let mut sums = Self { slope: zero, curvature: zero, magnitude: zero, extra: zero };
        if let (Form::Clipped { threshold }, Extra::WeightBelow(limit)) = (loss.form(), extra) {
            // This costs less than the loops around a call of the loss.
            samples.for_each_weight(
                zero,
                #[inline(always)]
                |at, weight| {
                    let u = standardizer.residual(zero.load_padded(&samples.values[at..], 0.0));
                    let pull = u.abs().min(threshold) * weight;
                    (sums.slope, sums.magnitude) =
                        (sums.slope + pull.copysign(u), sums.magnitude + pull);
                    sums.curvature = sums.curvature + u.abs().lt(limit).select(weight, 0.0);
                },
            );
            return Ok(Self { extra: sums.curvature, ..sums });
        }
        columns.for_each(
            (loss, None),
            standardizer,
            samples,
            #[inline(always)]
            |[u, slope, curvature], weight| {
                let pull = slope * weight;
                (sums.slope, sums.magnitude) = (sums.slope + pull, sums.magnitude + pull.abs());
                sums.curvature = curvature.mul_add(weight, sums.curvature);
                sums.extra = sums.extra
                    + match extra {
                        Extra::WeightBelow(limit) => slope.abs().ge(limit).select(0.0, weight),
                        Extra::Secants => u.eq(0.0).select(curvature, slope / u) * weight,
                    };
            },
        )?;
        Ok(sums)
    }
}

impl<V: Vector> PsiSums<V> {
    /// Whether rounding in Σψ, a sum of so many terms in a row, moves the root by less than
    /// `tolerance`, in units of s. It does not where ψ has saturated, overflowed or underflowed.
    /// With every sample clipped, the root may be only one end of a flat minimum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_trustworthy(&self, terms: V, tolerance: V) -> V::Mask {
        let rounding = self.magnitude * rounding_of_sum(terms);
        self.extra.gt(0.0)
            & self.magnitude.gt(V::Real::pick(1e-25, 1e-200))
            & self.curvature.lt(f64::INFINITY)
            & rounding.le(tolerance.min(V::Real::pick(1e30, 1e290)) * self.curvature)
    }

    /// Twice the step of iteratively reweighted least squares (Beaton and Tukey, 1974) still goes
    /// downhill, so that is the reach unless the loss `is_convex`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn probe(&self, is_convex: bool) -> Probe<V> {
        // A slope that is only rounding should not move a center that is exact.
        let is_noise = self.slope.abs().lt(self.magnitude * (V::Real::ULP / 2.0));
        let reach = if is_convex {
            self.slope.splat(f64::INFINITY)
        } else {
            self.slope.abs() / self.extra * 2.0
        };
        Probe { slope: is_noise.select(0.0, self.slope), curvature: self.curvature, reach }
    }
}

/// The error of a sum in turns of so many values of ψ, as a share of the sum of their sizes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn rounding_of_sum<V: Vector>(terms: V) -> V {
    let in_a_row = terms.min(terms.mul_add(1.0 / TURN as f64, TURN as f64));
    in_a_row.mul_add(V::Real::ULP / 16.0, 3.0 * V::Real::ULP)
}

#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PsiPass {
    pub(crate) standardizer: Standardizer<f64>,
    extra: Extra<Scalar>,
    allows_single: bool,
}

impl PsiPass {
    pub(crate) fn new(plan: &Plan<'_>, center: f64, scale: Scale, tolerance: f64) -> Self {
        let extra = plan.extra(Scalar(scale.residual(tolerance)));
        Self { standardizer: scale.standardizer(center), extra, allows_single: false }
    }

    pub(crate) fn sums(totals: [Compensated; 4]) -> PsiSums {
        PsiSums::from_array(totals.map(|total| Scalar(total.value_or_infinity())))
    }

    fn add_up<T: Precision>(
        &self,
        loss: &dyn DynResidualLoss,
        samples: Samples<'_, T>,
    ) -> Result<[Compensated; 4]> {
        let mut columns = TermColumns::default();
        dispatch!(T, zero => {
            let zero = Interleaved::of(zero);
            let extra = match self.extra {
                Extra::WeightBelow(limit) => Extra::WeightBelow(zero.splat(limit.0)),
                Extra::Secants => Extra::Secants,
            };
            let trial = (self.standardizer.splat(zero), extra);
            sum_in_turns(zero, samples, #[inline(always)] |turn| {
                PsiSums::of(loss, trial, turn, &mut columns).map(PsiSums::into_array)
            })
        })
    }
}

impl LossPass for PsiPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 4];

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary> {
        self.add_up(loss, samples)
    }

    fn summarize_single(
        &self,
        loss: &dyn DynResidualLoss,
        values: &[f32],
    ) -> Option<Self::Summary> {
        self.allows_single.then(|| self.add_up(loss, Samples::unweighted(values)).ok())?
    }
}

/// The root of a convex loss, from its sums at each trial center, unless rounding could hide it.
/// Those sums have the rounding of `T`.
pub(crate) fn newton_root<T: Real>(
    form: Form,
    (start, scale, tolerance): (f64, f64, f64),
    mut sums_at: impl FnMut(f64, f64) -> LaneResult<PsiSums>,
) -> LaneResult<Option<f64>> {
    let mut newton = Newton::of_lane(form, start, scale, tolerance.max(start.abs() * T::ULP / 4.0));
    while is_in_range(newton.at.0, scale) {
        let sums = sums_at(newton.at.0, newton.tolerance().0)?;
        if !sums
            .is_trustworthy(Scalar(TURN as f64), newton.tolerance() / scale * (f64::ULP / T::ULP))
        {
            break;
        }
        if let Some(center) = newton.root_after(sums.probe(true)) {
            return Ok(Some(center));
        }
    }
    Ok(None)
}

/// As [`newton_root`], by passes over a lane in `T`.
pub(crate) fn lane_root<T: Real>(
    plan: &Plan<'_>,
    lane: &mut impl Passes,
    (start, scale, tolerance): (f64, Scale, f64),
) -> LaneResult<Option<f64>> {
    newton_root::<T>(plan.form, (start, scale.value(), tolerance), |center, tolerance| {
        let pass = PsiPass::new(plan, center, scale, tolerance);
        let allows_single = T::IS_SINGLE && pass.standardizer.suits_single();
        Ok(PsiPass::sums(lane.run(&PsiPass { allows_single, ..pass }.with(plan.loss))?))
    })
}

/// The threshold at which Huber's center is nearest that of tanh.
const LIKE_TANH: f64 = 1.1;

/// As [`one_step`], with a lane in each vector element. It is how far to step back, as a residual.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn huber_step<V: Vector>(
    standardizer: Standardizer<V>,
    samples: Samples<'_, V::Real>,
) -> V {
    let zero = standardizer.unit.splat(0.0);
    let [mut slope, mut curvature] = [zero; 2];
    samples.for_each_weight(
        zero,
        #[inline(always)]
        |at, weight| {
            let u = standardizer.residual(zero.load(&samples.values[at..]));
            slope = u.max(-LIKE_TANH).min(LIKE_TANH).mul_add(weight, slope);
            curvature = curvature + u.abs().lt(LIKE_TANH).select(weight, 0.0);
        },
    );
    let step = slope / curvature;
    // A step that is only rounding would move a center that is exact.
    (step.abs().lt(1.5) & step.abs().gt(0.01)).select(step, 0.0)
}

/// One Newton step of Huber's loss from the `median`. It costs a fifth of a pass of tanh, and lands
/// so near the root of tanh((c − x)/`threshold`) that one such pass is enough.
pub(crate) fn one_step(lane: &mut impl Passes, median: f64, threshold: f64) -> LaneResult<f64> {
    let huber = Huber::new(LIKE_TANH)?;
    let (standardizer, extra) =
        (Scale::fixed(threshold).standardizer(median), Extra::WeightBelow(Scalar(huber.delta())));
    let sums = PsiPass::sums(
        lane.run(&PsiPass { standardizer, extra, allows_single: false }.with(&huber))?,
    );
    let step = (sums.slope / sums.curvature).0;
    Ok(if step.abs() < 1.0 { median - step * threshold } else { median })
}

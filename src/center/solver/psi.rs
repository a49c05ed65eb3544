//! The sums of ψ and ψ′ at a trial center, for any loss, and what they tell.

use super::newton::Probe;
use crate::Result;
use crate::kernel::{FloatVector, Residuals, Standardizer, Summed, Sums};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::simd::{Mask, Real, Vector, inlined};

/// Takes the [`PsiSums`]. It is given the |ψ| below which a sample counts as inside.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pulls {
    pub(super) is_convex: bool,
}

/// Σψ, Σψ′, Σ|ψ|, and the weight inside if the loss is convex or else Σψ(u)/u. A ψ that clips is
/// taken to have a slope of 1.
#[derive(Clone, Copy)]
pub(crate) struct PsiSums<V>(pub(crate) [V; 4]);

impl Sums<1, 4> for Pulls {
    const SUITS_SINGLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, [limit]: [V; 1], mut all: Residuals<'_, V>) -> Result<[V; 4]> {
        let [mut slope, mut curvature, mut magnitude, mut last] = all.zeros();
        if let Form::Clipped { threshold } = all.loss.form() {
            // This costs less than the loops around a call of the loss.
            all.for_each(inlined!(|u: V, weight| {
                let pull = u.abs().min(threshold) * weight;
                (slope, magnitude) = (slope + pull.copysign(u), magnitude + pull);
                curvature = curvature + u.abs().lt(limit).select(weight, 0.0);
            }));
            return Ok([slope, curvature, magnitude, curvature]);
        }
        all.for_each_term(inlined!(|[u, pull, bend]: [V; 3], weight| {
            (slope, magnitude) = (slope + pull * weight, magnitude + (pull * weight).abs());
            curvature = bend.mul_add(weight, curvature);
            last = match self.is_convex {
                true => last + pull.abs().ge(limit).select(0.0, weight),
                false => u.eq(0.0).select(bend, pull / u).mul_add(weight, last),
            };
        }))?;
        Ok([slope, curvature, magnitude, last])
    }
}

impl<V: Vector> PsiSums<V> {
    /// Whether this `rounding` of Σψ moves the root by less than `tolerance`. It does not where ψ
    /// has saturated, overflowed or underflowed. With no sample inside, the root may be only one
    /// end of a flat minimum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn is_trustworthy(self, rounding: V, tolerance: V) -> V::Mask {
        let Self([_, curvature, magnitude, inside]) = self;
        inside.gt(0.0)
            & magnitude.gt(V::Real::pick(1e-25, 1e-200))
            & curvature.lt(f64::INFINITY)
            & (magnitude * rounding).le(tolerance.min(V::Real::pick(1e30, 1e290)) * curvature)
    }

    /// Twice the step of iteratively reweighted least squares (Beaton and Tukey, 1974) still goes
    /// downhill, so that is the reach unless the loss `is_convex`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn probe(self, is_convex: bool) -> Probe<V> {
        let Self([slope, curvature, magnitude, secants]) = self;
        // A slope that is only rounding should not move a center that is exact.
        let is_noise = slope.abs().lt(magnitude * (V::Real::ULP / 2.0));
        let reach =
            if is_convex { slope.splat(f64::INFINITY) } else { slope.abs() / secants * 2.0 };
        Probe { slope: is_noise.select(0.0, slope), curvature, reach }
    }
}

/// Σψ and Σψ′ of the Huber loss whose center is nearest that of tanh.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LikeTanh;

impl Sums<0, 2> for LikeTanh {
    const SUITS_SINGLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], all: Residuals<'_, V>) -> Result<[V; 2]> {
        let ([mut slope, mut curvature], threshold) = (all.zeros(), 1.1);
        all.for_each(inlined!(|u: V, weight| {
            slope = u.max(-threshold).min(threshold).mul_add(weight, slope);
            curvature = curvature + u.abs().lt(threshold).select(weight, 0.0);
        }));
        Ok([slope, curvature])
    }
}

impl LikeTanh {
    /// How far one Newton step goes back. It costs a fifth of a pass of tanh, and lands so near the
    /// root that one such pass is enough.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn step<V: Vector>(
        lanes: &mut impl Summed<V>,
        at: Standardizer<V>,
    ) -> LaneResult<V> {
        let [slope, curvature] = lanes.sum(Self, at, [])?;
        let step = slope / curvature;
        // A step that is only rounding would move a center that is exact.
        Ok((step.abs().lt(1.5) & step.abs().gt(0.01)).select(step, 0.0))
    }
}

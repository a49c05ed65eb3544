//! The sums of a ψ that is a clipped line. It costs less than the sweeps around it, so here it has
//! a loop of its own.

use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{PsiSums, Standardizer};
use crate::pass::Pass;
use crate::simd::{Mask, Vector, dispatch};

/// Sums ψ(u) = u, clipped to ±`threshold`. The extra sum is the weight well within that.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ClippedPass {
    pub(crate) standardizer: Standardizer<f64>,
    pub(crate) threshold: f64,
}

impl ClippedPass {
    #[inline(always)]
    fn sum<V: Vector<Real = f64>, const WEIGHTED: bool>(
        &self,
        zero: V,
        samples: Samples<'_>,
    ) -> PsiSums<f64> {
        let (standardizer, threshold) = (self.standardizer.splat(zero), self.threshold);
        let [mut slope, mut curvature, mut magnitude, mut extra] = [zero; 4];
        samples.for_each_vector::<V, WEIGHTED>(
            zero,
            f64::NAN,
            #[inline(always)]
            |x, weight| {
                let (u, weight) =
                    (standardizer.residual(x), if WEIGHTED { weight } else { zero.splat(1.0) });
                let pull = u.is_nan().select(0.0, u.abs().min(threshold)) * weight;
                (slope, magnitude) = (slope + pull.copysign(u), magnitude + pull);
                curvature = curvature + u.abs().le(threshold).select(weight, 0.0);
                extra = extra + u.abs().lt(threshold * (1.0 - 1e-6)).select(weight, 0.0);
            },
        );
        PsiSums::from_array([slope.sum(), curvature.sum(), magnitude.sum(), extra.sum()])
    }
}

impl Pass for ClippedPass {
    const BLOCK: usize = 2 * BLOCK;
    type Summary = PsiSums<f64>;

    fn summarize(&self, samples: Samples<'_>) -> Result<PsiSums<f64>> {
        Ok(match samples.weights {
            Some(_) => dispatch!(f64, zero => self.sum::<_, true>(zero, samples)),
            None => dispatch!(f64, zero => self.sum::<_, false>(zero, samples)),
        })
    }
}

//! The sums of ψ and ψ′ that the center's solver steps by.

use super::columns::{SWEEP, Standardizer, for_each_row, residuals, with_columns};
use super::residual::DynResidualLoss;
use crate::Result;
use crate::data::Samples;
use crate::pass::{Summary, pieces};
use crate::simd::{Mask, Vector, dispatch};

/// Which optional sums [`PsiSums`] takes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Extra {
    /// The weight of the samples whose |ψ| is below this.
    WeightBelow(f64),
    /// Σψ(u)/u.
    Secants,
}

/// Weighted sums over the samples, of one lane or of a vector of lanes.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PsiSums<N> {
    pub(crate) slope: N,
    pub(crate) curvature: N,
    /// Σ|ψ|, which sets the rounding error of Σψ.
    pub(crate) magnitude: N,
    pub(crate) extra: N,
}

impl<N: Copy> PsiSums<N> {
    #[inline(always)]
    pub(crate) fn from_array([slope, curvature, magnitude, extra]: [N; 4]) -> Self {
        Self { slope, curvature, magnitude, extra }
    }

    #[inline(always)]
    pub(crate) fn to_array(self) -> [N; 4] {
        [self.slope, self.curvature, self.magnitude, self.extra]
    }
}

impl<V: Vector> PsiSums<V> {
    #[inline(always)]
    pub(crate) fn add(&mut self, extra: Extra, [u, slope, curvature]: [V; 3], weight: V) {
        let pull = slope * weight;
        self.slope = self.slope + pull;
        self.curvature = curvature.mul_add(weight, self.curvature);
        self.magnitude = self.magnitude + pull.abs();
        self.extra = self.extra
            + match extra {
                Extra::WeightBelow(limit) => slope.abs().ge(limit).select(0.0, weight),
                Extra::Secants => u.eq(0.0).select(curvature, slope / u) * weight,
            };
    }
}

impl Summary for PsiSums<f64> {
    fn merge(&mut self, next: Self) {
        let (ours, next) = (self.to_array(), next.to_array());
        *self = Self::from_array(std::array::from_fn(|index| ours[index] + next[index]));
    }
}

/// The sums of any number of samples.
pub(crate) fn sum_psi(
    loss: &dyn DynResidualLoss,
    standardizer: Standardizer<f64>,
    extra: Extra,
    samples: Samples<'_>,
) -> Result<PsiSums<f64>> {
    let mut total = PsiSums::default();
    for_each_sweep(loss, standardizer, samples, |part, columns| {
        total.merge(dispatch!(f64, zero => add_up(zero, extra, part, columns)));
    })?;
    Ok(total)
}

/// Hands `visit` some of the samples at a time, with their padded columns of u, ψ and ψ′.
pub(crate) fn for_each_sweep(
    loss: &dyn DynResidualLoss,
    standardizer: Standardizer<f64>,
    samples: Samples<'_>,
    mut visit: impl FnMut(Samples<'_>, [&[f64]; 3]),
) -> Result<()> {
    with_columns(samples.len().min(SWEEP), |[u, slope, curvature]| {
        for part in pieces(0..samples.len(), SWEEP).map(|part| samples.part(part)) {
            let u = residuals(standardizer, part, u);
            loss.evaluate_at(
                u,
                [None, Some(&mut slope[..u.len()]), Some(&mut curvature[..u.len()])],
            )?;
            visit(part, [u, slope, curvature]);
        }
        Ok(())
    })
}

#[inline(always)]
fn add_up<V: Vector<Real = f64>>(
    zero: V,
    extra: Extra,
    samples: Samples<'_>,
    columns: [&[f64]; 3],
) -> PsiSums<f64> {
    let mut sums = PsiSums::from_array([zero; 4]);
    for_each_row(
        zero,
        samples,
        columns,
        #[inline(always)]
        |terms, weight| sums.add(extra, terms, weight),
    );
    let PsiSums { slope, curvature, magnitude, extra } = sums;
    PsiSums::from_array([slope.sum(), curvature.sum(), magnitude.sum(), extra.sum()])
}

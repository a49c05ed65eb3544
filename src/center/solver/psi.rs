//! The sums of ψ and ψ′ at a trial center, for any loss, and what they tell.

use super::newton::{BracketedNewton, Probe};
use super::plan::Plan;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{DynResidualLoss, Extra, LossPass, PsiSums, Standardizer, sum_psi};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::Scale;

#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PsiPass {
    pub(crate) standardizer: Standardizer<f64>,
    pub(crate) extra: Extra,
}

impl LossPass for PsiPass {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = PsiSums<f64>;

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<PsiSums<f64>> {
        sum_psi(loss, self.standardizer, self.extra, samples)
    }
}

impl Plan<'_> {
    /// The extra sum that [`PsiSums::is_trustworthy`] needs.
    pub(crate) fn unclipped_weight(&self) -> Extra {
        let can_be_flat = matches!(self.form, Form::General | Form::Clipped { .. });
        let limit = if can_be_flat { self.limits[0].min(self.limits[1]) } else { f64::INFINITY };
        Extra::WeightBelow(limit * (1.0 - 1e-6))
    }

    /// The factor that keeps the squares of ψ in range.
    pub(crate) fn slope_gain(&self) -> f64 {
        Some(self.curvature_at_zero.recip()).filter(|gain| gain.is_normal()).unwrap_or(1.0)
    }
}

impl PsiSums<f64> {
    /// Whether rounding in Σψ moves the root by less than `tolerance`. It does not where ψ has
    /// saturated, overflowed or underflowed. With every sample clipped, the root may be only one
    /// end of a flat minimum.
    pub(crate) fn is_trustworthy(&self, scale: Scale, tolerance: f64) -> bool {
        let rounding = scale.length(self.magnitude / self.curvature) * (4.0 * f64::EPSILON);
        self.extra > 0.0 && self.magnitude > 1e-200 && (0.0..=tolerance).contains(&rounding)
    }

    pub(crate) fn probe(&self) -> Probe {
        // A slope that is only rounding should not move a center that is exact.
        let is_noise = self.slope.abs() < self.magnitude * (f64::EPSILON / 2.0);
        let slope = if is_noise { 0.0 } else { self.slope };
        Probe { slope, curvature: self.curvature, reach: f64::INFINITY }
    }
}

/// The root of a convex loss, from its sums at each trial center, unless rounding could hide it.
pub(crate) fn newton_root(
    form: Form,
    start: f64,
    scale: Scale,
    tolerance: f64,
    mut sums_at: impl FnMut(f64) -> LaneResult<PsiSums<f64>>,
) -> LaneResult<Option<f64>> {
    let mut newton = BracketedNewton::new(form, start, scale, tolerance);
    loop {
        let sums = sums_at(newton.at)?;
        if !sums.is_trustworthy(scale, newton.tolerance()) {
            return Ok(None);
        }
        if let Some(center) = newton.advance(sums.probe()) {
            return Ok(Some(center));
        }
    }
}

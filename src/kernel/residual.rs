//! A residual loss behind the block seam, with what the solver asks of it.

use super::block::{Block, BlockLoss, Outputs, apply};
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::loss::{Form, Residual, ResidualLoss};
use crate::pass::{Pass, Summary, Wire};
use crate::simd::{Vector, dispatch};

/// A residual loss that can be chosen at run time. The methods mirror [`ResidualLoss`].
pub(crate) trait DynResidualLoss: BlockLoss {
    fn is_convex(&self) -> bool;
    #[cfg(feature = "python")]
    fn offset(&self) -> f64;
    fn form(&self) -> Form;

    /// Fills `log_gap` and `decay` and returns true, if the loss knows its tail. The length must be
    /// a multiple of [`MAX_WIDTH`].
    fn tails(&self, _r: &[f64], _log_gap: &mut [f64], _decay: &mut [f64]) -> bool {
        false
    }

    /// Whether ρ(−r) = ρ(r), judged at a few sizes.
    fn is_symmetric(&self) -> Result<bool> {
        let sizes = [1e-6, 0.01, 0.3, 1.0, 3.0, 100.0, 1e6, f64::INFINITY];
        let (mut left, mut right) = ([0.0; 8], [0.0; 8]);
        self.evaluate_at(&sizes.map(|size| -size), [None, Some(&mut left), None])?;
        self.evaluate_at(&sizes, [None, Some(&mut right), None])?;
        Ok(!left.iter().zip(right).any(|(left, right)| (left + right).abs() > 1e-9 * right.abs()))
    }

    /// ψ and ψ′ at one residual.
    fn derivatives_at(&self, r: f64) -> Result<[f64; 2]> {
        let (mut slope, mut curvature) = ([0.0], [0.0]);
        self.evaluate_at(&[r], [None, Some(&mut slope), Some(&mut curvature)])?;
        Ok([slope[0], curvature[0]])
    }

    /// ρ, ψ and ψ′ at up to [`BLOCK`] residuals.
    fn evaluate_at<'a>(&self, r: &'a [f64], outputs: Outputs<'a, f64>) -> Result<()> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        self.evaluate(Block { y_true: &ZEROS[..r.len()], y_pred: r, outputs })
    }
}

impl<L: ResidualLoss> BlockLoss for L {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(&Residual(self), block);
        Ok(())
    }

    fn evaluates_single(&self) -> bool {
        self.suits_single()
    }

    fn evaluate_single(&self, block: Block<'_, f32>) -> Result<()> {
        // For most losses this is a constant, which spares compiling their `f32` loops.
        if self.suits_single() {
            apply(&Residual(self), block);
        }
        Ok(())
    }
}

impl<L: ResidualLoss> DynResidualLoss for L {
    fn is_convex(&self) -> bool {
        ResidualLoss::is_convex(self)
    }

    #[cfg(feature = "python")]
    fn offset(&self) -> f64 {
        ResidualLoss::offset(self)
    }

    fn form(&self) -> Form {
        ResidualLoss::form(self)
    }

    fn tails(&self, r: &[f64], log_gap: &mut [f64], decay: &mut [f64]) -> bool {
        dispatch!(f64, zero => tails(zero, self, r, log_gap, decay))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn tails<V: Vector<Real = f64>>(
    zero: V,
    loss: &impl ResidualLoss,
    r: &[f64],
    log_gap: &mut [f64],
    decay: &mut [f64],
) -> bool {
    for at in (0..r.len()).step_by(V::WIDTH) {
        let Some(tail) = loss.tail(zero.load(&r[at..])) else { return false };
        tail.log_gap.store(&mut log_gap[at..]);
        tail.decay.store(&mut decay[at..]);
    }
    true
}

/// A [`Pass`] that applies a loss. The loss is not part of it, because it cannot travel with it.
pub(crate) trait LossPass: Sync + Wire + Sized {
    const BLOCK: usize = BLOCK;
    type Summary: Summary;

    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary>;

    fn summarize_single(&self, _: &dyn DynResidualLoss, _values: &[f32]) -> Option<Self::Summary> {
        None
    }

    fn with(self, loss: &dyn DynResidualLoss) -> WithLoss<'_, Self> {
        WithLoss { pass: self, loss }
    }
}

#[cfg_attr(feature = "python", derive(serde::Serialize))]
pub(crate) struct WithLoss<'a, P> {
    pub(crate) pass: P,
    #[cfg_attr(feature = "python", serde(skip))]
    loss: &'a dyn DynResidualLoss,
}

impl<P: LossPass> Pass for WithLoss<'_, P> {
    const BLOCK: usize = P::BLOCK;
    type Summary = P::Summary;

    fn summarize(&self, samples: Samples<'_>) -> Result<P::Summary> {
        self.pass.summarize(self.loss, samples)
    }

    fn summarize_single(&self, values: &[f32]) -> Option<P::Summary> {
        self.pass.summarize_single(self.loss, values)
    }
}

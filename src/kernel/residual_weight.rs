//! The weight ψ(r)/r that a residual gets in iteratively reweighted least squares (IRLS).

use super::block::{Block, BlockLoss};
use super::residual::DynResidualLoss;
use crate::Result;
use crate::data::BLOCK;
use crate::loss::irls_weight;

/// Stands in for a loss, and gives ψ(r)/r as its value.
pub(crate) struct ResidualWeight<'a>(pub(crate) &'a dyn DynResidualLoss);

impl BlockLoss for ResidualWeight<'_> {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        let Block { y_true, y_pred, outputs: [Some(weights), ..] } = block else { return Ok(()) };
        let curvatures = &mut [0.0; BLOCK][..y_true.len()];
        self.0.evaluate(Block {
            y_true,
            y_pred,
            outputs: [None, Some(weights), Some(curvatures)],
        })?;
        let form = self.0.form();
        for (((weight, &curvature), y_true), y_pred) in
            weights.iter_mut().zip(&*curvatures).zip(y_true).zip(y_pred)
        {
            *weight = irls_weight(form, y_pred - y_true, *weight, curvature);
        }
        Ok(())
    }
}

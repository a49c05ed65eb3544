//! The weight ψ(r)/r that a residual gets in iteratively reweighted least squares (IRLS).

use super::block::{Block, BlockLoss};
use super::residual::DynResidualLoss;
use crate::Result;
use crate::data::BLOCK;
use crate::loss::Form;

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
        let has_corner = matches!(self.0.form(), Form::Quantile(_));
        for (((weight, &curvature), y_true), y_pred) in
            weights.iter_mut().zip(&*curvatures).zip(y_true).zip(y_pred)
        {
            let (r, slope) = (y_pred - y_true, *weight);
            // Where the quotient is 0/0 or ∞/∞, or ψ has underflowed, ψ′ is its limit.
            let is_limit =
                r == 0.0 || r.is_infinite() || (slope.abs() < f64::MIN_POSITIVE && curvature > 0.0);
            *weight = match is_limit {
                true if has_corner && r == 0.0 => f64::INFINITY,
                true => curvature,
                false => slope / r,
            };
        }
        Ok(())
    }
}

//! A residual loss at one scale for all rows.

use crate::Result;
use crate::data::BLOCK;
use crate::error::require_positive;
use crate::kernel::{Block, BlockLoss, DynResidualLoss, ResidualWeight};

/// An infinite residual is taken to be this many scales away, where it has its limiting pull.
const FARTHEST: f64 = 1e300;

pub(super) fn standardize(residual: f64, scale: f64) -> f64 {
    (residual / scale).clamp(-FARTHEST, FARTHEST)
}

pub(super) fn curvature_at_zero(loss: &dyn DynResidualLoss) -> Result<f64> {
    let mut curvature = [0.0];
    loss.evaluate_at(&[0.0], [None, None, Some(&mut curvature)])?;
    Ok(curvature[0])
}

/// A residual loss at u = r/s, as one step of IRLS. The value is ρ(u), the slope r·w and
/// the curvature w, where w is ψ(u)/u as a share of its limit at 0.
pub(crate) struct Reweighted<'a> {
    loss: &'a dyn DynResidualLoss,
    scale: f64,
    curvature_at_zero: f64,
}

impl<'a> Reweighted<'a> {
    pub(crate) fn new(loss: &'a dyn DynResidualLoss, scale: f64) -> Result<Self> {
        let scale = require_positive("scale", scale)?;
        Ok(Self { loss, scale, curvature_at_zero: curvature_at_zero(loss)? })
    }
}

impl BlockLoss for Reweighted<'_> {
    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        static ZEROS: [f64; BLOCK] = [0.0; BLOCK];
        let Block { y_true, y_pred, outputs: [values, slopes, weights] } = block;
        let scaled = &mut [0.0; BLOCK][..y_true.len()];
        for ((u, y_true), y_pred) in scaled.iter_mut().zip(y_true).zip(y_pred) {
            *u = standardize(y_pred - y_true, self.scale);
        }
        if values.is_some() {
            self.loss.evaluate_at(scaled, [values, None, None])?;
        }
        let (Some(slopes), Some(weights)) = (slopes, weights) else { return Ok(()) };
        ResidualWeight(self.loss).evaluate(Block {
            y_true: &ZEROS[..scaled.len()],
            y_pred: scaled,
            outputs: [Some(weights), None, None],
        })?;
        for ((slope, weight), u) in slopes.iter_mut().zip(weights).zip(&*scaled) {
            *weight /= self.curvature_at_zero;
            *slope = u * *weight * self.scale;
        }
        Ok(())
    }
}

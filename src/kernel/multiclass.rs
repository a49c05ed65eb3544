//! Puts the losses of classes behind the row seam.

use super::rows::RowLoss;
use crate::Result;
use crate::loss::multiclass::{AnySoftmax, ClassLoss, SoftmaxFocal, Tile};
use crate::simd::{Vector, dispatch};

impl RowLoss for SoftmaxFocal {
    fn evaluate(&self, tile: &mut Tile) {
        dispatch!(f64, zero => evaluate_tile(zero, self, tile));
    }

    fn accept_classes(&self, classes: usize) -> Result<()> {
        self.require_alpha_for(classes)
    }
}

impl RowLoss for AnySoftmax {
    fn evaluate(&self, tile: &mut Tile) {
        match self {
            Self::Focal(loss) => loss.evaluate(tile),
            Self::Generalized(loss) => dispatch!(f64, zero => evaluate_tile(zero, loss, tile)),
        }
    }

    fn accept_classes(&self, classes: usize) -> Result<()> {
        match self {
            Self::Focal(loss) => loss.accept_classes(classes),
            Self::Generalized(_) => Ok(()),
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn evaluate_tile<V: Vector<Real = f64>>(zero: V, loss: &impl ClassLoss, tile: &mut Tile) {
    for row in (0..tile.rows).step_by(V::WIDTH) {
        loss.evaluate_rows(zero, tile, row);
    }
}

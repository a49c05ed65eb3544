//! Puts the losses of ratios, labels and classes behind the kernels' seams.

use super::block::apply;
use super::domain::Domain;
use super::rows::RowLoss;
use super::{Block, BlockLoss};
use crate::Result;
use crate::loss::other::margin::Margin;
use crate::loss::other::tile::Tile;
use crate::loss::other::*;
use crate::simd::{Vector, dispatch};

macro_rules! block_losses {
    ($($loss:ty: $y_true:ident, $y_pred:ident $(, $adapter:ident)?;)*) => {$(
        impl BlockLoss for $loss {
            fn domains(&self) -> [Domain; 2] {
                [Domain::$y_true, Domain::$y_pred]
            }

            fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
                let formula = self;
                $(let formula = &$adapter(formula);)?
                apply(formula, block);
                Ok(())
            }
        }
    )*};
}
block_losses! {
    SquaredLog: AboveMinusOne, AboveMinusOne;
    AbsolutePercentage: NonZero, Any;
    Exponential: Labels, Any, Margin;
    Hinge: Labels, Any, Margin;
    Focal: Labels, Any, Margin;
}

impl BlockLoss for Logistic {
    fn domains(&self) -> [Domain; 2] {
        [Domain::SoftLabels, Domain::Any]
    }

    fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
        apply(self, block);
        Ok(())
    }

    fn evaluates_single(&self) -> bool {
        true
    }

    fn evaluate_single(&self, block: Block<'_, f32>) -> Result<()> {
        apply(self, block);
        Ok(())
    }
}

impl RowLoss for SoftmaxFocal {
    fn evaluate(&self, tile: &mut Tile) {
        dispatch!(f64, zero => evaluate_tile(zero, self, tile));
    }

    fn accept_classes(&self, classes: usize) -> Result<()> {
        self.require_alpha_for(classes)
    }
}

#[inline(always)]
fn evaluate_tile<V: Vector<Real = f64>>(zero: V, loss: &SoftmaxFocal, tile: &mut Tile) {
    for row in (0..tile.rows).step_by(V::WIDTH) {
        loss.evaluate_rows(zero, tile, row);
    }
}

//! Puts the losses of ratios and labels behind the block seam.

use super::block::{Block, BlockLoss, apply};
use super::domain::Domain;
use crate::Result;
use crate::loss::pointwise::{
    AbsolutePercentage, Exponential, Focal, Hinge, Logistic, Margin, SquaredLog,
};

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

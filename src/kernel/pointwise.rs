//! Puts the losses of ratios and labels behind the block seam.

use super::block::{Block, BlockLoss, apply};
use super::domain::Domain;
use crate::Result;
use crate::loss::pointwise::{
    AbsolutePercentage, Exponential, Focal, Hinge, Logistic, Margin, SquaredLog,
};

/// Each line has a loss, its two domains, its adapter if any, and when it computes in `f32`.
macro_rules! block_losses {
    ($($loss:ty: $y_true:ident, $y_pred:ident $(, $adapter:ident)? => $single:expr;)*) => {$(
        impl BlockLoss for $loss {
            fn domains(&self) -> [Domain; 2] {
                [Domain::$y_true, Domain::$y_pred]
            }

            fn evaluate(&self, block: Block<'_, f64>) -> Result<()> {
                apply($(&$adapter)?(self), block);
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn evaluates_single(&self) -> bool {
                $single(self)
            }

            fn evaluate_single(&self, block: Block<'_, f32>) -> Result<()> {
                // Where this is never true, the `f32` loops are not compiled.
                if self.evaluates_single() {
                    apply($(&$adapter)?(self), block);
                }
                Ok(())
            }
        }
    )*};
}
block_losses! {
    SquaredLog: AboveMinusOne, AboveMinusOne => |_| false;
    AbsolutePercentage: NonZero, Any => |_| false;
    Logistic: SoftLabels, Any => |_| true;
    Exponential: Labels, Any, Margin => |_| false;
    Hinge: Labels, Any, Margin => |_| false;
    Focal: Labels, Any, Margin => Focal::suits_single;
}

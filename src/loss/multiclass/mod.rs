//! Losses of a row of logits.

mod any;
mod focal;
mod generalized;
mod softmax;
mod tile;

pub(crate) use any::AnySoftmax;
pub use focal::{CrossEntropy, SoftmaxFocal};
pub use generalized::GeneralizedCrossEntropy;
pub(crate) use softmax::ClassLoss;
pub(crate) use tile::{Columns, Tile};

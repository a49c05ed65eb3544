//! Losses of a row of logits.

mod softmax;
mod tile;

pub use softmax::{CrossEntropy, SoftmaxFocal};
pub(crate) use tile::{Columns, Tile};

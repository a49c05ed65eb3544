//! Losses that depend on more than the residual: ratios, labels and classes.

pub(crate) mod focal;
pub(crate) mod logistic;
pub(crate) mod margin;
pub(crate) mod relative;
pub(crate) mod softmax;
pub(crate) mod tile;

pub use focal::Focal;
pub use logistic::Logistic;
pub use margin::{Exponential, Hinge};
pub use relative::{AbsolutePercentage, SquaredLog};
pub use softmax::{CrossEntropy, SoftmaxFocal};

//! Losses of a truth and a prediction that depend on more than the residual: ratios and labels.

mod focal;
mod logistic;
mod margin;
mod relative;

pub use focal::Focal;
pub(crate) use focal::{Chance, Difference, Gamma};
pub use logistic::Logistic;
pub use margin::{Exponential, Hinge};
pub(crate) use margin::{Margin, MarginLoss, weighted};
pub(crate) use relative::log_ratio;
pub use relative::{AbsolutePercentage, SquaredLog};

#![doc = include_str!("../docs/rust.md")]

mod best_constant;
#[cfg(feature = "python")]
mod boosting;
mod center;
mod data;
mod error;
mod evaluate;
pub mod impurity;
mod kernel;
mod loss;
pub mod metrics;
mod pass;
#[cfg(feature = "python")]
mod python;
mod scale;
mod scatter;
mod select;
mod simd;

pub use center::api::{
    Center, Difference, Estimate, Filtered, bisect_center, center, centralizing_pair, group_center,
    mad, qn, rolling_center, sn, spatial_center, whitened_center, zscore,
};
pub use center::layout::{AnyWindow, TimeWindow, Window};
pub use center::solver::Search;
pub use error::{Error, Result};
pub use evaluate::{Classes, Loss, SoftmaxLoss};
pub use kernel::Float;
pub use loss::multiclass::{CrossEntropy, GeneralizedCrossEntropy, SoftmaxFocal};
pub use loss::pointwise::{AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog};
pub use loss::residual::*;
pub use loss::{ResidualLoss, Terms};
pub use pass::{NanPolicy, WeightKind};
pub use scale::ScaleRule;
pub use scatter::{Covariance, Scatter, covariance};
pub use simd::{Mask, Vector};

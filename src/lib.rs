#![doc = include_str!("../docs/rust.md")]

mod center;
mod constant;
mod error;
mod evaluate;
pub mod impurity;
mod kernel;
mod loss;
pub mod metrics;
mod multiclass;
#[cfg(feature = "python")]
mod python;
mod runner;
mod select;
mod simd;
mod table;

pub use center::{
    Center, Estimate, NanPolicy, Search, Window, bisect_center, center, centralizing_pair,
    group_center, mad, rolling_center, spatial_center, whitened_center,
};
pub use error::{Error, Result};
pub use evaluate::Loss;
pub use kernel::Float;
pub use loss::other::*;
pub use loss::residual::*;
pub use loss::{ResidualLoss, Terms};
pub use multiclass::{Classes, SoftmaxLoss};
pub use simd::{Mask, Vector};

//! Robust losses and robust centers.

mod error;
mod evaluate;
mod kernel;
mod loss;
#[cfg(feature = "python")]
mod python;
mod runner;
mod simd;
mod table;

pub use error::{Error, Result};
pub use evaluate::Loss;
pub use kernel::Float;
pub use loss::other::*;
pub use loss::residual::*;
pub use loss::{ResidualLoss, Terms};
pub use simd::{Mask, Vector};

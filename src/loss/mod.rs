//! The loss traits, and one file for each family's formula.

pub(crate) mod multiclass;
pub(crate) mod pointwise;
pub(crate) mod residual;
mod traits;

pub(crate) use traits::{Form, Pointwise, Residual, Tail, irls_weight};
pub use traits::{ResidualLoss, Terms};

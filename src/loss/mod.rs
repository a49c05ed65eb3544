//! The loss traits, and one file for each family's formula.

pub(crate) mod efficiency;
pub(crate) mod multiclass;
pub(crate) mod pointwise;
pub(crate) mod residual;
mod traits;

pub(crate) use efficiency::gaussian_mean_square;
#[cfg(feature = "python")]
pub(crate) use traits::irls_weight;
pub(crate) use traits::{Form, Pointwise, Residual, Tail};
pub use traits::{ResidualLoss, Terms};

//! The methods that Rust callers have on a loss.

mod multiclass;
mod pointwise;

pub(crate) use multiclass::with_rows;
pub use multiclass::{Classes, SoftmaxLoss};
pub use pointwise::Loss;
pub(crate) use pointwise::with_pairs;

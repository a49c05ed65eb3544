//! The centers, as Rust callers ask for them.

mod builder;
mod functions;
mod labels;
pub(crate) mod paper;
mod points;

pub use builder::{Center, Estimate};
pub use functions::{bisect_center, center, centralizing_pair, group_center, mad, rolling_center};
pub use points::{spatial_center, whitened_center};

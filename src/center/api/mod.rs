//! The centers, as Rust callers ask for them.

mod builder;
mod estimate;
mod functions;
mod labels;
mod outliers;
pub(crate) mod paper;
mod points;

pub use builder::Center;
pub use estimate::Estimate;
#[cfg(feature = "python")]
pub(crate) use estimate::critical_values;
pub use functions::{
    bisect_center, center, centralizing_pair, group_center, mad, qn, rolling_center, zscore,
};
pub use outliers::Filtered;
pub use points::{spatial_center, whitened_center};

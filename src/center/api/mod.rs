//! The centers, as Rust callers ask for them.

mod builder;
mod call;
mod difference;
mod estimate;
mod functions;
mod labels;
mod outliers;
pub(crate) mod paper;
mod points;
mod student;

pub use builder::Center;
pub use difference::Difference;
pub use estimate::Estimate;
pub use functions::{
    bisect_center, center, centralizing_pair, group_center, mad, qn, rolling_center, sn, zscore,
};
pub use outliers::Filtered;
pub use points::{spatial_center, whitened_center};
#[cfg(feature = "python")]
pub(crate) use student::{critical_values, p_value};

//! The robust center: the c that minimizes Σ wₙ·ρ((c − xₙ)/s).
//!
//! `solve` finds it for one lane. `axes`, `groups` and `rolling` cut data into lanes, and `tile`
//! takes short lanes many at a time.

pub(crate) mod axes;
mod balance;
mod builder;
mod descent;
mod excess;
mod extent;
mod functions;
mod global;
pub(crate) mod groups;
mod lane;
pub(crate) mod paper;
mod plan;
mod profile;
#[cfg(feature = "python")]
pub(crate) mod remote;
#[cfg(feature = "python")]
pub(crate) mod residual_scale;
pub(crate) mod rolling;
mod scale;
mod series;
mod solve;
pub(crate) mod spatial;
mod sums;
mod tile;

pub use builder::{Center, Estimate};
pub use functions::{bisect_center, center, centralizing_pair, group_center, mad, rolling_center};
pub(crate) use plan::{Goal, Plan};
pub use plan::{NanPolicy, Search};
pub use rolling::Window;
pub use spatial::{spatial_center, whitened_center};

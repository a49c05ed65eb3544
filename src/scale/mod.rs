//! Measures of spread.

mod given;
mod mad;
#[cfg(feature = "python")]
mod residual;

pub(crate) use given::read_scales;
pub(crate) use mad::{Scale, median_and_deviation};
#[cfg(feature = "python")]
pub(crate) use residual::ResidualSizes;

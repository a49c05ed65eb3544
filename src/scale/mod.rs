//! Measures of spread.

mod given;
mod mad;
mod qn;
#[cfg(feature = "python")]
mod residual;

pub(crate) use given::read_scales;
pub(crate) use mad::{GAUSSIAN_MAD, Scale, median_and_deviation};
pub(crate) use qn::qn_into;
#[cfg(feature = "python")]
pub(crate) use residual::ResidualSizes;

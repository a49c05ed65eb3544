//! The standard error of a center, for one lane or for a strip of short ones.

mod influence;
mod lane;
mod strip;

pub(crate) use influence::{InfluenceSums, SampleSize, TIE};
pub(crate) use lane::standard_error;
#[cfg(feature = "python")]
pub(crate) use lane::{InfluencePass, WeightPass};
pub(crate) use strip::strip_standard_errors;

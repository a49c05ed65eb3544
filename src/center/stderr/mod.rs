//! The standard error of a center.

mod influence;
mod lane;
mod quantile;

pub(crate) use influence::{InfluenceSums, MadSteps, Psi, SampleSize, Scores};
#[cfg(feature = "python")]
pub(crate) use lane::{InfluencePass, WeightPass};
pub(crate) use lane::{ScaleSource, sample_size, standard_error, weight_sums};
pub(crate) use quantile::QuantileReach;

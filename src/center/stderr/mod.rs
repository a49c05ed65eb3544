//! The standard error of a center.

mod influence;
mod lane;
mod quantile;
mod size;

pub(crate) use influence::{Influence, InfluenceSums, MadSteps, straight_part};
pub(crate) use lane::{ScaleSource, standard_error};
pub(crate) use quantile::QuantileReach;
#[cfg(feature = "python")]
pub(crate) use size::Weights;
pub(crate) use size::{SampleSize, sample_size};

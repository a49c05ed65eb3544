//! The loops that apply a loss to data.

mod block;
#[cfg(feature = "python")]
pub(crate) mod boosting;
mod domain;
mod elementwise;
mod other;
mod pass;
mod precision;
mod reduce;
#[cfg(feature = "python")]
mod residual_weight;
mod rows;
pub(crate) mod scores;
mod stream;
mod weights;

pub(crate) use block::{BLOCK, Block, BlockLoss, DynResidualLoss, Outputs, apply};
pub(crate) use domain::Domain;
pub(crate) use elementwise::{Pairs, require_weight};
#[cfg(feature = "python")]
pub(crate) use pass::Wire;
pub(crate) use pass::{EarlyExit, LaneResult, Pass, Samples, Summary};
pub use precision::Float;
pub(crate) use reduce::{Extra, PsiSums, Reduction, Standardizer};
#[cfg(feature = "python")]
pub(crate) use residual_weight::ResidualWeight;
pub(crate) use rows::{
    RowLoss, RowOutputs, Rows, Targets, read_weights, require_classes, tile_rows,
};
pub(crate) use stream::{Buffer, Source, Stream, Tally, jitter};
pub(crate) use weights::{largest_in_lane, largest_weight, locate_bad_weight, weight_unit};

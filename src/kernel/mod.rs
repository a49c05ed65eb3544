//! The loops that apply a loss to blocks.

mod block;
mod columns;
mod domain;
mod elementwise;
mod multiclass;
mod pointwise;
mod precision;
mod reduce;
mod residual;
#[cfg(feature = "python")]
mod residual_weight;
mod residuals;
mod rows;
mod standardizer;

pub(crate) use block::{Block, BlockLoss, Outputs, apply};
pub(crate) use columns::with_columns;
pub(crate) use domain::Domain;
pub(crate) use elementwise::{Pairs, require_weight};
pub use precision::Float;
pub(crate) use precision::Precision;
#[cfg(feature = "python")]
pub(crate) use reduce::SumPass;
pub(crate) use reduce::{ManyLanes, OneLane, Summed, Sums};
#[cfg(feature = "python")]
pub(crate) use residual::WithLoss;
pub(crate) use residual::{DynResidualLoss, LossPass};
#[cfg(feature = "python")]
pub(crate) use residual_weight::ResidualWeight;
pub(crate) use residuals::{FloatVector, Residuals, Room, TURN};
pub(crate) use rows::{
    RowLoss, RowOutputs, Rows, Targets, read_weights, require_classes, tile_rows,
};
pub(crate) use standardizer::Standardizer;

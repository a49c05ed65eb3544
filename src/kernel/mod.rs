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
mod rows;

pub(crate) use block::{Block, BlockLoss, Outputs, apply};
pub(crate) use columns::{
    COLUMN_LEN, Standardizer, for_each_row, map_column, residuals, with_columns,
};
pub(crate) use domain::Domain;
pub(crate) use elementwise::{Pairs, require_weight};
pub use precision::Float;
pub(crate) use precision::Precision;
pub(crate) use reduce::{TURN, TermColumns, sum_in_turns, sum_rows_in_turns};
#[cfg(feature = "python")]
pub(crate) use residual::WithLoss;
pub(crate) use residual::{DynResidualLoss, LossPass};
#[cfg(feature = "python")]
pub(crate) use residual_weight::ResidualWeight;
pub(crate) use rows::{
    RowLoss, RowOutputs, Rows, Targets, read_weights, require_classes, tile_rows,
};

//! The loops that apply a loss to data.

mod block;
mod elementwise;
mod precision;
mod residual_weight;
mod weights;

pub(crate) use block::{BLOCK, Block, BlockLoss, Outputs, Penalty};
pub(crate) use elementwise::Pairs;
pub use precision::Float;
pub(crate) use residual_weight::ResidualWeight;
pub(crate) use weights::{largest_weight, weight_unit};

//! The loops that apply a loss to data.

mod block;
mod elementwise;
mod pass;
mod precision;
mod residual_weight;
mod stream;
mod weights;

pub(crate) use block::{BLOCK, Block, BlockLoss, Outputs, Penalty};
pub(crate) use elementwise::Pairs;
pub(crate) use pass::{Flow, Halt, Pass, Samples, Summary, Wire};
pub use precision::Float;
pub(crate) use residual_weight::ResidualWeight;
pub(crate) use stream::{Buffer, Source, Stream, Tally, jitter};
pub(crate) use weights::{largest_in_lane, largest_weight, locate_bad_weight, weight_unit};

//! Exact order statistics, with or without weights.

mod network;
mod quickselect;
mod rank;
mod sorted;
mod window;

pub(crate) use network::{MAX_DEPTH, Order, Strip, order_statistics};
pub(crate) use quickselect::Selector;
pub(crate) use rank::{Key, QuantileInterval};
pub(crate) use sorted::{sorted_mad, sorted_quantile};
#[cfg(feature = "python")]
pub(crate) use window::Neighbors;
pub(crate) use window::{Passes, PivotBracket, streamed_quantile};

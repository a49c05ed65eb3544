//! Exact order statistics, with or without weights.

mod network;
mod quickselect;
mod rank;
mod sorted;
mod window;

pub(crate) use network::{MAX_DEPTH, Order, Strip, order_statistics};
pub(crate) use quickselect::Selector;
pub(crate) use rank::{Key, Middle};
pub(crate) use sorted::{sorted_mad, sorted_quantile};
pub(crate) use window::{Neighbors, Passes, Window, streamed_quantile};

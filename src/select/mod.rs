//! Exact order statistics, with or without weights.

mod floyd_rivest;
mod lane;
mod network;
mod quickselect;
mod rank;
mod sliding;

#[cfg(feature = "python")]
pub(crate) use floyd_rivest::Neighbors;
pub(crate) use floyd_rivest::PivotBracket;
pub(crate) use lane::{Lane, MAX_RESIDENT, Resident, Streamed, Workspace};
pub(crate) use network::{MAX_DEPTH, Order, Strip, order_statistics};
pub(crate) use quickselect::Selector;
pub(crate) use rank::{Key, QuantileInterval, TIED_SHARE};
pub(crate) use sliding::SlidingOrder;

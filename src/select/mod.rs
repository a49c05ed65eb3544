//! Exact order statistics, with or without weights.

mod bins;
mod census;
mod floyd_rivest;
mod lane;
mod network;
mod quickselect;
mod rank;
mod runs;
mod sorted;
mod window;

pub(crate) use bins::Bins;
pub(crate) use census::Census;
pub(crate) use floyd_rivest::{Nearest, Neighbors, PivotBracket};
pub(crate) use lane::{Lane, LongLane, MAX_RESIDENT, Resident, Workspace};
pub(crate) use network::{BLOCK_ROWS, MAX_DEPTH, sort_rows};
pub(crate) use quickselect::Selector;
pub(crate) use rank::{Key, QuantileInterval, TIED_SHARE};
pub(crate) use runs::Runs;
pub(crate) use sorted::{Sorted, ascending, gallop};
pub(crate) use window::SortedWindow;

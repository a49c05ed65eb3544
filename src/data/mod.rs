//! Arrays as lanes, blocks of samples, and weights.

mod batch;
mod element;
mod grid;
mod samples;
mod table;
mod weights;

pub(crate) use batch::Batch;
pub(crate) use element::{Borrowed, Element};
pub(crate) use grid::Grid;
pub(crate) use samples::{BLOCK, Buffer, Samples, Tally, hash};
pub(crate) use table::{Steps, Table};
pub(crate) use weights::{largest_weight, weight_unit};

//! Measures of spread.

mod mad;
mod neighbors;
mod pairwise;
mod qn;
#[cfg(feature = "python")]
mod residual;
mod rule;
mod sn;
mod spread;
mod ties;
mod tile;

pub(crate) use mad::{GAUSSIAN_MAD, Scale};
pub(crate) use neighbors::steadied;
pub(crate) use pairwise::{Pairwise, SortedLane};
#[cfg(feature = "python")]
pub(crate) use residual::ResidualSizes;
pub use rule::ScaleRule;
pub(crate) use spread::{survey, weights_around};
pub(crate) use ties::{Middle, Spread, Ties, series_step};
pub(crate) use tile::{Order, Tile};

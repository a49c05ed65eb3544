//! The ways to cut data into lanes, and to share those out.

mod axes;
mod groups;
#[cfg(feature = "python")]
mod partials;
#[cfg(feature = "python")]
mod remote;
mod rolling;
mod scores;
mod tile;

pub(crate) use axes::{Fits, Lanes, TASK, reading_order};
pub(crate) use groups::Groups;
#[cfg(feature = "python")]
pub(crate) use groups::fit_runs;
#[cfg(feature = "python")]
pub(crate) use partials::Partials;
#[cfg(feature = "python")]
pub(crate) use remote::{Progress, advance, reply};
pub(crate) use rolling::Hampel;
pub use rolling::{AnyWindow, TimeWindow, Window};
pub(crate) use scores::Scores;

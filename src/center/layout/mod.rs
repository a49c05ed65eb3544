//! The ways to cut data into lanes, and to share those out.

mod axes;
mod difference;
mod groups;
#[cfg(feature = "python")]
mod partials;
#[cfg(feature = "python")]
pub(crate) mod remote;
mod rolling;
mod scores;

pub(crate) use axes::{Lanes, TASK, reading_order};
pub(crate) use difference::fit_differences;
pub(crate) use groups::Groups;
pub use rolling::{AnyWindow, TimeWindow, Window};
pub(crate) use rolling::{Hampel, Windows};
pub(crate) use scores::Scores;
#[cfg(feature = "python")]
pub(crate) use {groups::fit_runs, partials::Partials, rolling::Boxes};

//! What a pass over a lane is, and how its tasks run.

mod nan_policy;
mod runner;
mod stream;
mod traits;
mod weights;
mod whole;

pub use nan_policy::NanPolicy;
#[cfg(feature = "python")]
pub(crate) use runner::Host;
pub(crate) use runner::{Runner, pieces};
pub(crate) use stream::{Source, Stream, jitter};
pub(crate) use traits::{EarlyExit, LaneResult, Pass, Passes, Summary, Wire};
pub(crate) use weights::{largest_in_lane, locate_bad_weight};
pub(crate) use whole::{read_whole, sort_by};

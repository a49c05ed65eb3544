//! What a pass over a lane is, and how its tasks run.

mod band;
mod nan_policy;
mod reader;
mod runner;
mod traits;
mod weights;
mod whole;

pub(crate) use band::in_bands;
pub use nan_policy::NanPolicy;
pub(crate) use reader::{BlockReader, Source, has_no_nan, jitter};
pub(crate) use runner::{Runner, pieces};
pub(crate) use traits::{EarlyExit, LaneResult, Pass, Passes, Summary, Wire};
pub use weights::WeightKind;
pub(crate) use weights::locate_bad_weight;
pub(crate) use whole::{read_whole, sort_by};
#[cfg(feature = "python")]
pub(crate) use {runner::Host, weights::largest_in_lane};

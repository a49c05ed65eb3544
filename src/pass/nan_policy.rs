//! Which lanes a NaN ends.

use super::traits::{EarlyExit, LaneResult};
use crate::Error;
use crate::data::Tally;

/// What a NaN sample does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NanPolicy {
    /// Its lane's result is NaN.
    #[default]
    Propagate,
    /// It is left out.
    Omit,
    /// The call fails.
    Raise,
}

impl NanPolicy {
    /// Applies the NaN policy, and ends a lane that has no center.
    pub(crate) fn admit(self, tally: Tally) -> LaneResult<()> {
        match self {
            Self::Raise if tally.nans > 0 => {
                Err(Error::invalid("x", "contains NaN, and nan_policy says to raise").into())
            }
            Self::Propagate if tally.nans > 0 => Err(EarlyExit::Undefined),
            _ if tally.numbers == 0 => Err(EarlyExit::Undefined),
            _ => Ok(()),
        }
    }

    /// How many samples a lane's result rests on.
    pub(crate) fn count(self, tally: Tally) -> usize {
        tally.numbers + if self == Self::Omit { 0 } else { tally.nans }
    }
}

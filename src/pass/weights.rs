//! What the weights of a lane mean, and their checks.

use super::runner::{Runner, pieces};
use crate::data::{BLOCK, Table, largest_weight};
use crate::{Error, Result};

/// What weights mean to a tie and to a standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum WeightKind {
    /// A weight is how many times its sample was seen, so whole weights equal repeated samples.
    Counts,
    /// Each sample is one draw, and its weight is how much it matters. Their total does not.
    #[default]
    Sampling,
}

/// As [`largest_weight`], for a whole lane.
pub(crate) fn largest_in_lane(weights: &dyn Table, lane: usize, runner: Runner<'_>) -> Result<f64> {
    let scan = |task| {
        let mut buffer = Vec::new();
        pieces(task, 4 * BLOCK).try_fold(0.0, |largest: f64, samples| {
            let block = largest_weight(weights.fetch(lane, samples.clone(), &mut buffer));
            Ok(largest.max(block.map_err(|error| error.at_offset(samples.start))?))
        })
    };
    let mut largest = 0.0f64;
    runner
        .run(pieces(0..weights.samples(), 64 * BLOCK), scan, |part| largest = largest.max(part))?;
    Ok(largest)
}

/// Lanes check their weights as they go, in their own order. This restates such an error with the
/// index in the `given` weights.
pub(crate) fn locate_bad_weight(
    error: Error,
    given: Option<&dyn Table>,
    runner: Runner<'_>,
) -> Error {
    match (&error, given) {
        (Error::Domain { argument: "weights", .. }, Some(given)) => {
            largest_in_lane(given, 0, runner).err().unwrap_or(error)
        }
        _ => error,
    }
}

//! A pass over a lane: what to compute from each block, and how the results combine.
//!
//! Solvers see their data only through passes. The same solver therefore serves a lane in cache, a
//! lane shared among threads, and a lane spread over a cluster.

use super::runner::pieces;
use crate::data::{BLOCK, Buffer, Samples, Tally};
use crate::simd::{Compensated, MAX_WIDTH};
use crate::{Error, Result};

impl Samples<'_> {
    /// Runs a pass over these samples, on this thread.
    pub(crate) fn run<P: Pass>(self, pass: &P) -> Result<P::Summary> {
        let mut summary = pass.summarize(self.part(0..self.len().min(P::BLOCK)))?;
        for block in pieces(P::BLOCK..self.len(), P::BLOCK) {
            summary.merge(pass.summarize(self.part(block))?);
        }
        Ok(summary)
    }
}

impl Samples<'_, f32> {
    /// As for `f64`, if the pass can do without widening them.
    pub(crate) fn run_single<P: Pass>(self, pass: &P) -> Option<P::Summary> {
        let mut blocks = self.values.chunks(P::BLOCK);
        let mut summary = pass.summarize_single(blocks.next()?)?;
        for block in blocks {
            summary.merge(pass.summarize_single(block)?);
        }
        Some(summary)
    }
}

#[cfg(not(feature = "python"))]
pub(crate) use self::Wire as Outbound;
/// What can be sent to the processes of a cluster.
#[cfg(feature = "python")]
pub(crate) use serde::Serialize as Outbound;

/// What can travel between the processes of a cluster.
#[cfg(feature = "python")]
pub(crate) trait Wire: serde::Serialize + serde::de::DeserializeOwned {}
#[cfg(feature = "python")]
impl<T: serde::Serialize + serde::de::DeserializeOwned> Wire for T {}
#[cfg(not(feature = "python"))]
pub(crate) trait Wire {}
#[cfg(not(feature = "python"))]
impl<T> Wire for T {}

pub(crate) trait Pass: Sync + Outbound {
    /// The most samples that `summarize` takes.
    const BLOCK: usize = BLOCK;
    type Summary: Summary;

    /// A block may hold NaN or zero weights on a first try, whose summary is then thrown away.
    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary>;

    /// The summary of unweighted `f32` samples, unless this pass needs them widened.
    fn summarize_single(&self, _values: &[f32]) -> Option<Self::Summary> {
        None
    }
}

/// The default is the summary of no samples.
pub(crate) trait Summary: Default + Send + Wire {
    /// Takes in the summary of the samples that come next.
    fn merge(&mut self, next: Self);

    /// Makes room for `merge`, in a summary that grows with the lane.
    fn reserve(&mut self, _next: &Self) -> Result<()> {
        Ok(())
    }

    fn try_merge(&mut self, next: Self) -> Result<()> {
        self.reserve(&next).map(|()| self.merge(next))
    }

    /// True only if the block had no NaN, which spares a search for one.
    fn rules_out_nan(&self) -> bool {
        false
    }
}

impl<S: Summary> Summary for (Tally, S) {
    fn merge(&mut self, (tally, summary): Self) {
        self.0.numbers += tally.numbers;
        self.0.nans += tally.nans;
        self.1.merge(summary);
    }

    fn reserve(&mut self, next: &Self) -> Result<()> {
        self.1.reserve(&next.1)
    }
}

impl<const N: usize> Summary for [Compensated; N]
where
    Self: Default + Wire,
{
    fn merge(&mut self, next: Self) {
        self.iter_mut().zip(next).for_each(|(sum, next)| *sum = *sum + next);
    }
}

impl Summary for Buffer {
    fn reserve(&mut self, next: &Self) -> Result<()> {
        // Selection pads what it is given by a vector.
        let added = next.values.len() + MAX_WIDTH;
        self.values.try_reserve(added)?;
        if !(self.weights.is_empty() && next.weights.is_empty()) {
            self.weights.try_reserve(self.values.len() + added - self.weights.len())?;
        }
        Ok(())
    }

    fn merge(&mut self, next: Self) {
        // Of a masked array on a cluster, only the chunks that have a masked entry have weights.
        let is_weighted = !(self.weights.is_empty() && next.weights.is_empty());
        let pad_weights = |weights: &mut Vec<f64>, len| {
            if is_weighted {
                weights.resize(len, 1.0);
            }
        };
        pad_weights(&mut self.weights, self.values.len());
        self.values.extend(next.values);
        self.weights.extend(next.weights);
        pad_weights(&mut self.weights, self.values.len());
    }
}

/// Whatever runs passes over a lane.
pub(crate) trait Passes {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary>;

    /// Whether the samples are on other machines, and too many to gather.
    fn is_remote(&self) -> bool {
        false
    }
}

/// Why the work on a lane ended early.
pub(crate) enum EarlyExit {
    /// The lane is empty, or has a NaN that propagates. Its center is NaN.
    Undefined,
    /// The lane is on a cluster, which has yet to make the next pass.
    #[cfg(feature = "python")]
    Pending,
    Failed(Error),
}

impl EarlyExit {
    /// The error of work on a lane in memory that is known to have samples.
    pub(crate) fn into_error(self) -> Error {
        if let Self::Failed(error) = self {
            error
        } else {
            Error::invalid("x", "has no samples left")
        }
    }

    pub(crate) fn is_pending(&self) -> bool {
        !matches!(self, Self::Undefined | Self::Failed(_))
    }
}

pub(crate) type LaneResult<T> = Result<T, EarlyExit>;

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

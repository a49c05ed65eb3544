//! A pass over a lane: what to compute from each block, and how the results combine.
//!
//! Solvers see their data only through passes. The same solver therefore serves a lane in cache, a
//! lane shared among threads, and a lane spread over a cluster.

use super::runner::pieces;
use crate::data::{BLOCK, Buffer, Samples, Tally};
use crate::simd::MAX_WIDTH;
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

/// Clean samples, on this thread.
impl Passes for Samples<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        Ok(Samples::run(*self, pass)?)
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

pub(crate) type LaneResult<T> = Result<T, EarlyExit>;

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

//! A pass over a lane: what to compute from each block, and how the results combine.
//!
//! Solvers see their data only through passes. The same solver therefore serves a lane in cache, a
//! lane shared among threads, and a lane spread over a cluster.

use super::{BLOCK, DynResidualLoss};
use crate::simd::{Mask, Vector, prefetch};
use crate::{Error, Result};

/// Samples that are not NaN, and their positive weights.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) weights: Option<&'a [f64]>,
}

impl Samples<'_> {
    pub(crate) fn len(self) -> usize {
        self.values.len()
    }

    pub(crate) fn part(self, range: std::ops::Range<usize>) -> Self {
        let weights = self.weights.map(|weights| &weights[range.clone()]);
        Self { values: &self.values[range], weights }
    }

    /// The weights of the vector that starts at `at`: 1 if there are none, and 0 past the end.
    #[inline(always)]
    pub(crate) fn weights_at<V: Vector<Real = f64>>(self, zero: V, at: usize) -> V {
        match self.weights {
            Some(weights) => zero.load_padded(&weights[at..], 0.0),
            None if at + V::WIDTH <= self.len() => zero.splat(1.0),
            None => zero.load_padded(&self.values[at..], f64::NAN).is_nan().select(0.0, 1.0),
        }
    }

    /// Calls `body` on each vector of values and of weights. The last values are padded with `fill`.
    /// The weights are 0 there, and everywhere unless `WEIGHTED`.
    #[inline(always)]
    pub(crate) fn for_each_vector<V: Vector<Real = f64>, const WEIGHTED: bool>(
        self,
        zero: V,
        fill: f64,
        mut body: impl FnMut(V, V),
    ) {
        let weights = if WEIGHTED { self.weights.unwrap_or_default() } else { self.values };
        let (values, weights) =
            (self.values.chunks_exact(V::WIDTH), weights.chunks_exact(V::WIDTH));
        let (last_values, last_weights) = (values.remainder(), weights.remainder());
        for (values, weights) in values.zip(weights) {
            prefetch(values, 256);
            if WEIGHTED {
                prefetch(weights, 256);
            }
            body(zero.load(values), if WEIGHTED { zero.load(weights) } else { zero });
        }
        if !last_values.is_empty() {
            let weights = if WEIGHTED { zero.load_padded(last_weights, 0.0) } else { zero };
            body(zero.load_padded(last_values, fill), weights);
        }
    }

    /// Runs a pass over these samples, on this thread.
    pub(crate) fn run<P: Pass>(self, pass: &P, loss: &dyn DynResidualLoss) -> Result<P::Summary> {
        let mut summary = pass.summarize(loss, self.part(0..self.len().min(P::BLOCK)))?;
        for block in crate::runner::pieces(P::BLOCK..self.len(), P::BLOCK) {
            summary.merge(pass.summarize(loss, self.part(block))?);
        }
        Ok(summary)
    }
}

/// What can travel between the processes of a cluster.
#[cfg(feature = "python")]
pub(crate) trait Wire: serde::Serialize + serde::de::DeserializeOwned {}
#[cfg(feature = "python")]
impl<T: serde::Serialize + serde::de::DeserializeOwned> Wire for T {}
#[cfg(not(feature = "python"))]
pub(crate) trait Wire {}
#[cfg(not(feature = "python"))]
impl<T> Wire for T {}

pub(crate) trait Pass: Sync + Wire {
    /// The most samples that `summarize` takes.
    const BLOCK: usize = BLOCK;
    type Summary: Summary;

    /// A block may hold NaN or zero weights on a first try, whose summary is then thrown away.
    fn summarize(&self, loss: &dyn DynResidualLoss, samples: Samples<'_>) -> Result<Self::Summary>;
}

/// The default is the summary of no samples.
pub(crate) trait Summary: Default + Send + Wire {
    /// Takes in the summary of the samples that come next.
    fn merge(&mut self, next: Self);

    /// True only if the block had no NaN, which spares a search for one.
    fn rules_out_nan(&self) -> bool {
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

pub(crate) type LaneResult<T> = Result<T, EarlyExit>;

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

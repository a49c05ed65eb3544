//! One lane that runs passes and finds its quantiles, wherever its samples are.

use super::floyd_rivest::streamed_quantile;
use super::quickselect::Selector;
use super::rank::Key;
use crate::Result;
use crate::data::{Buffer, Samples, Tally, largest_weight, weight_unit};
use crate::pass::{LaneResult, NanPolicy, Pass, Passes, Runner, Source};

/// The longest lane that is copied, to be solved in cache on one thread.
pub(crate) const MAX_RESIDENT: usize = 1 << 16;

pub(crate) trait Lane: Passes {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64>;

    /// The factor that the weights in a pass have been multiplied by.
    fn weight_unit(&self) -> f64 {
        1.0
    }

    /// How many samples a pass has seen, if they are known to have no weights.
    fn unweighted_count(&self) -> Option<usize>;

    /// A fair sample, if the lane is long enough to be worth one.
    fn drawn(&self) -> Option<Samples<'_>> {
        None
    }

    /// A point that is likely nearer the center than the median is.
    fn hint(&self) -> Option<f64> {
        None
    }
}

/// Clean samples in cache. They are not empty.
pub(crate) struct Resident<'a> {
    pub(crate) runner: Runner<'a>,
    pub(crate) samples: Samples<'a>,
    pub(crate) selector: &'a mut Selector,
    pub(crate) weight_unit: f64,
}

impl Passes for Resident<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.runner.check_stop()?;
        Ok(self.samples.run(pass)?)
    }
}

impl Lane for Resident<'_> {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        Ok(self.selector.quantile(self.samples, key, q).midpoint())
    }

    fn weight_unit(&self) -> f64 {
        self.weight_unit
    }

    fn unweighted_count(&self) -> Option<usize> {
        self.samples.weights.is_none().then_some(self.samples.len())
    }
}

/// The memory that one resident lane after another reuses.
#[derive(Default)]
pub(crate) struct Workspace {
    clean: Buffer,
    selector: Selector,
}

impl Workspace {
    /// Copies a lane, without its NaN and zero weights. That may leave it empty.
    pub(crate) fn load<'a>(
        &'a mut self,
        raw: Samples<'_>,
        runner: Runner<'a>,
    ) -> Result<(Tally, Resident<'a>)> {
        let weight_unit = raw.weights.map(largest_weight).transpose()?.map_or(1.0, weight_unit);
        let tally = self.clean.fill(raw, weight_unit);
        let (samples, selector) = (self.clean.samples(), &mut self.selector);
        Ok((tally, Resident { runner, samples, selector, weight_unit }))
    }
}

/// A long lane. Each pass applies the NaN policy, so that no pass is spent on that alone.
pub(crate) struct Streamed<'a, S> {
    nan_policy: NanPolicy,
    source: &'a mut S,
    drawn: Buffer,
    /// As of the last pass.
    pub(crate) tally: Tally,
}

impl<'a, S: Source> Streamed<'a, S> {
    pub(crate) fn new(source: &'a mut S, nan_policy: NanPolicy) -> LaneResult<Self> {
        // A larger sample narrows the selection's bracket. The two cost the same at about n^(2/3).
        let size = ((source.len() as f64).cbrt().powi(2) as usize).clamp(1 << 11, 1 << 20);
        Ok(Self { nan_policy, drawn: source.draw(size)?, source, tally: Tally::default() })
    }
}

impl<S: Source> Passes for Streamed<'_, S> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        let (tally, summary) = self.source.run(pass)?;
        self.tally = tally;
        self.nan_policy.admit(tally).map(|()| summary)
    }
}

impl<S: Source> Lane for Streamed<'_, S> {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        let (len, drawn) = (self.source.len(), std::mem::take(&mut self.drawn));
        let found = streamed_quantile(self, len, drawn.samples(), key, q);
        self.drawn = drawn;
        Ok(found?.midpoint())
    }

    fn weight_unit(&self) -> f64 {
        self.source.weight_unit()
    }

    fn unweighted_count(&self) -> Option<usize> {
        self.drawn()?.weights.is_none().then_some(self.tally.numbers)
    }

    fn drawn(&self) -> Option<Samples<'_>> {
        Some(self.drawn.samples()).filter(|drawn| drawn.len() > 0)
    }
}

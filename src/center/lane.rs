//! One lane as the solver sees it, wherever its samples are.

use super::plan::{Fit, Plan};
use super::solve::fit;
use crate::Result;
use crate::kernel::{Buffer, LaneResult, Pass, Samples, Source, Tally, weight_unit};
use crate::select::{Key, Passes, Selector, streamed_quantile};

/// The longest lane that is copied, to be solved in cache on one thread.
pub(super) const MAX_RESIDENT: usize = 1 << 16;

pub(super) trait Lane: Passes {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64>;

    /// The factor that the weights in a pass have been multiplied by.
    fn weight_unit(&self) -> f64 {
        1.0
    }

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
pub(super) struct Resident<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) samples: Samples<'a>,
    pub(super) selector: &'a mut Selector,
    pub(super) weight_unit: f64,
}

impl Passes for Resident<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.plan.runner.check_stop()?;
        Ok(self.samples.run(pass, self.plan.loss)?)
    }
}

impl Lane for Resident<'_> {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        Ok(self.selector.quantile(self.samples, key, q).midpoint())
    }

    fn weight_unit(&self) -> f64 {
        self.weight_unit
    }
}

/// The memory that one resident lane after another reuses.
#[derive(Default)]
pub(super) struct Workspace {
    clean: Buffer,
    selector: Selector,
}

impl Workspace {
    /// Fits a lane that may still hold NaN and zero weights.
    pub(super) fn fit(
        &mut self,
        plan: &Plan<'_>,
        raw: Samples<'_>,
        scale: Option<f64>,
    ) -> Result<Fit> {
        let largest = raw.weights.map(crate::kernel::largest_weight).transpose()?;
        let weight_unit = largest.map_or(1.0, weight_unit);
        let tally = self.clean.fill(raw, weight_unit);
        let (samples, selector) = (self.clean.samples(), &mut self.selector);
        let mut lane = Resident { plan, samples, selector, weight_unit };
        plan.conclude(plan.admit(tally).and_then(|()| fit(plan, &mut lane, scale)), tally)
    }
}

/// A long lane. Each pass applies the NaN policy, so that no pass is spent on that alone.
struct Streamed<'a, S> {
    plan: &'a Plan<'a>,
    source: &'a mut S,
    drawn: &'a Buffer,
    tally: Tally,
}

impl<S: Source> Passes for Streamed<'_, S> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        let (tally, summary) = self.source.run(pass)?;
        self.tally = tally;
        self.plan.admit(tally).map(|()| summary)
    }
}

impl<S: Source> Lane for Streamed<'_, S> {
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        let (len, drawn) = (self.source.len(), self.drawn.samples());
        Ok(streamed_quantile(self, len, drawn, key, q)?.midpoint())
    }

    fn weight_unit(&self) -> f64 {
        self.source.weight_unit()
    }

    fn drawn(&self) -> Option<Samples<'_>> {
        Some(self.drawn.samples()).filter(|drawn| drawn.len() > 0)
    }
}

/// Fits a lane without copying it.
pub(super) fn fit_streamed(
    plan: &Plan<'_>,
    source: &mut impl Source,
    scale: Option<f64>,
) -> Result<Fit> {
    // A larger sample narrows the selection's bracket. The two cost the same at about n^(2/3).
    let size = ((source.len() as f64).cbrt().powi(2) as usize).clamp(1 << 11, 1 << 20);
    let mut tally = Tally::default();
    let result = source.draw(size).and_then(|drawn| {
        let mut lane = Streamed { plan, source, drawn: &drawn, tally };
        let result = fit(plan, &mut lane, scale);
        tally = lane.tally;
        result
    });
    plan.conclude(result, tally)
}

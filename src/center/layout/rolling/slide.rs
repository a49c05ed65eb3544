//! One long window after another. The median and the MAD take about constant time. So does the
//! center, for a loss whose Σψ can be kept up as samples come and go.

use std::ops::Range;

use super::clipped::ClippedSums;
use super::errors::RunningError;
use super::panels::Panels;
use crate::Result;
use crate::center::lane::{fit, locate};
use crate::center::solver::{Fit, Plan, degenerate_quantile, is_in_range, newton_root};
use crate::center::stderr::standard_error;
use crate::data::{Samples, Tally};
use crate::loss::Form;
use crate::pass::{LaneResult, Pass, Passes};
use crate::scale::{Scale, median_and_deviation};
use crate::select::{Key, Lane, SlidingOrder};

pub(super) struct Slide<'a> {
    plan: &'a Plan<'a>,
    numbers: &'a [f64],
    window: Range<usize>,
    order: SlidingOrder,
    clipped: ClippedSums,
    panels: Panels,
    error: Option<RunningError>,
    /// A center moves less from one window to the next than a median does.
    last_center: f64,
    start: Option<f64>,
}

impl<'a> Slide<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, numbers: &'a [f64]) -> Result<Self> {
        let order = SlidingOrder::new(numbers, plan.runner)?;
        let (clipped, panels) = Default::default();
        Ok(Self {
            plan,
            numbers,
            window: 0..0,
            order,
            clipped,
            panels,
            error: RunningError::new(plan),
            last_center: f64::NAN,
            start: None,
        })
    }

    /// Fits a `window` that is not empty, and has neither end before the last one's.
    pub(super) fn fit(&mut self, window: Range<usize>, given: Option<f64>) -> Result<Fit> {
        let last = std::mem::replace(&mut self.window, window.clone());
        let (leaving, entering) =
            (last.start..window.start.min(last.end), last.end.max(window.start)..window.end);
        for (indices, is_present) in [(leaving, false), (entering, true)] {
            self.panels.update(&self.numbers[indices.clone()], is_present);
            for index in indices {
                let rank = self.order.set(index, is_present);
                self.clipped.update(rank, self.numbers[index], is_present);
                if let Some(error) = &mut self.error {
                    error.update(rank, self.numbers[index], is_present);
                }
            }
        }
        let found = self.fit_current(given);
        self.plan.conclude(found, Tally { numbers: window.len(), nans: 0 })
    }

    fn fit_current(&mut self, given: Option<f64>) -> LaneResult<Fit> {
        let plan = self.plan;
        if matches!(plan.form, Form::Mean | Form::Quantile(_)) {
            return fit(plan, self, given);
        }
        let (median, deviation) = median_and_deviation(self)?;
        let scale = Scale::new(given, deviation);
        let reach = scale.length(2.0);
        self.start =
            Some(if (self.last_center - median).abs() < reach { self.last_center } else { median })
                .filter(|start| start.is_finite());
        let center = match self.running_center(median, deviation, scale)? {
            Some(center) => center,
            None => locate(plan, self, (median, deviation), given)?.0,
        };
        let (levels, is_mad) = ([center, median, deviation], given.is_none());
        let running = self
            .error
            .as_mut()
            .and_then(|error| error.standard_error(plan, &self.order, levels, (scale, is_mad)));
        let stderr = match running {
            Some(stderr) => stderr,
            None => standard_error(plan, self, center, scale, is_mad.then_some(median))?,
        };
        self.last_center = center;
        Ok(Fit { center, scale: scale.value(), stderr, ..Fit::EMPTY })
    }

    /// The center without a pass over the window, where that can be had.
    fn running_center(
        &mut self,
        median: f64,
        deviation: f64,
        scale: Scale,
    ) -> LaneResult<Option<f64>> {
        let plan = self.plan;
        let range = if deviation > 0.0 { f64::INFINITY } else { self.order.range() };
        if let Some(q) = degenerate_quantile(plan, scale, range == 0.0) {
            return self.quantile(Key::Value, q).map(Some);
        }
        let Some(start) = self.start.filter(|_| is_in_range(median, scale.value())) else {
            return Ok(None);
        };
        let resolution = scale.resolution(deviation, range);
        let tolerance = plan.tolerance(scale, resolution).max(start.abs() * (f64::EPSILON / 4.0));
        match plan.form {
            Form::Tanh { rate } => {
                let window = &self.numbers[self.window.clone()];
                self.panels.root(window, start, scale.length(rate.recip()), resolution, tolerance)
            }
            Form::Clipped { threshold } => {
                newton_root(plan.form, start, scale, tolerance, |center| {
                    Ok(self.clipped.sums_at(
                        &self.order,
                        center,
                        scale.value(),
                        threshold,
                        tolerance,
                    ))
                })
            }
            _ => Ok(None),
        }
    }
}

impl Passes for Slide<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.plan.runner.check_stop()?;
        Ok(Samples { values: &self.numbers[self.window.clone()], weights: None }.run(pass)?)
    }
}

impl Lane for Slide<'_> {
    /// The solver asks for distances only to get the MAD.
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        Ok(match key {
            Key::Value => self.order.quantile(q).midpoint(),
            Key::Distance(median) => self.order.deviation(median),
        })
    }

    fn unweighted_count(&self) -> Option<usize> {
        Some(self.window.len())
    }

    /// The local search is defined by its start, and does not ask.
    fn hint(&self) -> Option<f64> {
        self.start
    }
}

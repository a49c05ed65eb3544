//! One long window after another. The median and the MAD take little time. So do the center and its
//! error, for a loss that has a [`Summary`].

use std::ops::Range;

use super::errors::RunningError;
use super::summary::Summary;
use crate::Result;
use crate::center::lane::{Fit, Known, fit_tallied};
use crate::center::solver::{Goal, Method, Plan};
use crate::data::{Samples, Tally};
use crate::pass::LaneResult;
use crate::scale::{Middle, Scale, Spread, Ties};
use crate::select::{Resident, Selector, Sorted, SortedWindow};

pub(super) struct Slide<'a> {
    plan: &'a Plan<'a>,
    numbers: &'a [f64],
    window: Range<usize>,
    order: SortedWindow,
    selector: Selector,
    summary: Option<Summary>,
    error: RunningError,
    /// Where the nearer half of the last two windows started. Data that alternates between two
    /// levels sends it from one end to the other and back.
    starts: [usize; 2],
    /// A center moves less from one window to the next than a median does.
    last_center: f64,
}

impl<'a> Slide<'a> {
    /// The `numbers` have no NaN.
    pub(super) fn new(plan: &'a Plan<'a>, numbers: &'a [f64], longest: usize) -> Result<Self> {
        Ok(Self {
            plan,
            numbers,
            window: 0..0,
            order: SortedWindow::with_capacity(longest)?,
            selector: Selector::default(),
            summary: Summary::new(plan),
            error: RunningError::default(),
            starts: [longest / 4; 2],
            last_center: f64::NAN,
        })
    }

    /// Fits a `window` that has neither end before the last one's.
    pub(super) fn fit(&mut self, window: Range<usize>, given: Option<f64>) -> Result<Fit> {
        let (plan, count) = (self.plan, window.len() as f64);
        if window.len() < plan.settings.min_count.max(1) {
            return Ok(Fit { count, ..Fit::EMPTY });
        }
        self.move_to(window)?;
        if let (Method::Quantile(q), Goal::Center) = (plan.method, plan.settings.goal) {
            return Ok(Fit { center: self.order.quantile(q).midpoint(), count, ..Fit::EMPTY });
        }
        let spreads_ties = self.order.has_ties() && plan.tie_weights(given.is_some()).is_some();
        let middle = Middle::new(
            &self.order,
            if spreads_ties { Ties::Spread } else { Ties::Keep },
            self.starts[0],
        );
        let spread = middle.spread(plan.settings.goal == Goal::Estimate);
        self.starts = [self.starts[1], middle.start];

        let scale = Scale::new(given, spread.deviation);
        let is_near = (self.last_center - spread.median).abs() < scale.length(2.0);
        let known =
            Known { scale: given, spread: Some(spread), hint: is_near.then_some(self.last_center) };
        let mut fit = Fit { scale: scale.value(), df: count - 1.0, count, ..Fit::EMPTY };
        let center = self.running_center(known, spread, scale).unwrap_or(None);
        let error = match (center, &mut self.summary) {
            (Some(center), Some(summary)) if plan.settings.goal == Goal::Estimate => {
                let mad = given.is_none().then_some(spread);
                self.error.of(summary, &self.order, (center, fit.scale), mad)
            }
            _ => center.map(|_| f64::NAN),
        };
        if let Some(error) = error {
            fit.stderr = error;
        } else {
            let samples = Samples::unweighted(&self.numbers[self.window.clone()]);
            let mut lane =
                Resident::new(samples, &mut self.selector, plan.runner).in_order(&self.order);
            fit = fit_tallied(plan, &mut lane, Tally { numbers: samples.len(), nans: 0 }, known)?;
        }
        fit.center = center.unwrap_or(fit.center);
        self.last_center = fit.center;
        Ok(fit)
    }

    fn move_to(&mut self, window: Range<usize>) -> Result<()> {
        let last = std::mem::replace(&mut self.window, window.clone());
        if (window.start - last.start).max(window.end - last.end) > window.len() / 4 + 1 {
            self.summary.iter_mut().for_each(Summary::forget);
            return self.order.reset(&self.numbers[window], self.plan.runner);
        }
        let (mut leaving, mut entering) = (
            self.numbers[last.start..window.start].iter(),
            self.numbers[last.end..window.end].iter(),
        );
        loop {
            let changes = [leaving.next().copied(), entering.next().copied()];
            if changes == [None; 2] {
                return Ok(());
            }
            self.order.replace(changes[0], changes[1]);
            self.summary.iter_mut().for_each(|summary| summary.replace(changes));
        }
    }

    /// The center without a pass over the window, where that can be had.
    fn running_center(
        &mut self,
        known: Known,
        spread: Spread,
        scale: Scale,
    ) -> LaneResult<Option<f64>> {
        let (plan, order) = (self.plan, &self.order);
        let (Some(summary), None) = (&mut self.summary, plan.degenerate_quantile(scale)) else {
            return Ok(None);
        };
        let resolution =
            scale.resolution(spread.deviation, order.value(order.len() - 1) - order.value(0));
        summary.center(plan, order, (known.hint.unwrap_or(spread.median), scale, resolution))
    }
}

//! One long window after another. The median and the MAD take little time. So do the center and its
//! error, for a loss that has a [`Summary`].

use std::ops::Range;

use super::errors::RunningError;
use super::summary::Summary;
use crate::Result;
use crate::center::fits::Fit;
use crate::center::lane::{Known, fit_clean};
use crate::center::solver::{Goal, Method, Plan};
use crate::data::{Samples, Tally};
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
            summary: Summary::new(plan, longest),
            error: RunningError::default(),
            starts: [longest / 4; 2],
            last_center: f64::NAN,
        })
    }

    /// Fits a `window` that has neither end before the last one's.
    #[inline]
    pub(super) fn fit(&mut self, window: Range<usize>, given: Option<f64>) -> Result<Fit> {
        let (plan, count) = (self.plan, window.len() as f64);
        if window.len() < plan.settings.min_count.max(1) {
            return Ok(Fit { count, ..Fit::EMPTY });
        }
        self.move_to(window)?;
        let (order, goal) = (&self.order, plan.settings.goal);
        let mut fit = Fit { df: count - 1.0, count, ..Fit::EMPTY };
        let mut center = match (plan.method, plan.settings.rule.is_mad()) {
            (Method::Quantile(q), true) => Some(order.quantile(q).midpoint()),
            _ => None,
        };
        if let (Some(center), Goal::Center) = (center, goal) {
            return Ok(Fit { center, ..fit });
        }
        let spreads_ties = order.has_ties() && plan.tie_weights(given.is_some()).is_some();
        let ties = if spreads_ties { Ties::Spread } else { Ties::Keep };
        let middle = Middle::new(order, ties, self.starts[0]);
        let Spread { median, deviation, .. } = middle.spread(false);
        self.starts = [self.starts[1], middle.start];

        let scale = Scale::new(given, deviation);
        let hint =
            Some(self.last_center).filter(|last| (last - median).abs() < 6.0 * scale.value());
        let mut error = (goal != Goal::Estimate).then_some(f64::NAN);
        fit.scale = scale.value();
        let range = order.value(order.len() - 1) - order.value(0);
        if range == 0.0 && plan.settings.rule.is_mad() {
            center = Some(median);
        } else if let Some(summary) = &mut self.summary {
            let lengths = [hint.unwrap_or(median), fit.scale, scale.resolution(deviation, range)];
            center = summary.center(plan, order, lengths);
            if let (Some(center), None) = (center, error) {
                let mad = given.is_none().then(|| middle.spread(true));
                error = self.error.of((plan, summary, order), [center, fit.scale], mad);
            }
        }
        if let (Some(_), Some(error)) = (center, error) {
            fit.stderr = error;
        } else {
            let known =
                Known { scale: given, spread: Some(middle.spread(goal == Goal::Estimate)), hint };
            let samples = Samples::unweighted(&self.numbers[self.window.clone()]);
            let lane = Resident::new(samples, &mut self.selector, plan.runner).in_order(order);
            fit = fit_clean(plan, (Tally { numbers: samples.len(), nans: 0 }, lane), known)?;
        }
        self.last_center = center.unwrap_or(fit.center);
        Ok(Fit { center: self.last_center, ..fit })
    }

    #[inline]
    fn move_to(&mut self, window: Range<usize>) -> Result<()> {
        let last = std::mem::replace(&mut self.window, window.clone());
        let steps = (window.start - last.start).max(window.end - last.end);
        if steps > window.len() / 4 + 1 {
            self.summary.iter_mut().for_each(|summary| summary.cuts.clear());
            return self.order.reset(&self.numbers[window], self.plan.runner);
        }
        let parts = [&self.numbers[last.start..window.start], &self.numbers[last.end..window.end]];
        for step in 0..steps {
            let changes = parts.map(|part| part.get(step).copied().unwrap_or(f64::NAN));
            self.order.replace(changes);
            if let Some(Summary { cuts, anchor, .. }) = &mut self.summary {
                cuts.iter_mut().for_each(|cut| cut.replace(anchor, changes));
            }
        }
        Ok(())
    }
}

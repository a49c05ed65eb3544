//! The center of a moving window. Each window keeps the order of the one before, and starts from
//! its center.

use std::ops::Range;

use super::axes::Lanes;
use crate::center::lane::fit;
use crate::center::solver::Plan;
use crate::data::{Samples, Tally};
use crate::error::try_filled;
use crate::pass::{LaneResult, Pass, Passes, pieces, sort_by};
use crate::scale::read_scales;
use crate::select::{Key, Lane, sorted_mad, sorted_quantile};
use crate::simd::Real;
use crate::{Error, Result};

/// Windows per task. Each task starts afresh, so the thread count cannot change a result.
const SEGMENT: usize = 2048;

/// A moving window, with the edges of pandas' `rolling`.
///
/// ```
/// use genhuber::{Absolute, Window, rolling_center};
///
/// let window = Window::new(3).min_count(1).centered(true);
/// let medians = rolling_center(&[1.0, 9.0, 2.0, 4.0], window, &Absolute)?;
/// assert_eq!(medians, [5.0, 2.0, 4.0, 3.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    len: usize,
    min_count: usize,
    centered: bool,
}

impl Window {
    /// The `len` samples that end at each position. It gives NaN unless all of them are numbers.
    pub fn new(len: usize) -> Self {
        Self { len, min_count: len, centered: false }
    }

    /// The fewest samples that give a center, not counting NaN.
    pub fn min_count(self, min_count: usize) -> Self {
        Self { min_count, ..self }
    }

    /// Whether a window surrounds its position. An even one reaches further back than ahead.
    pub fn centered(self, centered: bool) -> Self {
        Self { centered, ..self }
    }

    /// The samples in the window at `position`, in a lane of `samples`.
    fn at(self, position: usize, samples: usize) -> Range<usize> {
        let end = (position + 1).saturating_add(if self.centered { (self.len - 1) / 2 } else { 0 });
        end.saturating_sub(self.len).min(samples)..end.min(samples)
    }

    /// `centers` has a run for each lane, and so do the scales.
    pub(crate) fn fit_into<T: Real>(
        self,
        plan: &Plan<'_>,
        lanes: Lanes<'_>,
        centers: &mut [T],
    ) -> Result<()> {
        if self.len == 0 {
            return Err(Error::invalid("window", "must be at least 1"));
        }
        if self.min_count > self.len {
            let reason =
                format!("must be at most the window, {}, not {}", self.len, self.min_count);
            return Err(Error::invalid("min_count", reason));
        }
        let samples = lanes.values.samples();
        let tasks = centers.chunks_mut(samples.max(1)).enumerate().flat_map(|(lane, centers)| {
            pieces(0..samples, SEGMENT)
                .zip(centers.chunks_mut(SEGMENT))
                .map(move |segment| (lane, segment))
        });
        plan.runner.for_each(tasks, |(lane, (positions, centers))| {
            self.slide(plan, lanes, lane, positions, centers)
        })
    }

    fn slide<T: Real>(
        self,
        plan: &Plan<'_>,
        lanes: Lanes<'_>,
        lane: usize,
        positions: Range<usize>,
        centers: &mut [T],
    ) -> Result<()> {
        let samples = lanes.values.samples();
        let scales = read_scales(
            lanes.scales,
            lane * samples + positions.start..lane * samples + positions.end,
        )?;
        let mut held = self.at(positions.start, samples);
        let reach = held.start..self.at(positions.end - 1, samples).end;
        let mut values = try_filled(0.0, reach.len())?;
        lanes.values.read_lane(lane, reach.clone(), &mut values);
        let value =
            |sample: usize| Some(values[sample - reach.start]).filter(|value| !value.is_nan());

        let mut window = Sorted { plan, values: Vec::new(), last_center: None };
        window.values.try_reserve_exact(reach.len())?;
        window.values.extend(held.clone().filter_map(value));
        sort_by(&mut window.values, f64::total_cmp, plan.runner)?;
        for (index, (position, center)) in positions.zip(centers).enumerate() {
            plan.runner.check_stop()?;
            let next = self.at(position, samples);
            let leaving = (held.start..next.start).find_map(value);
            window.exchange(leaving, (held.end..next.end).find_map(value));
            held = next;
            let mut found = f64::NAN;
            if window.values.len() >= self.min_count.max(1) {
                let result = fit(plan, &mut window, scales.as_ref().map(|scales| scales[index]));
                found = plan.conclude(result, Tally::default())?.center;
            }
            window.last_center = found.is_finite().then_some(found);
            *center = T::from_f64(found);
        }
        Ok(())
    }
}

/// A window's numbers, in order.
struct Sorted<'a> {
    plan: &'a Plan<'a>,
    values: Vec<f64>,
    last_center: Option<f64>,
}

impl Sorted<'_> {
    fn exchange(&mut self, leaving: Option<f64>, entering: Option<f64>) {
        let values = &mut self.values;
        let place = |value: f64| (values.partition_point(|&other| other < value), value);
        match (leaving.map(place), entering.map(place)) {
            // Only the values between the two places have to move.
            (Some((from, _)), Some((to, value))) if from < to => {
                values.copy_within(from + 1..to, from);
                values[to - 1] = value;
            }
            (Some((from, _)), Some((to, value))) => {
                values.copy_within(to..from, to + 1);
                values[to] = value;
            }
            (Some((from, _)), None) => drop(values.remove(from)),
            (None, Some((to, value))) => values.insert(to, value),
            (None, None) => {}
        }
    }
}

impl Passes for Sorted<'_> {
    fn run<P: Pass>(&mut self, pass: &P) -> LaneResult<P::Summary> {
        self.plan.runner.check_stop()?;
        Ok(Samples { values: &self.values, weights: None }.run(pass)?)
    }
}

impl Lane for Sorted<'_> {
    /// The solver asks for distances only to get the MAD.
    fn quantile(&mut self, key: Key, q: f64) -> LaneResult<f64> {
        Ok(match key {
            Key::Value => sorted_quantile(&self.values, q).midpoint(),
            Key::Distance(median) => sorted_mad(&self.values, median),
        })
    }

    fn hint(&self) -> Option<f64> {
        self.last_center
    }
}

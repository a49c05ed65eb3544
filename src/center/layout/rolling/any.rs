//! A window of either kind.

use std::ops::Range;

use super::segment::{Windows, fit_windows};
use super::times::TimeWindow;
use super::window::Window;
use crate::Result;
use crate::center::layout::axes::{Fits, Lanes};
use crate::center::solver::Plan;
use crate::simd::Real;

/// What the rolling functions take. A [`Window`] and a [`TimeWindow`] both convert to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnyWindow<'a> {
    /// A number of samples.
    Rows(Window),
    /// A span of time.
    Time(TimeWindow<'a>),
}

impl From<Window> for AnyWindow<'_> {
    fn from(window: Window) -> Self {
        Self::Rows(window)
    }
}

impl<'a> From<TimeWindow<'a>> for AnyWindow<'a> {
    fn from(window: TimeWindow<'a>) -> Self {
        Self::Time(window)
    }
}

impl AnyWindow<'_> {
    /// `out` has a run for each lane, and so do the scales.
    pub(crate) fn fit_into<T: Real>(
        self,
        plan: &Plan<'_>,
        lanes: Lanes<'_>,
        out: Fits<'_, T>,
    ) -> Result<()> {
        self.check(lanes.values.samples())?;
        fit_windows(&self, plan, lanes, out)
    }

    fn check(&self, samples: usize) -> Result<()> {
        match self {
            Self::Rows(window) => window.check(),
            Self::Time(window) => window.check(samples),
        }
    }

    /// Where each window starts and ends.
    #[cfg(feature = "python")]
    pub(crate) fn write_bounds(self, bounds: &mut [[usize; 2]]) -> Result<()> {
        let samples = bounds.len();
        self.check(samples)?;
        let mut window = 0..0;
        for (position, bounds) in bounds.iter_mut().enumerate() {
            window = self.after(window, position, samples);
            *bounds = [window.start, window.end];
        }
        Ok(())
    }
}

impl Windows for AnyWindow<'_> {
    fn at(&self, position: usize, samples: usize) -> Range<usize> {
        match self {
            Self::Rows(window) => window.at(position, samples),
            Self::Time(window) => window.at(position, samples),
        }
    }

    #[inline]
    fn after(&self, last: Range<usize>, position: usize, samples: usize) -> Range<usize> {
        match self {
            Self::Rows(window) => window.after(last, position, samples),
            Self::Time(window) => window.after(last, position, samples),
        }
    }

    fn least_count(&self) -> usize {
        match self {
            Self::Rows(window) => window.least_count(),
            Self::Time(window) => window.least_count(),
        }
    }
}

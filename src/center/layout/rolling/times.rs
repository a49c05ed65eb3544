//! Windows that span a length of time, over samples at uneven times.

use std::ops::Range;

use crate::error::{require_positive, require_shape};
use crate::select::gallop;
use crate::{Error, Result};

/// A moving window of time, with the edges of pandas' `rolling("2h")`.
///
/// The window at time t holds the samples so far that are later than t − span. The times must be
/// in ascending order, and may repeat.
///
/// ```
/// use genhuber::{Absolute, TimeWindow, rolling_center};
///
/// let window = TimeWindow::new(&[0.0, 0.5, 1.0, 7.0], 1.0);
/// assert_eq!(rolling_center(&[1.0, 9.0, 2.0, 4.0], window, &Absolute)?, [1.0, 5.0, 5.5, 4.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeWindow<'a> {
    clock: Clock<'a>,
    pub(super) min_count: usize,
    centered: bool,
}

/// The times, and the span.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Clock<'a> {
    Real(&'a [f64], f64),
    Ticks(&'a [i64], u64),
}

impl<'a> TimeWindow<'a> {
    /// Windows of a positive `span`, over samples at these finite `times`.
    pub fn new(times: &'a [f64], span: f64) -> Self {
        Self { clock: Clock::Real(times, span), min_count: 1, centered: false }
    }

    /// As [`Self::new`], for times that count ticks, such as nanoseconds, and are compared exactly.
    /// `i64::MIN` is refused, since NumPy and pandas mark a missing time with it.
    pub fn of_ticks(times: &'a [i64], span: u64) -> Self {
        Self { clock: Clock::Ticks(times, span), min_count: 1, centered: false }
    }

    /// The fewest samples that give a center, not counting NaN. The default is 1.
    pub fn min_count(self, min_count: usize) -> Self {
        Self { min_count, ..self }
    }

    /// Whether a window holds the samples after t − span/2 and up to t + span/2.
    pub fn centered(self, centered: bool) -> Self {
        Self { centered, ..self }
    }

    /// The times need only ascend between the edges of `groups`.
    pub(super) fn check(&self, groups: (&[usize], Option<&[usize]>)) -> Result<()> {
        match self.clock {
            Clock::Real(times, span) => check_times(times, span, groups, |time| !time.is_finite()),
            Clock::Ticks(times, span) => check_times(times, span as f64, groups, |t| t == i64::MIN),
        }
    }

    /// Visits the windows of some `positions` in one `group`.
    #[inline]
    pub(super) fn for_each(
        &self,
        positions: Range<usize>,
        group: &Range<usize>,
        mut visit: impl FnMut(Range<usize>),
    ) {
        let last_of = |at: usize| if self.centered { group.end } else { at + 1 };
        let at = positions.start;
        let mut start = gallop(group.start..at, at, |earlier| self.has_passed(earlier, at));
        let mut end = gallop(at + 1..last_of(at), at, |later| self.reaches(later, at));
        for at in positions {
            start = walk(start..at, |earlier| self.has_passed(earlier, at));
            end = walk(end.max(at + 1)..last_of(at), |later| self.reaches(later, at));
            visit(start..end);
        }
    }

    /// Whether the window `at` a position starts after an `earlier` sample.
    #[inline]
    fn has_passed(&self, earlier: usize, at: usize) -> bool {
        let half = u8::from(self.centered);
        match self.clock {
            Clock::Real(times, span) => (times[at] - times[earlier]) * f64::from(1 + half) >= span,
            Clock::Ticks(times, span) => times[at].abs_diff(times[earlier]) > (span - 1) >> half,
        }
    }

    /// Whether the centered window at `position` holds a `later` sample.
    #[inline]
    fn reaches(&self, later: usize, position: usize) -> bool {
        match self.clock {
            Clock::Real(times, span) => (times[later] - times[position]) * 2.0 <= span,
            Clock::Ticks(times, span) => times[later].abs_diff(times[position]) <= span / 2,
        }
    }
}

fn check_times<T: Copy + PartialOrd>(
    times: &[T],
    span: f64,
    (edges, order): (&[usize], Option<&[usize]>),
    is_missing: impl Fn(T) -> bool,
) -> Result<()> {
    require_positive("window", span)?;
    let samples = edges[edges.len() - 1];
    require_shape("times", &[times.len()], &[samples])?;
    let is_bad = |&at: &usize| {
        is_missing(times[at])
            || times[at] < times[at.saturating_sub(1)] && edges.binary_search(&at).is_err()
    };
    let Some(at) = (0..samples).find(is_bad) else { return Ok(()) };
    let (is_missing, at) = (is_missing(times[at]), order.map_or(at, |order| order[at]));
    let reason = match is_missing {
        true => format!("must all be known and finite, but the one at position {at} is not"),
        false => format!("must be in ascending order, but go back at position {at}"),
    };
    Err(Error::invalid("times", reason))
}

/// As [`gallop`], where the point is likely at the start or a step or two past it.
#[cfg_attr(not(debug_assertions), inline(always))]
fn walk(mut range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    // Counting a few at a time spares a branch on each, which uneven times would mispredict.
    while range.len() >= 4 {
        match (0..4).filter(|step| holds(range.start + step)).count() {
            4 => range.start += 4,
            fewer => return range.start + fewer,
        }
    }
    range.start + range.filter(|&at| holds(at)).count()
}

//! Which samples a window holds.

use std::ops::Range;

use crate::{Error, Result};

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
    pub(super) min_count: usize,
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

    pub(super) fn check(self) -> Result<()> {
        let Self { len, min_count, .. } = self;
        if len == 0 {
            return Err(Error::invalid("window", "must be at least 1"));
        }
        if min_count > len {
            let reason = format!("must be at most the window, {len}, not {min_count}");
            return Err(Error::invalid("min_count", reason));
        }
        Ok(())
    }

    /// How far it reaches back from a position, and ahead from just before that, in so many
    /// samples.
    #[inline]
    pub(super) fn reach_within(self, samples: usize) -> [usize; 2] {
        let ahead = 1 + if self.centered { (self.len - 1) / 2 } else { 0 };
        [(self.len - ahead).min(samples), ahead.min(samples)]
    }

    #[inline]
    pub(super) fn at(self, position: usize, group: &Range<usize>) -> Range<usize> {
        let [back, ahead] = self.reach_within(group.end);
        position.saturating_sub(back).max(group.start)..(position + ahead).min(group.end)
    }
}

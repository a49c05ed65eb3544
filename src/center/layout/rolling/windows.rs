//! A window of either kind, within each of some groups.

use std::ops::Range;

use super::times::TimeWindow;
use super::window::Window;
use crate::Result;
use crate::select::gallop;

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

/// A window for each position of a lane. Neither end ever moves back.
#[derive(Clone, Copy)]
pub(crate) struct Windows<'a> {
    window: AnyWindow<'a>,
    /// Where each group of positions starts, and where the last one ends. No window crosses these.
    edges: &'a [usize],
    /// The fewest numbers that give a center.
    pub(crate) min_count: usize,
}

impl<'a> Windows<'a> {
    /// An error names a position by its entry in `order`, if there is one.
    pub(crate) fn new(
        window: AnyWindow<'a>,
        edges: &'a [usize],
        order: Option<&[usize]>,
    ) -> Result<Self> {
        let min_count = match window {
            AnyWindow::Rows(window) => window.check().map(|()| window.min_count),
            AnyWindow::Time(window) => window.check((edges, order)).map(|()| window.min_count),
        };
        Ok(Self { window, edges, min_count: min_count? })
    }

    pub(super) fn at(&self, position: usize) -> Range<usize> {
        let mut found = 0..0;
        self.for_each(position..position + 1, |window| found = window);
        found
    }

    /// Visits the window of each of the positions that are `left`.
    #[inline]
    pub(crate) fn for_each(&self, mut left: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        let mut next = 0;
        while !left.is_empty() {
            next = gallop(next..self.edges.len(), next, |at| self.edges[at] <= left.start);
            let group = self.edges[next - 1]..self.edges[next];
            let part = left.start..left.end.min(group.end);
            left.start = part.end;
            match self.window {
                AnyWindow::Rows(window) => part.for_each(|at| visit(window.at(at, &group))),
                AnyWindow::Time(window) => window.for_each(part, &group, &mut visit),
            }
        }
    }
}

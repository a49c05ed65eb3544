//! A stretch of the line that the search has yet to rule out.

use crate::scale::Scale;

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) ends: [f64; 2],
    /// The loss at each end, where it is known.
    pub(super) levels: [Option<f64>; 2],
    /// At least the loss's curvature anywhere in it.
    pub(super) curvature: f64,
    /// At most the loss anywhere in it.
    pub(super) bound: f64,
}

impl Interval {
    /// The least value of the most curved parabola through the ends, and how far its middle sags.
    pub(super) fn below_chord(self, scale: Scale) -> (f64, f64) {
        let width = scale.residual(self.ends[1] - self.ends[0]);
        let sag = if self.curvature > 0.0 { self.curvature * width * width / 8.0 } else { 0.0 };
        let [Some(left), Some(right)] = self.levels else { return (f64::MIN, sag) };
        let rise = (right - left).abs();
        if rise >= 4.0 * sag {
            return (left.min(right), sag);
        }
        ((left.midpoint(right) - sag - rise * (rise / (16.0 * sag))).max(f64::MIN), sag)
    }
}

impl Ord for Interval {
    /// The lowest bound comes first.
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.bound.total_cmp(&self.bound)
    }
}

impl PartialOrd for Interval {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Interval {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Interval {}

//! Huber's Σψ of a moving window: a running sum of the samples that are not clipped, and a count of
//! those below them.

use crate::kernel::PsiSums;
use crate::select::SlidingOrder;
use crate::simd::Compensated;

#[derive(Default)]
pub(super) struct ClippedSums {
    /// The ranks from `low` up to `high` are not clipped.
    low: usize,
    high: usize,
    below: usize,
    inside: usize,
    sum: Compensated,
    /// The largest sample that has been in `sum`, which sets its rounding error.
    peak: f64,
}

impl ClippedSums {
    /// Takes note that the sample of this `rank` has come or gone.
    pub(super) fn update(&mut self, rank: usize, value: f64, is_present: bool) {
        let change = if is_present { 1 } else { -1 };
        self.below = self.below.wrapping_add_signed(if rank < self.low { change } else { 0 });
        if (self.low..self.high).contains(&rank) {
            self.add(value, change);
        }
    }

    fn add(&mut self, value: f64, change: isize) {
        self.inside = self.inside.wrapping_add_signed(change);
        self.sum.push(value * change as f64);
        self.peak = self.peak.max(value.abs());
    }

    /// Counts the sample of this `rank` in or out. Returns whether the window has it.
    fn cross(&mut self, order: &SlidingOrder, rank: usize, change: isize) -> usize {
        let value = order.get(rank);
        value.inspect(|&value| self.add(value, change)).map_or(0, |_| 1)
    }

    fn move_to(&mut self, order: &SlidingOrder, [least, greatest]: [f64; 2]) {
        let sorted = order.sorted();
        while sorted.get(self.high).is_some_and(|&x| x <= greatest) {
            self.cross(order, self.high, 1);
            self.high += 1;
        }
        while self.low > 0 && sorted[self.low - 1] >= least {
            self.low -= 1;
            self.below -= self.cross(order, self.low, 1);
        }
        while self.low < self.high && sorted[self.low] < least {
            self.below += self.cross(order, self.low, -1);
            self.low += 1;
        }
        while self.low < self.high && sorted[self.high - 1] > greatest {
            self.high -= 1;
            self.cross(order, self.high, -1);
        }
    }

    /// The sums of ψ(u) = u, clipped to ±`threshold`.
    pub(super) fn sums_at(
        &mut self,
        order: &SlidingOrder,
        center: f64,
        scale: f64,
        threshold: f64,
        tolerance: f64,
    ) -> PsiSums<f64> {
        let reach = (threshold * scale).min(f64::MAX);
        self.move_to(order, [center - reach, center + reach]);
        if self.peak * 1e-20 > tolerance {
            (self.inside, self.sum, self.peak) = Default::default();
            (self.low..self.high).for_each(|rank| _ = self.cross(order, rank, 1));
        }
        let (inside, sorted) = (self.inside as f64, &order.sorted()[self.low..self.high]);
        let (Some(first), Some(last)) = (sorted.first(), sorted.last()) else {
            return PsiSums::default();
        };
        let lead = (Compensated::from(center).times(inside) - self.sum).value();
        let clipped = self.below as f64 - (order.len() - self.below - self.inside) as f64;
        PsiSums {
            slope: lead / scale + clipped * threshold,
            curvature: inside,
            magnitude: inside * (center - first).max(last - center) / scale,
            // Where all that are inside lie on one edge, the minimum may be flat.
            extra: if lead.abs() < inside * reach * (1.0 - 1e-6) { inside } else { 0.0 },
        }
    }
}

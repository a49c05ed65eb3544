//! The standard error of a moving window, from its summary.
//!
//! The MAD's scores are constant between their steps, and its boxes between their edges. So the
//! sums of the influence function come from counts, from Σψ below three cuts, and from the few
//! values that lie on a ramp.

use super::summary::Summary;
use crate::center::solver::Plan;
use crate::center::stderr::{InfluenceSums, MadSteps, SampleSize, straight_part};
use crate::scale::Spread;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::{Scalar, TANH_GAIN, Vector, scaled_tanh};

/// The scores a and b below each step, and above the last.
const ZONES: [[f64; 2]; 4] = [[1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
/// The summary's cuts at the steps, and at the ends of the straight part of a ψ that clips.
const STEP_CUTS: [usize; 3] = [2, 3, 4];
const STRAIGHT_CUTS: [usize; 2] = [5, 6];

#[derive(Default)]
pub(super) struct RunningError {
    /// Where each edge of each box was in the last window.
    edges: [[usize; 2]; 3],
    /// The last window's length and its bandwidth.
    bandwidth: (usize, Scalar),
}

impl RunningError {
    /// `None` where that takes a pass. The `scale` is a MAD if the window's `spread` is given.
    pub(super) fn of(
        &mut self,
        (plan, summary, order): (&Plan<'_>, &mut Summary, &SortedWindow),
        [center, scale]: [f64; 2],
        spread: Option<Spread>,
    ) -> Option<f64> {
        let (len, threshold) = (order.len() as f64, summary.threshold);
        let size = SampleSize::unweighted(Scalar(len));
        if self.bandwidth.0 != order.len() {
            self.bandwidth = (order.len(), size.bandwidth());
        }
        let mad = spread.map(|Spread { median, cells, .. }| {
            let cells = cells.map(|cell| Scalar(cell / scale));
            MadSteps::new(plan, Scalar((center - median) / scale), cells, self.bandwidth.1)
        });
        let [curvature, moment, squares] = if summary.anchor.clips {
            let cell = mad.map_or(Scalar(0.0), |mad| mad.cells[1]);
            let reach = straight_part(threshold, size.draws, cell).0 * scale;
            summary.cut_at(order, STRAIGHT_CUTS[0], (center - reach).next_down());
            summary.cut_at(order, STRAIGHT_CUTS[1], center + reach);
            let [[straight, lead, _], [inside, _, squares]] =
                [STRAIGHT_CUTS, [0, 1]].map(|cuts| summary.moments(cuts));
            [straight, lead, squares + len - inside]
        } else {
            // Σvψ′ is how fast Σψ falls with the logarithm of the threshold.
            let [narrow, wide] = [1.0 - 1e-5, 1.0 + 1e-5].map(|by| summary.tanh_sums(0, by));
            let curvature = narrow[1].midpoint(wide[1]);
            [curvature, (narrow[0] - wide[0]) * 5e4, len - curvature]
        };
        // The sums lose digits where nearly all samples are at the center.
        let (mut sums, is_known) = (InfluenceSums::default(), squares > 1e-4 * len);
        [sums.curvature, sums.moment, sums.squares] =
            [curvature, moment * threshold, squares * threshold * threshold].map(Scalar);
        mad.inspect(|&mad| self.add_scores(&mut sums, (summary, order), [center, scale], mad));
        (is_known && !sums.is_saturated(size)).then(|| sums.error(plan, size, mad).0 * scale)
    }

    fn add_scores(
        &mut self,
        sums: &mut InfluenceSums<Scalar>,
        (summary, order): (&mut Summary, &SortedWindow),
        [center, scale]: [f64; 2],
        mad: MadSteps<Scalar>,
    ) {
        let (threshold, u_of) = (summary.threshold, |x: f64| Scalar((center - x) * scale.recip()));
        let (score, blur) = (mad.scorer(), 4.0 * f64::EPSILON * (center.abs() + scale));
        // The values within half of a width of a u, and any that rounding may have moved there.
        let around = |[u, width]: [Scalar; 2]| {
            [-1.0, 1.0].map(|side| center - u.0 * scale + side * (width.0 * scale / 2.0 + blur))
        };
        let ramps = [0, 1, 2].map(|index| around(mad.at(index)[0]));
        let (mut last, mut visited) = ([0.0; 2], 0);
        for (zone, scores) in ZONES.into_iter().enumerate() {
            // Σψ over all samples is 0.
            let (mut below, mut pull, mut end) = (order.len(), 0.0, f64::NAN);
            if let Some(ramp) = ramps.get(zone) {
                below = summary.cut_at(order, STEP_CUTS[zone], ramp[0]);
                (pull, end) = (threshold * pull_below(summary, STEP_CUTS[zone]), ramp[1]);
            }
            let count = below as f64 - last[0];
            if count != 0.0 {
                sums.add_scores(
                    Scalar((pull - last[1]) / count),
                    scores.map(Scalar),
                    Scalar(count),
                );
            }
            last = [below as f64, pull];
            visited = for_each_run(order, visited.max(below), end, |x, count| {
                let (v, clips) = (u_of(x) * threshold.recip(), summary.anchor.clips);
                let slope = if clips { v.max(-1.0).min(1.0) } else { scaled_tanh(v * TANH_GAIN) };
                let zone = ramps.iter().filter(|ramp| ramp[0] < x).count();
                sums.add_scores(slope * threshold, ZONES[zone].map(Scalar), Scalar(-count));
                sums.add_scores(slope * threshold, score(u_of(x)).0, Scalar(count));
            });
        }
        for (index, edges) in self.edges.iter_mut().enumerate() {
            let ([middle, ramp], mut reached, mut total) = (mad.at(index)[1], None, 0.0);
            for (edge, u) in edges.iter_mut().zip([middle + mad.bandwidth, middle - mad.bandwidth])
            {
                let [low, high] = around([u, ramp]);
                *edge =
                    gallop(reached.unwrap_or(0)..order.len(), *edge, |at| order.value(at) < low);
                total += (*edge - reached.unwrap_or(*edge)) as f64 * score(middle).1[index].0;
                let add = |x, count: f64| total += count * score(u_of(x)).1[index].0;
                reached = Some(for_each_run(order, *edge, high, add));
            }
            sums.boxes[index] = Scalar(total);
        }
    }
}

/// Visits each value from the sample `at` up to `end`, with its count. Returns where that stops.
fn for_each_run(
    order: &SortedWindow,
    mut at: usize,
    end: f64,
    mut visit: impl FnMut(f64, f64),
) -> usize {
    while at < order.len() && order.value(at) <= end {
        let next = order.run(at).end;
        visit(order.value(at), (next - at) as f64);
        at = next;
    }
    at
}

/// Σψ in thresholds, of the samples below a `cut`.
fn pull_below(summary: &Summary, cut: usize) -> f64 {
    match [0, cut, 1].map(|cut| summary.cuts[cut].count as f64) {
        _ if !summary.anchor.clips => summary.tanh_sums(cut, 1.0)[0],
        [low, count, _] if count <= low => count,
        [low, count, high] if count >= high => low + summary.moments([0, 1])[1] - (count - high),
        [low, ..] => low + summary.moments([0, cut])[1],
    }
}

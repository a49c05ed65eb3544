//! The standard error of a moving window, from its summary.
//!
//! The MAD's scores are constant between their steps, and its boxes between their edges. So the
//! sums of the influence function come from counts, from Σψ below three cuts, and from the few
//! values that lie on a ramp.

use super::summary::Summary;
use crate::center::stderr::{InfluenceSums, MadSteps, Psi, SampleSize, Scores};
use crate::scale::Spread;
use crate::select::{Sorted, SortedWindow, gallop};
use crate::simd::Scalar;

/// The scores a and b below each step, and above the last.
const ZONES: [[f64; 2]; 4] = [[1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
/// The summary's cuts at the steps, and at the ends of the straight part of a ψ that clips.
const STEP_CUTS: usize = 2;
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
        summary: &mut Summary,
        order: &SortedWindow,
        (center, scale): (f64, f64),
        spread: Option<Spread>,
    ) -> Option<f64> {
        let (len, threshold) = (order.len() as f64, summary.threshold * scale);
        let size = SampleSize::unweighted(Scalar(len));
        if self.bandwidth.0 != order.len() {
            self.bandwidth = (order.len(), size.bandwidth());
        }
        let scores = spread.map_or(Scores::None, |Spread { median, cells, .. }| {
            Scores::Mad(MadSteps::new(
                Scalar((center - median) / scale),
                cells.map(|cell| Scalar(cell / scale)),
                self.bandwidth.1,
            ))
        });
        let [curvature, moment, squares] = if summary.clips() {
            let reach = Psi::straight_part(summary.threshold, size, &scores).0 * scale;
            summary.cut_at(order, STRAIGHT_CUTS[0], (center - reach).next_down());
            summary.cut_at(order, STRAIGHT_CUTS[1], center + reach);
            let ([straight, lead, _], [inside, _, squares]) = (
                summary.moments(STRAIGHT_CUTS, center, threshold),
                summary.moments([0, 1], center, threshold),
            );
            [straight, lead, squares + len - inside]
        } else {
            // Σvψ′ is how fast Σψ falls with the logarithm of the threshold.
            let [[narrow, _], [_, curvature], [wide, _]] = [0.9999, 1.0, 1.0001]
                .map(|stretch| summary.tanh_sums(0, center, threshold * stretch));
            [curvature, (narrow - wide) / 2e-4, len - curvature]
        };
        let mut sums = InfluenceSums::from_array([Scalar(0.0); 11]);
        [sums.curvature, sums.moment, sums.squares] = [
            curvature,
            moment * summary.threshold,
            squares * summary.threshold * summary.threshold,
        ]
        .map(Scalar);
        if let Scores::Mad(steps) = scores {
            self.add_scores(&mut sums, summary, order, (center, scale), steps);
        }
        // The sums lose digits where nearly all samples are at the center.
        let is_known = !sums.is_saturated(size) && squares > 1e-4 * len;
        is_known.then(|| sums.standard_error(size, &scores, false).0 * scale)
    }

    fn add_scores(
        &mut self,
        sums: &mut InfluenceSums<Scalar>,
        summary: &mut Summary,
        order: &SortedWindow,
        (center, scale): (f64, f64),
        steps: MadSteps<Scalar>,
    ) {
        let (score, u_of, width) =
            (steps.scorer(), |x: f64| Scalar((center - x) / scale), summary.threshold);
        // The values within half of a `width` of a u, and any that rounding may have moved there.
        let around = |u: Scalar, width: Scalar| {
            let (middle, reach) = (center - u.0 * scale, width.0 * scale / 2.0);
            let reach = reach + 4.0 * f64::EPSILON * (center.abs() + scale);
            [middle - reach, middle + reach]
        };
        let ramps = steps.steps.map(|[u, width]| around(u, width));
        let (mut last, mut visited) = ((0, 0.0), 0);
        for (zone, scores) in ZONES.into_iter().enumerate() {
            // Σψ over all samples is 0.
            let next = ramps.get(zone).map_or((order.len(), 0.0), |ramp| {
                let count = summary.cut_at(order, STEP_CUTS + zone, ramp[0]);
                (
                    count,
                    width * pull_below(summary, (STEP_CUTS + zone, count), (center, width * scale)),
                )
            });
            let count = next.0 as f64 - last.0 as f64;
            if count != 0.0 {
                sums.add_scores(
                    Scalar((next.1 - last.1) / count),
                    scores.map(Scalar),
                    Scalar(count),
                );
            }
            last = next;
            visited = for_each_run(
                order,
                visited.max(next.0),
                ramps.get(zone).map_or(f64::NAN, |ramp| ramp[1]),
                |x, count| {
                    let (v, zone) =
                        (u_of(x).0 / width, ramps.iter().filter(|ramp| ramp[0] < x).count());
                    let slope =
                        Scalar(width * if summary.clips() { v.clamp(-1.0, 1.0) } else { v.tanh() });
                    sums.add_scores(slope, ZONES[zone].map(Scalar), Scalar(-count));
                    sums.add_scores(slope, score(u_of(x)).0, Scalar(count));
                },
            );
        }
        for (index, ([middle, width], edges)) in
            steps.boxes.into_iter().zip(&mut self.edges).enumerate()
        {
            let (mut reached, mut total) = (None, 0.0);
            for (edge, u) in
                edges.iter_mut().zip([middle + steps.bandwidth, middle - steps.bandwidth])
            {
                let [low, high] = around(u, width);
                *edge =
                    gallop(reached.unwrap_or(0)..order.len(), *edge, |at| order.value(at) < low);
                total += reached
                    .map_or(0.0, |reached| (*edge - reached) as f64 * score(middle).1[index].0);
                reached = Some(for_each_run(order, *edge, high, |x, count| {
                    total += count * score(u_of(x)).1[index].0
                }));
            }
            sums.boxes[index] = Scalar(total);
        }
    }
}

/// Visits each value from the sample at `start` up to `bound`, with its count. Returns where that
/// ends.
fn for_each_run(
    order: &SortedWindow,
    mut start: usize,
    bound: f64,
    mut visit: impl FnMut(f64, f64),
) -> usize {
    while start < order.len() && order.value(start) <= bound {
        let end = order.run(start).end;
        visit(order.value(start), (end - start) as f64);
        start = end;
    }
    start
}

/// Σψ in thresholds, of the `count` samples below a `cut`.
fn pull_below(
    summary: &Summary,
    (cut, count): (usize, usize),
    (center, threshold): (f64, f64),
) -> f64 {
    if !summary.clips() {
        return summary.tanh_sums(cut, center, threshold)[0];
    }
    let [low, high] = summary.clipped_counts();
    match count {
        _ if count <= low => count as f64,
        _ if count >= high => {
            low as f64 + summary.moments([0, 1], center, threshold)[1] - (count - high) as f64
        }
        _ => low as f64 + summary.moments([0, cut], center, threshold)[1],
    }
}

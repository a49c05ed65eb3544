//! Order statistics of values that are already sorted, and not empty.

use super::rank::{QuantileInterval, Rank, Side};

pub(crate) fn sorted_quantile(sorted: &[f64], q: f64) -> QuantileInterval {
    let last = sorted.len() - 1;
    let at = ((sorted.len() as f64 * q) as usize).min(last);
    let rank = Rank::new((sorted.len() as f64).into(), q);
    let (lower, upper) = match rank.side((at as f64).into(), (at as f64 + 1.0).into()) {
        Side::JustBelow => (at.saturating_sub(1), at),
        Side::JustAbove => (at, last.min(at + 1)),
        _ => (at, at),
    };
    QuantileInterval { lower: sorted[lower], upper: sorted[upper] }
}

/// The median distance from the finite `median`, in O(log n).
pub(crate) fn sorted_mad(sorted: &[f64], median: f64) -> f64 {
    // The k + 1 values nearest the median are a run. Find the run whose far end is nearest.
    let distance = |k: usize| {
        let (mut start, mut end) = (0, sorted.len() - 1 - k);
        while start < end {
            let middle = (start + end) / 2;
            let is_too_low = median - sorted[middle] > sorted[middle + k + 1] - median;
            (start, end) = if is_too_low { (middle + 1, end) } else { (start, middle) };
        }
        (median - sorted[start]).max(sorted[start + k] - median)
    };
    match sorted.len() {
        len if len % 2 == 1 => distance(len / 2),
        len => distance(len / 2 - 1).midpoint(distance(len / 2)),
    }
}

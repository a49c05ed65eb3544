//! The standard error of a quantile, from two quantiles around it (Woodruff, 1952).

use crate::simd::{Mask, Vector};

/// The levels to look at, and the factors that turn their quantiles' distance into an error.
pub(crate) struct QuantileReach<V> {
    pub(crate) levels: [V; 2],
    factor: V,
    factor_among_ties: V,
}

impl<V: Vector> QuantileReach<V> {
    /// Far out, quantiles are nearly straight in the log-odds of their level, so that is the axis.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(q: f64, draws: V) -> Self {
        let information = draws * (q * (1.0 - q));
        let (log_odds, error) = ((q / (1.0 - q)).ln(), information.sqrt().recip());
        // A reach that falls as n^(−1/3) gives the best coverage (Hall and Sheather, 1988).
        let reach = (information.ln() * (-1.0 / 3.0)).exp() * 1.9;
        // The extreme samples stand at about this level, and tell nothing of one beyond.
        let limit = (draws * 2.0 - 1.0).ln();
        let middle = draws.splat(log_odds).max(-limit).min(limit);
        let [low, high] = [(middle - reach).max(-limit), (middle + reach).min(limit)];
        // A tail that is out of sight is likely the steeper side, so the error grows with its
        // share.
        let factor =
            error / (high - low) * ((high - middle).max(middle - low) * 2.0 / (high - low));
        // The quantile of tied samples moves by whole steps, so two errors have to reach the next.
        let factor_among_ties = (middle.abs() + reach).lt(limit).select(factor.max(0.52), factor);
        let levels = [((-low).exp() + 1.0).recip(), ((-high).exp() + 1.0).recip()];
        Self { levels, factor, factor_among_ties }
    }

    /// From the quantiles at the two levels and the `center` between them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn error(&self, [low, high]: [V; 2], center: V) -> V {
        let is_tied = low.eq(center) | high.eq(center);
        (high * 0.5 - low * 0.5) * is_tied.select(self.factor_among_ties, self.factor) * 2.0
    }
}

//! The two plain statistics that the solver needs: the range and the mean.

use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::pass::{LaneResult, Pass, Passes, Summary};
use crate::simd::{Bits, Compensated, Mask, Vector, dispatch, inlined};

/// Finds the least and greatest finite samples.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Extent;

/// `least` is above `greatest` if no sample is finite.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Span {
    pub(crate) least: f64,
    pub(crate) greatest: f64,
    pub(crate) has_infinity: bool,
}

impl Span {
    /// Of all samples, so it may be infinite.
    pub(crate) fn range(self) -> f64 {
        if self.has_infinity { f64::INFINITY } else { self.greatest - self.least }
    }

    /// Of the finite samples. It cannot overflow.
    pub(crate) fn half_range(self) -> f64 {
        self.greatest.midpoint(-self.least)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: Vector<Real = f64>>(zero: V, values: &[f64]) -> Self {
        let (mut least, mut greatest) = (zero.splat(f64::INFINITY), zero.splat(f64::NEG_INFINITY));
        let mut infinite = zero.lt(zero);
        for values in values.chunks(V::WIDTH) {
            let x = zero.load_padded(values, values[0]);
            let is_finite = x.abs().lt(f64::INFINITY);
            least = least.min(is_finite.select(x, f64::INFINITY));
            greatest = greatest.max(is_finite.select(x, f64::NEG_INFINITY));
            infinite = infinite | !is_finite;
        }
        Self {
            least: least.elements().iter().copied().fold(f64::INFINITY, f64::min),
            greatest: greatest.elements().iter().copied().fold(f64::NEG_INFINITY, f64::max),
            has_infinity: infinite.any(),
        }
    }
}

impl Default for Span {
    fn default() -> Self {
        Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, has_infinity: false }
    }
}

impl Summary for Span {
    fn merge(&mut self, next: Self) {
        self.least = self.least.min(next.least);
        self.greatest = self.greatest.max(next.greatest);
        self.has_infinity |= next.has_infinity;
    }

    fn rules_out_nan(&self) -> bool {
        !self.has_infinity
    }
}

impl Pass for Extent {
    type Summary = Span;

    fn summarize(&self, samples: Samples<'_>) -> Result<Span> {
        Ok(dispatch!(f64, zero => Span::of(zero, samples.values)))
    }
}

/// The weighted mean, summed at twice the precision so that far outliers can cancel.
pub(crate) fn mean(lane: &mut impl Passes) -> LaneResult<f64> {
    let mut mean_times = |unit: f64| -> LaneResult<f64> {
        let [sum, weight] = lane.run(&Total { unit })?;
        Ok(sum.value_or_infinity() / weight.value() / unit)
    };
    match mean_times(1.0)? {
        mean if mean.is_finite() => Ok(mean),
        _ => mean_times(2f64.powi(-64)),
    }
}

/// Sums the weighted samples times `unit`, and the weights.
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Total {
    unit: f64,
}

/// As [`Total`], for each element of the `samples`' vectors.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn totals<V: Vector>(
    zero: V,
    samples: Samples<'_, V::Real>,
    unit: f64,
) -> [Compensated<V>; 2] {
    let [mut sum, mut total] = [Compensated::starting_at(zero); 2];
    let add = inlined!(|x: V, weight: V| {
        sum.push(x * unit * weight);
        total.push_weight(weight);
    });
    samples.for_each(zero, add);
    [sum, total]
}

impl Pass for Total {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 2];

    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary> {
        Ok(dispatch!(f64, zero => totals(zero, samples, self.unit).map(Compensated::total)))
    }
}

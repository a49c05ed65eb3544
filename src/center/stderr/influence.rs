//! A center's variance, as the mean square of its influence function (Huber's sandwich, 1967).
//!
//! In units of s, with u = (c − x)/s, a sample's influence is −(ψ(u) − E[uψ′]·IFₛ)/E[ψ′]. IFₛ is
//! its influence on the scale, and is 0 if that is fixed. For the MAD (Hampel, 1974) it is
//!
//! IFₛ = (a − b·(f₊ − f₋)/f₀) / (2k·(f₊ + f₋)),
//!
//! where a = sign(|v| − k) and b = sign(v) at v = (x − median)/s, k = Φ⁻¹(¾), and f₀ and f± are the
//! densities of v at 0 and ±k. A box kernel estimates those. Where a step of a or b, or the edge of
//! a box, falls in a cell of tied samples, it becomes a ramp across the cell.

use super::size::SampleSize;
use crate::Result;
use crate::center::solver::Plan;
use crate::kernel::{FloatVector, Residuals, Standardizer, Summed, Sums};
use crate::loss::Form;
use crate::pass::LaneResult;
use crate::scale::{GAUSSIAN_MAD, steadied};
use crate::simd::{Mask, Real, TANH_GAIN, Vector, inlined, scaled_tanh};

/// A Gaussian's density at its median, and the sum of those a MAD away.
const GAUSSIAN_DENSITIES: [f64; 2] = [0.3989, 0.6356];
/// An eighth of the first. A box that falls in a gap would make the error infinite.
const LEAST_DENSITY: f64 = 0.05;

/// What places the steps of the MAD's influence function and its boxes, in units of s.
#[derive(Clone, Copy)]
pub(crate) struct MadSteps<V> {
    /// The median's u.
    pub(crate) median: V,
    /// The widths of the cells of ties at −k, 0 and k in v.
    pub(crate) cells: [V; 3],
    /// The half-width of a box.
    pub(crate) bandwidth: V,
}

impl<V: Vector> MadSteps<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(plan: &Plan<'_>, median: V, mut cells: [V; 3], bandwidth: V) -> Self {
        // In `f32` the samples that define a step miss it by more, so its ramp is wider.
        let least = if plan.settings.is_single { 1e-3 } else { 0.0 };
        cells.iter_mut().for_each(inlined!(|cell: &mut V| *cell = cell.max(least)));
        Self { median, cells, bandwidth }
    }

    /// The u of one of the three steps and the width of its ramp, and the same of its box.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn at(self, index: usize) -> [[V; 2]; 2] {
        let (side, cell) = (index as f64 - 1.0, self.cells[index]);
        let place = self.median - side * GAUSSIAN_MAD;
        // The density of ties drops at a cell's outer edge, past which the MAD moves faster.
        let middle = place - (cell * 0.5).min(self.bandwidth) * side;
        // The samples that define the median and the MAD lie on a step, to within rounding.
        [[place, cell.max(1e-6)], [middle, cell.max(1e-12)]]
    }

    /// A sample's a and b, and its shares of the three boxes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn scorer(self) -> impl Fn(V) -> ([V; 2], [V; 3]) + Copy {
        let mut shapes = [[self.median; 6]; 3];
        for (index, shape) in shapes.iter_mut().enumerate() {
            let [[place, ramp], [middle, edge]] = self.at(index);
            let top = self.bandwidth * edge.recip();
            *shape =
                [place, ramp.recip() * 2.0, middle, -edge.recip(), top + 0.5, (top + top).min(1.0)];
        }
        inlined!(move |u| {
            let (mut signs, mut shares) = ([u; 3], [u; 3]);
            for index in 0..3 {
                let [place, gain, middle, fall, top, cap] = shapes[index];
                signs[index] = ((place - u) * gain).max(-1.0).min(1.0);
                shares[index] = (middle - u).abs().mul_add(fall, top).max(0.0).min(cap);
            }
            ([signs[2] - signs[0] + 1.0, signs[1]], shares)
        })
    }
}

/// How far out a ψ that clips counts as straight, where the median's tied samples have this `cell`.
/// Those that lie just inside would often be clipped in another sample, and all at once.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn straight_part<V: Vector>(threshold: f64, draws: V, cell: V) -> V {
    // Rounded samples can lie on the edge itself, where rounding must not decide.
    let edge = threshold * (1.0 - V::Real::pick(1e-5, 1e-7));
    -(cell * 0.125).min(draws.sqrt().recip() * 4.0).min(threshold / 2.0) + edge
}

/// Takes the [`InfluenceSums`], of a ψ that a `gain` gives a slope of about 1 at 0.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Influence {
    gain: f64,
    has_counts: bool,
    is_mad: bool,
    pub(super) secant: Option<f64>,
    /// With this, a is ψ² less it.
    pub(super) mean_square: Option<f64>,
}

impl Influence {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(plan: &Plan<'_>) -> Self {
        let (has_counts, is_mad, secant, mean_square) = Default::default();
        Self { gain: plan.slope_gain(), has_counts, is_mad, secant, mean_square }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn sum<V: Vector>(
        self,
        lanes: &mut impl Summed<V>,
        at: Standardizer<V>,
        (size, mad): (SampleSize<V>, Option<MadSteps<V>>),
    ) -> LaneResult<InfluenceSums<V>> {
        let (SampleSize { weight, draws, count_unit }, zero) = (size, at.unit.splat(0.0));
        let MadSteps { median, cells: [a, b, c], bandwidth } =
            mad.unwrap_or(MadSteps { median: zero, cells: [zero; 3], bandwidth: zero });
        let given = [weight, draws, count_unit.unwrap_or(zero), median, a, b, c, bandwidth];
        let sums = Self { has_counts: count_unit.is_some(), is_mad: mad.is_some(), ..self };
        lanes.sum(sums, at, given).map(InfluenceSums::from_array)
    }
}

impl Sums<8, 11> for Influence {
    /// The loop for the scores is apart, since one for all would run out of registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, given: [V; 8], mut all: Residuals<'_, V>) -> Result<[V; 11]> {
        let [weight, draws, unit, median, low, cell, high, bandwidth] = given;
        let size = SampleSize { weight, draws, count_unit: self.has_counts.then_some(unit) };
        let (mut sums, mut row) = (InfluenceSums::from_array(all.zeros()), 0);
        let slopes = std::mem::take(&mut all.kept);
        let mut add = inlined!(|[u, slope, bend]: [V; 3], weight: V| {
            sums.curvature = sums.curvature + bend * weight;
            // An infinite u has no curvature.
            let u = u.min(V::Real::MODERATE).max(-V::Real::MODERATE);
            sums.moment = u.mul_add(bend * weight, sums.moment);
            sums.squares = (slope * size.of_square(weight)).mul_add(slope, sums.squares);
            (slopes[row], row) = (slope, row + 1);
        });
        all.secant = self.secant;
        match all.loss.form() {
            // 1 − tanh² loses its digits far out, so this needs the half that is within a MAD.
            Form::Tanh { rate: rate @ 0.01..4.0 } if self.is_mad => {
                all.for_each(inlined!(|u: V, weight| {
                    // Further out, u would magnify a curvature that is only rounding.
                    let u = u.max(-21.0 / rate).min(21.0 / rate);
                    let t = scaled_tanh(u * (rate * TANH_GAIN));
                    add([u, t * rate.recip(), t.mul_add(-t, 1.0)], weight);
                }));
            }
            form @ (Form::Clipped { .. } | Form::Mean) => {
                let limit =
                    if let Form::Clipped { threshold } = form { threshold } else { f64::INFINITY };
                let straight = straight_part(limit, draws, cell);
                all.for_each(inlined!(|u: V, weight: V| {
                    let u = weight.gt(0.0).select(u, 0.0);
                    let bend = u.abs().le(straight).select(1.0, 0.0);
                    add([u, u.max(-limit).min(limit), bend], weight);
                }));
            }
            _ => all.for_each_term(inlined!(|[u, slope, bend]: [V; 3], weight| {
                add([u, slope * self.gain, bend * self.gain], weight);
            }))?,
        }
        let mut kept = slopes.iter().copied();
        if self.is_mad {
            let score = MadSteps { median, cells: [low, cell, high], bandwidth }.scorer();
            all.for_each(inlined!(|u, weight| {
                let (signs, shares) = score(u);
                sums.add_scores(kept.next().unwrap_or(u), signs, size.of_square(weight));
                for (sum, share) in sums.boxes.iter_mut().zip(shares) {
                    *sum = share.mul_add(weight, *sum);
                }
            }));
        } else if let Some(mean) = self.mean_square {
            all.for_each(inlined!(|u, weight| {
                let (slope, weight) = (kept.next().unwrap_or(u), size.of_square(weight));
                sums.add_scores(slope, [slope * slope - mean, u.splat(0.0)], weight);
            }));
        }
        let InfluenceSums { products: [a, b, c, d, e], boxes: [f, g, h], .. } = sums;
        Ok([sums.curvature, sums.moment, sums.squares, a, b, c, d, e, f, g, h])
    }
}

/// Sums over the samples, where q is the weight of a square.
#[derive(Clone, Copy, Default)]
pub(crate) struct InfluenceSums<V> {
    /// Σwψ′ and Σwuψ′.
    pub(crate) curvature: V,
    pub(crate) moment: V,
    /// Σqψ².
    pub(crate) squares: V,
    /// Σqψa, Σqψb, Σqa², Σqab and Σqb².
    pub(crate) products: [V; 5],
    /// The weight in each box.
    pub(crate) boxes: [V; 3],
}

impl<V: Vector> InfluenceSums<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_array([curvature, moment, squares, a, b, c, d, e, f, g, h]: [V; 11]) -> Self {
        Self { curvature, moment, squares, products: [a, b, c, d, e], boxes: [f, g, h] }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_scores(&mut self, slope: V, [a, b]: [V; 2], q: V) {
        let pairs = [[slope, a * q], [slope, b * q], [a, a * q], [b, a * q], [b, b * q]];
        for (sum, [first, second]) in self.products.iter_mut().zip(pairs) {
            *sum = first.mul_add(second, *sum);
        }
    }

    /// The standard error in units of s, at a fixed scale or a MAD.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn error(self, plan: &Plan<'_>, size: SampleSize<V>, mad: Option<MadSteps<V>>) -> V {
        let Some(mad) = mad else { return self.sandwich(size, [size.draws.splat(0.0); 2]) };
        let ([low, middle, high], per_weight) =
            (self.boxes, (size.weight * mad.bandwidth * 2.0).recip());
        let density = inlined!(|weight: V, usual| steadied(weight * per_weight, usual, size.draws));
        let at_median = density(middle, GAUSSIAN_DENSITIES[0]).max(LEAST_DENSITY);
        let at_edges = density(low + high, GAUSSIAN_DENSITIES[1]).max(LEAST_DENSITY);
        let alpha = self.moment / (size.weight * at_edges * (2.0 * GAUSSIAN_MAD));
        let smooth = self.sandwich(size, [alpha, alpha * density(low - high, 0.0) / at_median]);
        // Tied samples move the center in jumps of one step over n, which an interval has to clear.
        let jump = mad.cells[1] / size.draws * 1.5;
        if plan.settings.is_arm { smooth } else { smooth.mul_add(smooth, jump * jump).sqrt() }
    }

    /// Likewise where E[uψ′]·IFₛ is α·a + β·b. It is NaN without curvature, and for one sample.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn sandwich(self, size: SampleSize<V>, [alpha, beta]: [V; 2]) -> V {
        let [with_a, with_b, aa, ab, bb] = self.products;
        let of_scale =
            alpha * (alpha * aa + (beta * ab - with_a) * 2.0) + beta * (beta * bb - with_b * 2.0);
        // Bessel's correction makes this the usual standard error for the mean.
        let variance = (self.squares + of_scale).max(0.0) * (size.draws / (size.draws - 1.0));
        (self.curvature.gt(0.0) & size.draws.gt(1.0))
            .select(variance.sqrt() / self.curvature, f64::NAN)
    }

    /// Whether too few samples are where ψ rises to tell its slope. The center is then close to a
    /// quantile.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_saturated(&self, size: SampleSize<V>) -> V::Mask {
        (self.curvature / size.weight).lt((size.draws.sqrt().recip() * 2.0).min(0.25))
    }
}

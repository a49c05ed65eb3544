//! A center's variance, as the mean square of its influence function (Huber's sandwich, 1967).
//!
//! In units of s, with u = (c − x)/s, a sample's influence is −(ψ(u) − E[uψ′]·IFₛ)/E[ψ′]. IFₛ is its
//! influence on the scale, and is 0 if that is fixed. For the MAD (Hampel, 1974) it is
//!
//! IFₛ = (a − b·(f₊ − f₋)/f₀) / (2k·(f₊ + f₋)),
//!
//! where a = sign(|v| − k) and b = sign(v) at v = (x − median)/s, k = Φ⁻¹(¾), and f₀ and f± are the
//! densities of v at 0 and ±k. A box kernel estimates those.

use crate::center::solver::WeightKind;
use crate::scale::GAUSSIAN_MAD;
use crate::simd::{Mask, Vector, dispatch};

/// A sample this near a step of a or b is on it. Rounding would otherwise pick its side.
pub(crate) const TIE: f64 = 1e-9;
/// The box's half-width, over s·n^(−1/5). Wider ones made intervals on skewed data too short.
const BANDWIDTH: f64 = 0.75;
/// An eighth of a Gaussian's at its median. A box that falls in a gap would make the error infinite.
const LEAST_DENSITY: f64 = 0.05;

/// How much data there is, in one lane or in a vector of lanes.
#[derive(Clone, Copy)]
pub(crate) struct SampleSize<N> {
    /// Σw.
    weight: N,
    /// The sum of the weights that squares are taken with: Σw for counts, and else Σw².
    square_weight: N,
    /// How many independent samples the lane is worth.
    draws: N,
    /// What restores the unit of weights that are counts.
    unit: N,
}

impl<V: Vector> SampleSize<V> {
    /// Of `count` samples with these sums of w and of w², where w has been multiplied by `unit`.
    #[inline(always)]
    pub(crate) fn new(kind: WeightKind, [count, weight, squares]: [V; 3], unit: V) -> Self {
        match kind {
            WeightKind::Counts => {
                let draws = (weight / unit).max(count).min(1e300);
                Self { weight, square_weight: weight, draws, unit }
            }
            // Kish's effective sample size (1965).
            WeightKind::Sampling => {
                let draws = (weight * weight / squares).max(1.0);
                Self { weight, square_weight: squares, draws, unit: unit.splat(1.0) }
            }
        }
    }

    /// The half-width of the box kernel, in units of s.
    #[inline(always)]
    pub(crate) fn bandwidth(self) -> V {
        (self.draws.ln() * -0.2).exp() * BANDWIDTH
    }
}

impl SampleSize<f64> {
    /// As [`SampleSize::new`] and [`SampleSize::bandwidth`], for one lane.
    pub(crate) fn of_lane(kind: WeightKind, sums: [f64; 3], unit: f64) -> (Self, f64) {
        let [weight, square_weight, draws, unit, bandwidth] = dispatch!(f64, zero => {
            let size = SampleSize::new(kind, splat_each(zero, sums), zero.splat(unit));
            let SampleSize { weight, square_weight, draws, unit } = size;
            first_of_each([weight, square_weight, draws, unit, size.bandwidth()])
        });
        (Self { weight, square_weight, draws, unit }, bandwidth)
    }
}

/// A sample's w and q.
#[inline(always)]
pub(super) fn both_weights<V: Vector>(kind: WeightKind, weight: V) -> [V; 2] {
    [weight, if kind == WeightKind::Counts { weight } else { weight * weight }]
}

/// Where the MAD's influence function steps.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct MadSteps<N> {
    /// The median's u.
    pub(crate) median: N,
    pub(crate) bandwidth: N,
}

/// Sums over the samples. ψ is taken times a gain that keeps it in range, and q is w for counts and else w².
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct InfluenceSums<N> {
    /// Σwψ′, Σwψ′² and Σwuψ′.
    pub(crate) curvatures: [N; 3],
    /// Σqψ².
    pub(crate) squares: N,
    /// Σqψa, Σqψb and Σqab.
    pub(crate) products: [N; 3],
    /// The weight in the box at 0, in the two at ±k, and in that at +k less that at −k.
    pub(crate) boxes: [N; 3],
}

pub(super) const SUMS: usize = 10;

impl<N: Copy> InfluenceSums<N> {
    #[inline(always)]
    pub(super) fn from_array([a, b, c, squares, d, e, f, g, h, i]: [N; SUMS]) -> Self {
        Self { curvatures: [a, b, c], squares, products: [d, e, f], boxes: [g, h, i] }
    }

    #[inline(always)]
    pub(super) fn to_array(self) -> [N; SUMS] {
        let Self { curvatures: [a, b, c], squares, products: [d, e, f], boxes: [g, h, i] } = self;
        [a, b, c, squares, d, e, f, g, h, i]
    }
}

impl<V: Vector> InfluenceSums<V> {
    /// Adds the samples with these u, ψ and ψ′, for any scale. It has a loop of its own in a long lane,
    /// since one with [`Self::add_signs`] would run out of registers.
    #[inline(always)]
    pub(super) fn add_squares(&mut self, [u, slope, curvature]: [V; 3], [w, q]: [V; 2]) {
        let (stiffness, [sum, squares, moment]) = (curvature * w, self.curvatures);
        // An infinite u has no curvature.
        let moment = u.min(1e300).max(-1e300).mul_add(stiffness, moment);
        self.curvatures = [sum + stiffness, stiffness.mul_add(curvature, squares), moment];
        self.squares = (slope * q).mul_add(slope, self.squares);
    }

    /// Adds what the MAD's influence needs of them.
    #[inline(always)]
    pub(super) fn add_signs(
        &mut self,
        steps: MadSteps<V>,
        [u, slope]: [V; 2],
        [weight, square_weight]: [V; 2],
    ) {
        let (MadSteps { median, bandwidth }, pull) = (steps, slope * square_weight);
        let v = median - u;
        let (distance, excess) = (v.abs(), v.abs() - GAUSSIAN_MAD);
        let a = excess.abs().gt(TIE).select(u.splat(1.0).copysign(excess), 0.0);
        let b = distance.gt(TIE).select(u.splat(1.0).copysign(v), 0.0);
        let at_edge = excess.abs().le(bandwidth).select(weight, 0.0);
        let ([with_a, with_b, signs], [middle, edges, tilt]) = (self.products, self.boxes);
        self.products =
            [pull.mul_add(a, with_a), pull.mul_add(b, with_b), square_weight.mul_add(a * b, signs)];
        self.boxes = [
            middle + distance.le(bandwidth).select(weight, 0.0),
            edges + at_edge,
            at_edge.mul_add(b, tilt),
        ];
    }

    /// The standard error in units of s. It is NaN without curvature, and for one sample.
    #[inline(always)]
    pub(super) fn standard_error(self, size: SampleSize<V>, bandwidth: V, is_mad: bool) -> V {
        let Self { curvatures: [curvature, curvature_squares, moment], squares, products, boxes } =
            self;
        // The samples that define the median and the MAD are always in a box, so they do not count.
        let (own, least) =
            (size.weight / size.draws, size.weight * bandwidth * (2.0 * LEAST_DENSITY));
        // E[uψ′]·IFₛ is α·a + β·b.
        let moment = if is_mad { moment } else { moment.splat(0.0) };
        let alpha = moment * bandwidth / ((boxes[1] - own).max(least) * GAUSSIAN_MAD);
        let beta = -alpha * boxes[2] / (boxes[0] - own).max(least);
        let of_scale = (alpha * alpha + beta * beta) * size.square_weight
            + (alpha * beta * products[2] - alpha * products[0] - beta * products[1]) * 2.0;
        // Bessel's correction makes this the usual standard error for the mean.
        let variance = (squares + of_scale).max(0.0) * size.draws / (size.draws - 1.0);
        // Huber's factor for small samples (1973) is 1 + var ψ′/(n·E[ψ′]²).
        let inverse = curvature.recip();
        let spread = curvature_squares * inverse * own * inverse - size.draws.recip();
        let error = variance.sqrt() * inverse * (spread + 1.0) * size.unit.sqrt();
        (curvature.gt(0.0) & size.draws.gt(1.0)).select(error, f64::NAN)
    }
}

impl InfluenceSums<f64> {
    /// As [`InfluenceSums::standard_error`], for one lane.
    pub(crate) fn lane_error(self, size: SampleSize<f64>, bandwidth: f64, is_mad: bool) -> f64 {
        let size = [size.weight, size.square_weight, size.draws, size.unit];
        dispatch!(f64, zero => {
            let [weight, square_weight, draws, unit] = splat_each(zero, size);
            let size = SampleSize { weight, square_weight, draws, unit };
            let sums = InfluenceSums::from_array(splat_each(zero, self.to_array()));
            first_of_each([sums.standard_error(size, zero.splat(bandwidth), is_mad)])[0]
        })
    }
}

#[inline(always)]
fn splat_each<V: Vector, const N: usize>(zero: V, values: [f64; N]) -> [V; N] {
    let mut vectors = [zero; N];
    for (vector, value) in vectors.iter_mut().zip(values) {
        *vector = zero.splat(value);
    }
    vectors
}

#[inline(always)]
fn first_of_each<V: Vector<Real = f64>, const N: usize>(vectors: [V; N]) -> [f64; N] {
    vectors.map(|vector| vector.elements()[0])
}

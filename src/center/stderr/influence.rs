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

use std::convert::identity;

use crate::Result;
use crate::center::solver::Plan;
use crate::data::Samples;
use crate::kernel::{DynResidualLoss, Precision, Standardizer, TermColumns};
use crate::loss::Form;
use crate::pass::WeightKind;
use crate::scale::{GAUSSIAN_MAD, steadied};
use crate::simd::{Mask, Real, TANH_GAIN, Vector, scaled_tanh};

/// The box's half-width, over s·n^(−1/5). Wider ones made intervals on skewed data too short.
const BANDWIDTH: f64 = 0.75;
/// A Gaussian's density at its median, and the sum of those a MAD away.
const GAUSSIAN_DENSITIES: [f64; 2] = [0.3989, 0.6356];
/// An eighth of the first. A box that falls in a gap would make the error infinite.
const LEAST_DENSITY: f64 = 0.05;

/// How much data there is, in one lane or in a vector of lanes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct SampleSize<V> {
    /// Σw.
    pub(crate) weight: V,
    /// How many independent samples the lane is worth.
    pub(crate) draws: V,
    /// What a weight of 1 has become, if the weights are counts.
    count_unit: Option<V>,
}

impl<V: Vector> SampleSize<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn unweighted(count: V) -> Self {
        Self { weight: count, draws: count, count_unit: Some(count.splat(1.0)) }
    }

    /// From the sums of w and of w², where w has been multiplied by `unit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(kind: WeightKind, [weight, squares]: [V; 2], unit: V) -> Self {
        let (draws, count_unit) = match kind {
            WeightKind::Counts => ((weight / unit).min(1e300), Some(unit)),
            // Kish's effective sample size (1965).
            WeightKind::Sampling => (weight * weight / squares, None),
        };
        Self { weight, draws, count_unit }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn map<W>(self, convert: impl Fn(V) -> W) -> SampleSize<W> {
        SampleSize {
            weight: convert(self.weight),
            draws: convert(self.draws),
            count_unit: self.count_unit.map(convert),
        }
    }

    /// The half-width of a box kernel, in units of s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn bandwidth(self) -> V {
        (self.draws.ln() * -0.2).exp() * BANDWIDTH
    }

    /// The weights of each vector of `samples`, as plain ones and as those of squares.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn both(self, weight: V) -> [V; 2] {
        if let Some(unit) = self.count_unit {
            return [weight, weight * unit];
        }
        // A heavy sample draws the center toward itself. As in the jackknife, its residual makes up
        // for that.
        let lift =
            ((self.weight - self.weight / self.draws) / (self.weight - weight)).min(2.0) * weight;
        [weight, lift * lift]
    }
}

/// Where the MAD's influence function steps, and where its boxes lie, as values of u.
#[derive(Clone, Copy)]
pub(crate) struct MadSteps<V> {
    /// For −k, 0 and k in v: the step's place, and the width of its ramp.
    pub(crate) steps: [[V; 2]; 3],
    /// Likewise for the boxes, whose half-width is the `bandwidth`.
    pub(crate) boxes: [[V; 2]; 3],
    pub(crate) bandwidth: V,
    /// The median's cell.
    cell: V,
}

impl<V: Vector> MadSteps<V> {
    /// From the median's u, and the widths of the `cells` in units of s.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(median: V, cells: [V; 3], bandwidth: V) -> Self {
        let (mut steps, mut boxes) = ([[median; 2]; 3], [[median; 2]; 3]);
        for (index, side) in [-1.0, 0.0, 1.0].into_iter().enumerate() {
            let (place, cell) = (median - side * GAUSSIAN_MAD, cells[index]);
            // The samples that define the median and the MAD lie on a step, to within rounding.
            steps[index] = [place, cell.max(V::Real::pick(1e-3, 1e-6))];
            // The density of ties drops at a cell's outer edge, past which the MAD moves faster.
            boxes[index] =
                [place - (cell * 0.5).min(bandwidth) * side, cell.max(V::Real::pick(1e-6, 1e-12))];
        }
        Self { steps, boxes, bandwidth, cell: cells[1] }
    }

    /// A sample's a and b, and its shares of the three boxes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn scorer(self) -> impl Fn(V) -> ([V; 2], [V; 3]) + Copy {
        let (mut steps, mut boxes) = (self.steps, [[self.cell; 4]; 3]);
        for index in 0..3 {
            let ([place, width], gain) = (self.steps[index], self.boxes[index][1].recip());
            steps[index] = [place, width.recip() * 2.0];
            let top = self.bandwidth * gain;
            boxes[index] = [self.boxes[index][0], -gain, top + 0.5, (top + top).min(1.0)];
        }
        #[inline(always)]
        move |u| {
            let (mut signs, mut shares) = ([u; 3], [u; 3]);
            for index in 0..3 {
                let ([place, gain], [middle, fall, top, cap]) = (steps[index], boxes[index]);
                signs[index] = ((place - u) * gain).max(-1.0).min(1.0);
                shares[index] = (middle - u).abs().mul_add(fall, top).max(0.0).min(cap);
            }
            ([signs[2] - signs[0] + 1.0, signs[1]], shares)
        }
    }
}

/// What stands for a and b, which carry the scale's influence.
#[derive(Clone, Copy)]
pub(crate) enum Scores<V> {
    None,
    Mad(MadSteps<V>),
    /// a is ψ² less this mean.
    Square(V),
}

/// How to get ψ and ψ′, at a slope of about 1 at 0.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Psi {
    Tanh { rate: f64 },
    Clipped { threshold: f64 },
    Loss { gain: f64, secant: Option<f64> },
}

impl Psi {
    /// 1 − tanh² loses its digits far out, so that needs the half of the samples that are within a
    /// MAD.
    pub(crate) fn of(plan: &Plan<'_>, is_mad: bool) -> Self {
        match plan.form {
            Form::Tanh { rate: rate @ 0.01..4.0 } if is_mad => Self::Tanh { rate },
            Form::Clipped { threshold } => Self::Clipped { threshold },
            Form::Mean => Self::Clipped { threshold: f64::INFINITY },
            _ => Self::Loss { gain: plan.slope_gain(), secant: None },
        }
    }

    /// How far out a ψ that clips counts as straight. Tied samples that lie just inside would
    /// often be clipped in another sample, and all at once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn straight_part<V: Vector>(
        threshold: f64,
        size: SampleSize<V>,
        scores: &Scores<V>,
    ) -> V {
        let cell = if let Scores::Mad(steps) = scores { steps.cell } else { size.draws.splat(0.0) };
        // Rounded samples can lie on the edge itself, where rounding must not decide.
        let edge = threshold * (1.0 - V::Real::pick(1e-5, 1e-7));
        -(cell * 0.125).min(size.draws.sqrt().recip() * 4.0).min(threshold / 2.0) + edge
    }
}

/// Sums over the samples, where q is the weight of a square.
#[derive(Clone, Copy)]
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

impl<N: Copy> InfluenceSums<N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn from_array(
        [curvature, moment, squares, a, b, c, d, e, f, g, h]: [N; 11],
    ) -> Self {
        Self { curvature, moment, squares, products: [a, b, c, d, e], boxes: [f, g, h] }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn to_array(self) -> [N; 11] {
        let Self { curvature, moment, squares, products: [a, b, c, d, e], boxes: [f, g, h] } = self;
        [curvature, moment, squares, a, b, c, d, e, f, g, h]
    }
}

impl<V: Vector<Real: Precision>> InfluenceSums<V> {
    /// Each element of the result has the sums of that element of the `samples`' vectors. The loop
    /// for the scores is apart, since one for all would run out of registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of(
        (loss, psi): (&dyn DynResidualLoss, Psi),
        (standardizer, scores, size): (Standardizer<V>, &Scores<V>, SampleSize<V>),
        samples: Samples<'_, V::Real>,
        (columns, pulls): (&mut TermColumns<V::Real>, &mut Vec<[V; 2]>),
    ) -> Result<Self> {
        let zero = size.draws.splat(0.0);
        let (mut sums, mut row) = (Self::from_array([zero; 11]), 0);
        pulls.resize(samples.len().div_ceil(V::WIDTH), [zero; 2]);
        // A closure takes an attribute only as an argument.
        let mut add = identity(
            #[inline(always)]
            |[u, slope, curvature]: [V; 3], weight: V| {
                sums.add_terms([u, slope, curvature], size.both(weight));
                pulls[row] = [u, slope];
                row += 1;
            },
        );
        let residual = identity(
            #[inline(always)]
            |at: usize| standardizer.residual(zero.load_padded(&samples.values[at..], 0.0)),
        );
        match psi {
            Psi::Tanh { rate } => samples.for_each_weight(
                zero,
                #[inline(always)]
                |at, weight| {
                    let (u, t) = (residual(at), scaled_tanh(residual(at) * (rate * TANH_GAIN)));
                    add([u, t * rate.recip(), t.mul_add(-t, 1.0)], weight);
                },
            ),
            Psi::Clipped { threshold } => {
                let straight = Psi::straight_part(threshold, size, scores);
                samples.for_each_weight(
                    zero,
                    #[inline(always)]
                    |at, weight| {
                        let u = weight.gt(0.0).select(residual(at), 0.0);
                        add(
                            [
                                u,
                                u.max(-threshold).min(threshold),
                                u.abs().le(straight).select(1.0, 0.0),
                            ],
                            weight,
                        );
                    },
                );
            }
            Psi::Loss { gain, secant } => columns.for_each(
                (loss, secant),
                standardizer,
                samples,
                #[inline(always)]
                |[u, slope, curvature], weight| add([u, slope * gain, curvature * gain], weight),
            )?,
        }
        match *scores {
            Scores::None => {}
            Scores::Mad(steps) => {
                let score = steps.scorer();
                samples.for_each_weight(
                    zero,
                    #[inline(always)]
                    |at, weight| {
                        let [u, slope] = pulls[at / V::WIDTH];
                        let (signs, shares) = score(u);
                        sums.add_scores(slope, signs, size.both(weight)[1]);
                        for (sum, share) in sums.boxes.iter_mut().zip(shares) {
                            *sum = share.mul_add(weight, *sum);
                        }
                    },
                );
            }
            Scores::Square(mean) => {
                for (row, &[_, slope]) in pulls.iter().enumerate() {
                    let weight = size.both(samples.weights_at(zero, row * V::WIDTH))[1];
                    sums.add_scores(slope, [slope * slope - mean, zero], weight);
                }
            }
        }
        Ok(sums)
    }
}

impl<V: Vector> InfluenceSums<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_terms(&mut self, [u, slope, curvature]: [V; 3], [w, q]: [V; 2]) {
        let stiffness = curvature * w;
        self.curvature = self.curvature + stiffness;
        // An infinite u has no curvature.
        self.moment =
            u.min(V::Real::MODERATE).max(-V::Real::MODERATE).mul_add(stiffness, self.moment);
        self.squares = (slope * q).mul_add(slope, self.squares);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_scores(&mut self, slope: V, [a, b]: [V; 2], q: V) {
        let (qa, qb) = (a * q, b * q);
        for (sum, [first, second]) in
            self.products.iter_mut().zip([[slope, qa], [slope, qb], [a, qa], [b, qa], [b, qb]])
        {
            *sum = first.mul_add(second, *sum);
        }
    }

    /// The standard error in units of s, of a fixed scale or a MAD, and of a lane that `is_arm` of
    /// a difference.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn standard_error(self, size: SampleSize<V>, scores: &Scores<V>, is_arm: bool) -> V {
        let Scores::Mad(steps) = scores else {
            return self.sandwich(size, [size.draws.splat(0.0); 2]);
        };
        let (per_weight, [low, middle, high]) =
            ((size.weight * steps.bandwidth * 2.0).recip(), self.boxes);
        let at_median =
            steadied(middle * per_weight, GAUSSIAN_DENSITIES[0], size.draws).max(LEAST_DENSITY);
        let at_edges = steadied((low + high) * per_weight, GAUSSIAN_DENSITIES[1], size.draws)
            .max(LEAST_DENSITY);
        let alpha = self.moment / (size.weight * at_edges * (2.0 * GAUSSIAN_MAD));
        let beta = alpha * steadied((low - high) * per_weight, 0.0, size.draws) / at_median;
        let (smooth, jump) = (self.sandwich(size, [alpha, beta]), steps.cell / size.draws * 1.5);
        // Tied samples move the center in jumps of one step over n, which an interval has to clear.
        if is_arm { smooth } else { smooth.mul_add(smooth, jump * jump).sqrt() }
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

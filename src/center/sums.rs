//! The sums of ψ and ψ′ at a trial center, for any loss.

use super::descent::Probe;
use super::plan::Plan;
use super::scale::{Frame, Scale, with_columns};
use crate::Result;
use crate::kernel::{Pass, Penalty, Samples, Summary};
use crate::loss::Form;
use crate::simd::{Mask, Vector, dispatch};

#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Sums {
    pub(super) frame: Frame<f64>,
    pub(super) recipe: Recipe,
}

/// The part of [`Sums`] that all lanes share.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Recipe {
    /// 1/ψ′(0). ψ is multiplied by it before it is squared, which keeps the square in range.
    gain: f64,
    /// Whether to sum ψ(u)/u. It costs a division, and a convex loss does without.
    sums_weights: bool,
    /// The |ψ| from which a sample counts as clipped, if the loss can have a flat minimum.
    clipped: f64,
}

impl Recipe {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let gain = Some(plan.curvature_at_zero.recip()).filter(|gain| gain.is_normal());
        let limit = if plan.form == Form::General {
            plan.limits[0].min(plan.limits[1])
        } else {
            f64::INFINITY
        };
        Self {
            gain: gain.unwrap_or(1.0),
            sums_weights: plan.profile.is_some(),
            clipped: limit * (1.0 - 1e-6),
        }
    }
}

/// Weighted sums over the samples, of one lane or of a vector of lanes.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Summed<N> {
    slope: N,
    pub(super) curvature: N,
    /// Σ|ψ|, which sets the rounding error of Σψ.
    magnitude: N,
    squares: N,
    /// Σψ(u)/u.
    secant: N,
    /// The weight of the samples that are not clipped.
    free: N,
}

pub(super) const SUMS: usize = 6;

impl<N: Copy> Summed<N> {
    #[inline(always)]
    pub(super) fn from_array(
        [slope, curvature, magnitude, squares, secant, free]: [N; SUMS],
    ) -> Self {
        Self { slope, curvature, magnitude, squares, secant, free }
    }

    #[inline(always)]
    pub(super) fn to_array(self) -> [N; SUMS] {
        [self.slope, self.curvature, self.magnitude, self.squares, self.secant, self.free]
    }
}

impl<V: Vector> Summed<V> {
    #[inline(always)]
    pub(super) fn add(&mut self, recipe: Recipe, [u, slope, curvature]: [V; 3], weight: V) {
        let pull = slope * weight;
        self.slope = self.slope + pull;
        self.curvature = curvature.mul_add(weight, self.curvature);
        self.magnitude = self.magnitude + pull.abs();
        self.squares = (pull * recipe.gain).mul_add(slope * recipe.gain, self.squares);
        self.free = slope.abs().ge(recipe.clipped).select(self.free, self.free + weight);
        if recipe.sums_weights {
            self.secant = u.eq(0.0).select(curvature, slope / u).mul_add(weight, self.secant);
        }
    }
}

impl Summed<f64> {
    /// Whether rounding in Σψ moves the root by less than `tolerance`. It does not where ψ has
    /// saturated, overflowed or underflowed. With every sample clipped, the root may be only one end
    /// of a flat minimum.
    pub(super) fn is_trustworthy(&self, scale: Scale, tolerance: f64) -> bool {
        let rounding = scale.length(self.magnitude / self.curvature) * (4.0 * f64::EPSILON);
        self.free > 0.0 && self.magnitude > 1e-200 && (0.0..=tolerance).contains(&rounding)
    }

    pub(super) fn probe(&self) -> Probe {
        // Twice the reweighted least squares step still goes downhill.
        let reach = 2.0 * self.slope.abs() / self.secant;
        // A slope that is only rounding should not move a center that is exact.
        let is_noise = self.slope.abs() < self.magnitude * (f64::EPSILON / 2.0);
        Probe { slope: if is_noise { 0.0 } else { self.slope }, curvature: self.curvature, reach }
    }

    /// The sandwich estimate s·√Σwψ²/Σwψ′, which reads weights as repeat counts.
    pub(super) fn standard_error(&self, plan: &Plan<'_>, scale: Scale, weight_unit: f64) -> f64 {
        let curvature = self.curvature * Recipe::new(plan).gain;
        let error = scale.length(self.squares.sqrt() / curvature) * weight_unit.sqrt();
        if curvature > 0.0 { error } else { f64::NAN }
    }
}

impl Sums {
    pub(super) fn at(plan: &Plan<'_>, center: f64, scale: Scale) -> Self {
        Self { frame: scale.frame(center), recipe: Recipe::new(plan) }
    }

    #[inline(always)]
    fn add_up<V: Vector<Real = f64>>(
        &self,
        zero: V,
        samples: Samples<'_>,
        [u, slope, curvature]: [&[f64]; 3],
    ) -> Summed<f64> {
        let mut sums = Summed::from_array([zero; SUMS]);
        for at in (0..samples.len()).step_by(V::WIDTH) {
            let terms = [zero.load(&u[at..]), zero.load(&slope[at..]), zero.load(&curvature[at..])];
            sums.add(self.recipe, terms, samples.weights_at(zero, at));
        }
        let mut totals = [0.0; SUMS];
        for (total, sum) in totals.iter_mut().zip(sums.to_array()) {
            *total = sum.sum();
        }
        Summed::from_array(totals)
    }
}

impl Pass for Sums {
    type Summary = Summed<f64>;

    fn summarize(&self, loss: &dyn Penalty, samples: Samples<'_>) -> Result<Summed<f64>> {
        with_columns(samples.len(), |[u, slope, curvature]| {
            let u = self.frame.residuals(samples, u);
            loss.evaluate_at(
                &u[..samples.len()],
                [None, Some(&mut slope[..samples.len()]), Some(&mut curvature[..samples.len()])],
            )?;
            Ok(dispatch!(f64, zero => self.add_up(zero, samples, [u, slope, curvature])))
        })
    }
}

impl Summary for Summed<f64> {
    fn merge(&mut self, next: Self) {
        let (ours, next) = (self.to_array(), next.to_array());
        *self = Self::from_array(std::array::from_fn(|index| ours[index] + next[index]));
    }
}

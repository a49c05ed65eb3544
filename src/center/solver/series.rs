//! The center in about one pass, for ψ = tanh.
//!
//! With t = tanh v at a trial center and τ = tanh d, moving the center by d gives
//! tanh(v + d) = (t + τ)/(1 + tτ) = t + (1 − t²)·(τ − tτ² + t²τ³ − …).
//! So the power sums of t give Σψ as a series in τ, with a bound on what it leaves out.

use super::newton::Roots;
use crate::Result;
use crate::data::Samples;
use crate::kernel::{FloatVector, ManyLanes, OneLane, Residuals, Standardizer, Summed, Sums, TURN};
use crate::pass::{LaneResult, Passes};
use crate::simd::{
    Bits, Interleaved, Mask, Real, Scalar, TANH_GAIN, Vector, atanh, flatten, flatten_mut, inlined,
    scaled_tanh,
};

/// A center that takes more steps than this is left to another method.
const MAX_STEPS: usize = 4;
/// The series is no guide beyond this τ.
const MAX_TAU: f64 = 0.5;

/// Σw·tᵏ for k below `N`, which is one more than a power of two. The series is right up to τᴺ⁻².
#[derive(Clone, Copy)]
pub(crate) struct PowerSums<V, const N: usize>(pub(crate) [V; N]);

/// The root of the series, and how far off it may be, in units of v.
pub(crate) struct Root<V> {
    pub(crate) tau: V,
    pub(crate) truncation: V,
    pub(crate) rounding: V,
}

impl<V: Vector, const N: usize> PowerSums<V, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&mut self, t: V, weight: V) {
        // Only the lower half of the powers is formed. Each of the rest is one fused step.
        let (mut powers, sums, half) = ([t; 8], &mut self.0, N / 2);
        sums[0] = sums[0] + weight;
        for k in 1..half {
            powers[k] = powers[(k - 1) / 2] * powers[k / 2];
        }
        let highest = powers[half - 1] * weight;
        for k in 0..half {
            sums[1 + k] = powers[k].mul_add(weight, sums[1 + k]);
            sums[1 + half + k] = highest.mul_add(powers[k], sums[1 + half + k]);
        }
    }

    /// Of the `tanhs`, once they have been `moved` by this τ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(zero: V, tanhs: Samples<'_, V::Real>, moved: Option<V>) -> Self {
        let mut sums = Self([zero; N]);
        match moved {
            None => tanhs.for_each(zero, inlined!(|t, w| sums.add(t, w))),
            Some(by) => {
                tanhs.for_each(zero, inlined!(|t: V, w| sums.add((t + by) / t.mul_add(by, 1.0), w)))
            }
        }
        sums
    }

    /// The series at `tau` as its first `len` sums give it, and its derivative. Even and odd powers
    /// go apart, which halves the chain of dependent steps.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn at(&self, tau: V, len: usize) -> [V; 2] {
        let (sums, square, top) = (&self.0, tau * tau, self.0[len - 3] - self.0[len - 1]);
        let mut parts = [[top, top * (len - 2) as f64], [tau.splat(0.0); 2]];
        for k in (0..len - 3).rev() {
            let (term, [series, slope]) = (sums[k] - sums[k + 2], parts[k % 2]);
            parts[k % 2] = match k == len - 4 {
                true => [term, term * (k + 1) as f64],
                false => {
                    [series.mul_add(square, term), slope.mul_add(square, term * (k + 1) as f64)]
                }
            };
        }
        let [even, odd] = parts;
        [odd[0].mul_add(-tau, even[0]).mul_add(tau, sums[1]), odd[1].mul_add(-tau, even[1])]
    }

    /// Of sums that have this `rounding`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn root(&self, rounding: V) -> Root<V> {
        let (sums, inverse) = (&self.0, (self.0[0] - self.0[2]).recip());
        let start = -sums[1] * inverse;
        let (mut tau, mut step) = (start, start);
        // Each Newton step squares the error, τ², τ⁴, τ⁸, and so needs twice as many terms.
        for doubling in 2..=N.ilog2() {
            let [series, derivative] = self.at(tau, (1 << doubling) + 1);
            step = series / derivative;
            tau = tau - step;
        }
        let size = tau.abs().max(start.abs());
        let mut power = size * size;
        for _ in 1..N.ilog2() {
            power = power * power;
        }
        // With K = N − 1, the series leaves out less than τᴷ·Σ(1 − t²)tᴷ⁻², and the last step less
        // than its square times the contraction. That holds only for a small τ.
        let contraction = size.mul_add(3.0, ((sums[1] - sums[3]) * inverse).abs());
        let left_out = power * ((sums[N - 3] - sums[N - 1]) * inverse).abs();
        let is_near = size.lt(MAX_TAU / 2.0);
        let truncation =
            is_near.select((step * step).mul_add(contraction, left_out) * 2.0, f64::INFINITY);
        // Σ|t| ≤ √(Σ1·Σt²) sets the rounding error of Σψ. A tiny Σt² means that t has underflowed.
        let ulp = (sums[0] * sums[2]).sqrt() * inverse.abs();
        let rounding =
            sums[2].gt(V::Real::pick(1e-25, 1e-280)).select(ulp * rounding, f64::INFINITY);
        let tau = start.abs().lt(MAX_TAU).select(tau, start).max(-MAX_TAU).min(MAX_TAU);
        // A step that is only rounding would turn the center of 1 and 3 into 1.9999999999999998.
        Root {
            tau: tau.abs().le(ulp * (V::Real::ULP / 2.0)).select(0.0, tau),
            truncation,
            rounding,
        }
    }
}

/// Fills `tanhs` from whole vectors of `values`, and from what is left of them.
#[cfg_attr(not(debug_assertions), inline(always))]
fn write_tanhs<V: Vector>(at: Standardizer<V>, values: &[V::Real], tanhs: &mut [V::Real]) {
    let at = at.times(TANH_GAIN);
    for (x, tanh) in values.chunks(V::WIDTH).zip(tanhs.chunks_exact_mut(V::WIDTH)) {
        scaled_tanh(at.residual(at.unit.load_padded(x, 0.0))).store(tanh);
    }
}

/// The power sums of one lane.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Series;

impl<const N: usize> Sums<0, N> for Series {
    const SUITS_SINGLE: bool = true;
    const IN_PAIRS: bool = false;

    /// One loop for the tanhs and their powers would run out of registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<V: FloatVector>(self, []: [V; 0], all: Residuals<'_, V>) -> Result<[V; N]> {
        let ([zero], tanhs) = (all.zeros(), all.kept);
        write_tanhs(all.at.map(Interleaved::of), all.samples.values, flatten_mut(tanhs));
        let values = &flatten(tanhs)[..all.samples.len()];
        Ok(PowerSums::of(zero, Samples { values, ..all.samples }, None).0)
    }
}

/// Lanes whose Σtanh can be had as a series.
pub(crate) trait Expandable<V: Vector>: Summed<V> {
    /// The root of the series about `at`. Each later call has the τ by which that has been `moved`.
    fn root(&mut self, at: Standardizer<V>, moved: Option<V>) -> LaneResult<Root<V>>;
}

impl<L: Passes> Expandable<Scalar> for OneLane<'_, L> {
    fn root(
        &mut self,
        at: Standardizer<Scalar>,
        moved: Option<Scalar>,
    ) -> LaneResult<Root<Scalar>> {
        let at = moved.map_or(at, |tau| at.with_offset(at.offset + atanh(tau)));
        Ok(match self.is_single {
            true => PowerSums::<_, 5>(self.sum(Series, at, [])?).root(self.rounding()),
            false => PowerSums::<_, 9>(self.sum(Series, at, [])?).root(self.rounding()),
        })
    }
}

/// A tile takes tanh once, and then moves each t by the addition formula, which costs a division.
impl<V: FloatVector> Expandable<V> for ManyLanes<'_, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn root(&mut self, at: Standardizer<V>, moved: Option<V>) -> LaneResult<Root<V>> {
        let (zero, tanhs) = (self.count.splat(0.0), &mut *self.kept);
        if moved.is_none() {
            tanhs.resize(self.samples.len() / V::WIDTH, zero);
            write_tanhs(at, self.samples.values, flatten_mut(tanhs));
        }
        let mut totals = PowerSums([zero; 5]);
        for turn in (Samples { values: flatten(tanhs), ..self.samples }).turns(TURN * V::WIDTH) {
            for (total, sum) in totals.0.iter_mut().zip(PowerSums::<V, 5>::of(zero, turn, moved).0)
            {
                *total = *total + sum;
            }
        }
        Ok(totals.root(self.rounding()))
    }
}

/// The offsets at which Σw·tanh v is 0, and which of those that `is_pending` are found.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn series_roots<V: Vector>(
    lanes: &mut impl Expandable<V>,
    at: Standardizer<V>,
    tolerance: V,
    mut is_pending: V::Mask,
) -> Roots<V> {
    let (mut moved, mut is_found) = (tolerance.splat(0.0), tolerance.lt(0.0));
    for step in 0..MAX_STEPS {
        if !is_pending.any() {
            break;
        }
        let Root { tau, truncation, rounding } = lanes.root(at, (step > 0).then_some(moved))?;
        // The addition formula magnifies the rounding of t as |τ| nears 1.
        let is_exact = (rounding * (moved.abs() + 1.0)).le(tolerance * (-moved.abs() + 1.0));
        let next = if step > 0 { (moved + tau) / moved.mul_add(tau, 1.0) } else { tau };
        moved = is_pending.select(next, moved);
        is_found = is_found | is_pending & is_exact & truncation.le(tolerance);
        is_pending = is_pending & is_exact & !is_found;
    }
    Ok((at.offset + atanh(moved), is_found))
}

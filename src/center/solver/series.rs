//! The center in about one pass, for ψ = tanh.
//!
//! With t = tanh v at a trial center and τ = tanh d, moving the center by d gives
//! tanh(v + d) = (t + τ)/(1 + tτ) = t + (1 − t²)·(τ − tτ² + t²τ³ − …).
//! So the power sums of t give Σψ as a series in τ, with a bound on what it leaves out.

use super::plan::is_in_range;
use super::psi::rounding_of_sum;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::kernel::{Standardizer, TURN, sum_in_turns, sum_rows_in_turns};
use crate::pass::{LaneResult, Pass, Passes};
use crate::simd::{
    Bits, Compensated, Interleaved, Mask, Real, Scalar, TANH_GAIN, Vector, dispatch, flatten,
    ln_1p_finite, scaled_tanh,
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
    pub(crate) fn add(&mut self, t: V, weight: V) {
        // Only the lower half of the powers is formed. Each of the rest is one fused step.
        let (mut powers, sums, half) = ([t; 8], &mut self.0, N / 2);
        sums[0] = sums[0] + weight;
        for k in 1..half {
            powers[k] = powers[(k - 1) / 2] * powers[k / 2];
        }
        let highest = powers[half - 1] * weight;
        for k in 0..half {
            sums[1 + k] = powers[k].mul_add(weight, sums[1 + k]);
        }
        for k in 0..half {
            sums[1 + half + k] = highest.mul_add(powers[k], sums[1 + half + k]);
        }
    }

    /// Of `moved` of each of the `tanhs`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(zero: V, tanhs: Samples<'_, V::Real>, moved: impl Fn(V) -> V) -> Self {
        let mut sums = Self([zero; N]);
        tanhs.for_each_weight(
            zero,
            #[inline(always)]
            |at, weight| sums.add(moved(zero.load_padded(&tanhs.values[at..], 0.0)), weight),
        );
        sums
    }

    /// Likewise for more rows than a turn.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_rows(zero: V, tanhs: Samples<'_, V::Real>, moved: impl Fn(V) -> V + Copy) -> Self {
        let sums = sum_rows_in_turns(
            tanhs,
            zero,
            #[inline(always)]
            |turn| Ok(Self::of(zero, turn, moved).0),
        );
        Self(sums.unwrap_or([zero; N]))
    }

    /// The series at `tau`, and its derivative.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn at(&self, tau: V) -> [V; 2] {
        let sums = &self.0;
        let mut series = sums[N - 3] - sums[N - 1];
        let mut derivative = series * (N - 2) as f64;
        for k in (0..N - 3).rev() {
            let coefficient = sums[k] - sums[k + 2];
            series = series.mul_add(-tau, coefficient);
            derivative = derivative.mul_add(-tau, coefficient * (k + 1) as f64);
        }
        [series.mul_add(tau, sums[1]), derivative]
    }

    /// Of sums that added so many `terms` in a row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn root(&self, terms: V) -> Root<V> {
        let sums = &self.0;
        let inverse = (sums[0] - sums[2]).recip();
        let start = -sums[1] * inverse;
        let mut tau = start.max(-MAX_TAU).min(MAX_TAU);
        // Each Newton step squares the error: τ², τ⁴, τ⁸.
        for _ in 1..N.ilog2() {
            let [series, derivative] = self.at(tau);
            tau = (tau - series / derivative).max(-MAX_TAU).min(MAX_TAU);
        }
        // With K = N − 1, the series leaves out less than τᴷ·Σ(1 − t²)tᴷ⁻², and the Newton steps
        // less than τᴷ·contractionᴷ⁻¹. That holds only for a small τ.
        let size = tau.abs().max(start.abs());
        let contraction = size.mul_add(3.0, ((sums[1] - sums[3]) * inverse).abs());
        let (mut power, mut steps) =
            ((size * size) * (size * size), contraction * contraction * contraction);
        for _ in 2..N.ilog2() {
            (power, steps) = (power * power, steps * steps * contraction);
        }
        let truncation = power * (steps + ((sums[N - 3] - sums[N - 1]) * inverse).abs()) * 2.0;
        let truncation = size.lt(MAX_TAU / 2.0).select(truncation, f64::INFINITY);
        // Σ|t| ≤ √(Σ1·Σt²) sets the rounding error of Σψ. A tiny Σt² means that t has underflowed.
        let ulp = (sums[0] * sums[2]).sqrt() * inverse.abs();
        let rounding = sums[2]
            .gt(V::Real::pick(1e-25, 1e-280))
            .select(ulp * rounding_of_sum(terms), f64::INFINITY);
        // A step that is only rounding would turn the center of 1 and 3 into 1.9999999999999998.
        let tau = tau.abs().le(ulp * (V::Real::ULP / 2.0)).select(0.0, tau);
        Root { tau, truncation, rounding }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn atanh<V: Vector>(tau: V) -> V {
    let size = tau.abs();
    (ln_1p_finite((size + size) / (-size + 1.0)) * 0.5).copysign(tau)
}

/// Fills `tanhs` from whole vectors of `values`, and from what is left of them.
#[cfg_attr(not(debug_assertions), inline(always))]
fn write_tanhs<V: Vector>(scaled: Standardizer<V>, values: &[V::Real], tanhs: &mut [V]) {
    for (x, tanh) in values.chunks(V::WIDTH).zip(tanhs) {
        *tanh = scaled_tanh(scaled.residual(scaled.unit.load_padded(x, 0.0)));
    }
}

/// Sums the powers of tanh((`center` − x)/`threshold`).
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Series {
    scaled: Standardizer<f64>,
    allows_single: bool,
}

impl Series {
    /// One loop for the tanhs and their powers would run out of registers.
    fn add_up<T: Real>(&self, samples: Samples<'_, T>) -> Result<[Compensated; 9]> {
        dispatch!(T, zero => {
            let scaled = self.scaled.splat(Interleaved::of(zero));
            let mut tanhs = [scaled.unit; TURN / 2];
            sum_in_turns(zero, samples, #[inline(always)] |turn| {
                write_tanhs(scaled, turn.values, &mut tanhs);
                let tanhs = Samples { values: &flatten(&tanhs)[..turn.len()], ..turn };
                Ok(PowerSums::of(zero, tanhs, #[inline(always)] |t| t).0)
            })
        })
    }
}

impl Pass for Series {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = [Compensated; 9];

    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary> {
        self.add_up(samples)
    }

    fn summarize_single(&self, values: &[f32]) -> Option<Self::Summary> {
        self.allows_single.then(|| self.add_up(Samples::unweighted(values)).ok())?
    }
}

/// The root of Σw·tanh((c − x)/`threshold`) by passes in `T`, unless rounding could hide it or it
/// is far from `center`.
pub(crate) fn series_root<T: Real>(
    lane: &mut impl Passes,
    (mut center, threshold, tolerance): (f64, f64, f64),
) -> LaneResult<Option<f64>> {
    for _ in 0..MAX_STEPS {
        if !is_in_range(center, threshold) {
            break;
        }
        let scaled = Standardizer { center, unit: 1.0, gain: TANH_GAIN / threshold, offset: 0.0 };
        let sums =
            lane.run(&Series { scaled, allows_single: T::IS_SINGLE && scaled.suits_single() })?;
        let Root { tau, truncation, rounding } =
            PowerSums(sums.map(|sum| Scalar(sum.value()))).root(Scalar(TURN as f64));
        center += tau.0.atanh() * threshold;
        let tolerance = tolerance.max(center.abs() * T::ULP / 2.0) / threshold;
        if !(rounding * (T::ULP / f64::ULP)).le(tolerance) {
            break;
        }
        if truncation.le(tolerance) {
            return Ok(Some(center));
        }
    }
    Ok(None)
}

/// As [`series_root`] with a lane in each vector element, each of `count` samples. It takes tanh
/// once, and then moves each t by the addition formula, which costs only a division.
///
/// All is in units of the threshold, counted from where `start` is centered. Lanes that are not
/// settled leave the mask.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn series_roots<V: Vector>(
    (samples, count): (Samples<'_, V::Real>, V),
    start: Standardizer<V>,
    (tolerance, mut is_pending): (V, V::Mask),
    tanhs: &mut Vec<V>,
) -> (V, V::Mask) {
    let zero = count.splat(0.0);
    tanhs.resize(samples.len() / V::WIDTH, zero);
    let scaled =
        Standardizer { gain: start.gain * TANH_GAIN, offset: start.offset * TANH_GAIN, ..start };
    write_tanhs(scaled, samples.values, tanhs);
    let tanhs = Samples { values: flatten(tanhs), ..samples };
    let mut sums = PowerSums::<V, 5>::of_rows(
        zero,
        tanhs,
        #[inline(always)]
        |t| t,
    );
    let (mut moved, mut is_settled) = (zero, zero.lt(zero));
    for _ in 0..MAX_STEPS {
        let Root { tau, truncation, rounding } = sums.root(count);
        // The addition formula magnifies the rounding of t as |τ| nears 1.
        let is_exact =
            is_pending & (rounding * (moved.abs() + 1.0)).le(tolerance * (-moved.abs() + 1.0));
        moved = is_pending.select((moved + tau) / moved.mul_add(tau, 1.0), moved);
        is_settled = is_settled | is_exact & truncation.le(tolerance);
        is_pending = is_exact & !is_settled;
        if !is_pending.any() {
            break;
        }
        sums = PowerSums::of_rows(
            zero,
            tanhs,
            #[inline(always)]
            |t| (t + moved) / t.mul_add(moved, 1.0),
        );
    }
    (atanh(moved), is_settled)
}

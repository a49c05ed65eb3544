//! The center in about one pass, for ψ = tanh.
//!
//! With t = tanh v at a trial center and τ = tanh d, moving the center by d gives
//! tanh(v + d) = (t + τ)/(1 + tτ) = t + (1 − t²)·(τ − tτ² + t²τ³ − …).
//! So the power sums of t give Σψ as a series in τ, with a bound on what it leaves out.

use super::strip::Trials;
use crate::Result;
use crate::data::{BLOCK, Samples};
use crate::pass::{LaneResult, Pass, Passes, Summary};
use crate::select::{MAX_DEPTH, Strip};
use crate::simd::{
    Bits, Interleaved, Mask, ReducedTanh, TANH_GAIN, Vector, dispatch, ln_1p_finite, scaled_tanh,
};

/// The highest power of t that is summed. The series is then right up to τ⁷.
const POWERS: usize = 8;
/// A center that takes more steps than this is left to the general solver.
const MAX_STEPS: usize = 8;
/// The series is no guide beyond this τ.
const MAX_TAU: f64 = 0.5;

/// Σw·tᵏ for k from 0 to [`POWERS`].
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PowerSums<N>([N; POWERS + 1]);

/// The root of the series, and how far off it may be, in units of v.
struct Root<V> {
    tau: V,
    truncation: V,
    rounding: V,
}

impl<V: Vector> PowerSums<V> {
    /// Leaves the zeroth sum to the caller, who can often just count.
    #[inline(always)]
    fn add<const WEIGHTED: bool>(&mut self, t: V, weight: V) {
        let (t2, sums) = (t * t, &mut self.0);
        let (t3, t4) = (t2 * t, t2 * t2);
        let [w1, w2] = if WEIGHTED { [t * weight, t2 * weight] } else { [t, t2] };
        let [w3, w4] = [w2 * t, w2 * t2];
        (sums[1], sums[2], sums[3], sums[4]) =
            (sums[1] + w1, sums[2] + w2, sums[3] + w3, sums[4] + w4);
        (sums[5], sums[6]) = (w4.mul_add(t, sums[5]), w3.mul_add(t3, sums[6]));
        (sums[7], sums[8]) = (w4.mul_add(t3, sums[7]), w4.mul_add(t4, sums[8]));
    }

    #[inline(always)]
    fn root(&self) -> Root<V> {
        let sums = &self.0;
        let inverse = (sums[0] - sums[2]).recip();
        let start = -sums[1] * inverse;
        let mut tau = start.max(-MAX_TAU).min(MAX_TAU);
        // Each Newton step squares the error: τ², τ⁴, τ⁸.
        for _ in 0..2 {
            let (mut series, mut derivative) = (tau.splat(0.0), tau.splat(0.0));
            for k in (0..POWERS - 1).rev() {
                let coefficient = sums[k] - sums[k + 2];
                series = series.mul_add(-tau, coefficient);
                derivative = derivative.mul_add(-tau, coefficient * (k + 1) as f64);
            }
            tau = (tau - series.mul_add(tau, sums[1]) / derivative).max(-MAX_TAU).min(MAX_TAU);
        }
        let size = tau.abs().max(start.abs());
        let fourth = (size * size) * (size * size);
        // The series leaves out less than τ⁸·Σ(1 − t²)t⁶, and the Newton steps less than τ⁸·contraction⁷.
        let contraction = size.mul_add(3.0, ((sums[1] - sums[3]) * inverse).abs());
        let cubed = contraction * contraction * contraction;
        let truncation = fourth
            * fourth
            * (cubed * cubed).mul_add(contraction, ((sums[6] - sums[8]) * inverse).abs())
            * 2.0;
        // Σ|t| ≤ √(Σ1·Σt²) sets the rounding error of Σψ. A tiny Σt² means that t has underflowed.
        let rounding = (sums[0] * sums[2]).sqrt() * inverse.abs() * (4.0 * f64::EPSILON);
        let rounding = sums[2].gt(1e-280).select(rounding, f64::INFINITY);
        // A step that is only rounding would turn the center of 1 and 3 into 1.9999999999999998.
        let tau = (tau.abs() * 8.0).le(rounding).select(0.0, tau);
        Root { tau, truncation, rounding }
    }
}

#[inline(always)]
fn atanh<V: Vector>(tau: V) -> V {
    let size = tau.abs();
    (ln_1p_finite((size + size) / (-size + 1.0)) * 0.5).copysign(tau)
}

/// Whether v = (c − x)/`knee` can be computed as it is written.
pub(crate) fn is_in_range(center: f64, knee: f64) -> bool {
    center.abs() < 1e280 && (1e-280..1e280).contains(&knee)
}

/// Sums the powers of tanh((`center` − x)/`knee`).
#[cfg_attr(feature = "python", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Series {
    center: f64,
    knee: f64,
}

/// Takes each step of tanh on a later vector than the next step. It is one chain of some 50 cycles,
/// of which the processor overlaps only two by itself.
struct Pipeline<V> {
    reduced: ReducedTanh<V>,
    fraction: [V; 2],
}

/// How many vectors later a tanh comes out of the pipeline.
const DELAY: usize = 2;
/// The tanhs and their powers take turns on this many vectors. One loop for both would run out of
/// registers.
const TURN: usize = 16;

impl<V: Vector> Pipeline<V> {
    #[inline(always)]
    fn new(zero: V) -> Self {
        Self { reduced: ReducedTanh::new(zero), fraction: [zero, zero.splat(1.0)] }
    }

    #[inline(always)]
    fn push(&mut self, y: V) -> V {
        let oldest = self.fraction[0] / self.fraction[1];
        self.fraction = self.reduced.fraction();
        self.reduced = ReducedTanh::new(y);
        oldest
    }
}

/// Writes tanh(`rate`·u) for a column of at least two whole vectors.
#[inline(always)]
pub(crate) fn tanh_column<V: Vector<Real = f64>>(zero: V, rate: f64, u: &[f64], out: &mut [f64]) {
    let (mut pipeline, gain) = (Pipeline::new(zero), rate * TANH_GAIN);
    let ((first, rest), (early, last)) =
        (u.split_at(DELAY * V::WIDTH), out[..u.len()].split_at_mut(u.len() - DELAY * V::WIDTH));
    for u in first.chunks_exact(V::WIDTH) {
        pipeline.push(zero.load(u) * gain);
    }
    for (u, out) in rest.chunks_exact(V::WIDTH).zip(early.chunks_exact_mut(V::WIDTH)) {
        pipeline.push(zero.load(u) * gain).store(out);
    }
    for out in last.chunks_exact_mut(V::WIDTH) {
        pipeline.push(zero).store(out);
    }
}

impl Series {
    #[inline(always)]
    fn sum<V: Vector<Real = f64>, const WEIGHTED: bool>(
        &self,
        zero: V,
        samples: Samples<'_>,
    ) -> PowerSums<f64> {
        let (center, gain) = (zero.splat(self.center), TANH_GAIN / self.knee);
        let (mut tanhs, mut sums) = ([zero; TURN], PowerSums([zero; POWERS + 1]));
        let mut pipeline = Pipeline::new(zero);
        let vectors = |first: usize, count: usize| {
            let [start, end] = [first, first + count].map(|at| samples.len().min(at * V::WIDTH));
            samples.part(start..end)
        };
        for first in 0..DELAY {
            pipeline
                .push((center - zero.load_padded(vectors(first, 1).values, self.center)) * gain);
        }
        for first in (0..samples.len().div_ceil(V::WIDTH)).step_by(TURN) {
            let (part, mut count) = (vectors(first, TURN), 0);
            vectors(first + DELAY, TURN).for_each_vector::<V, false>(
                zero,
                self.center,
                #[inline(always)]
                |x, _| {
                    tanhs[count % TURN] = pipeline.push((center - x) * gain);
                    count += 1;
                },
            );
            for index in count..part.len().div_ceil(V::WIDTH) {
                tanhs[index % TURN] = pipeline.push(zero);
            }
            let mut index = 0;
            part.for_each_vector::<V, WEIGHTED>(
                zero,
                0.0,
                #[inline(always)]
                |_, weight| {
                    sums.0[0] = sums.0[0] + weight;
                    sums.add::<WEIGHTED>(tanhs[index % TURN], weight);
                    index += 1;
                },
            );
        }
        let mut totals = PowerSums([samples.len() as f64; POWERS + 1]);
        for k in usize::from(!WEIGHTED)..=POWERS {
            totals.0[k] = sums.0[k].sum();
        }
        totals
    }
}

impl Pass for Series {
    const BLOCK: usize = 8 * BLOCK;
    type Summary = PowerSums<f64>;

    fn summarize(&self, samples: Samples<'_>) -> Result<Self::Summary> {
        Ok(match samples.weights {
            Some(_) => dispatch!(f64, zero => self.sum::<_, true>(zero, samples)),
            None => dispatch!(f64, zero => self.sum::<_, false>(zero, samples)),
        })
    }
}

impl Summary for PowerSums<f64> {
    fn merge(&mut self, next: Self) {
        self.0.iter_mut().zip(next.0).for_each(|(sum, next)| *sum += next);
    }

    fn rules_out_nan(&self) -> bool {
        !self.0[1].is_nan()
    }
}

/// The root of Σw·tanh((c − x)/`knee`), unless rounding could hide it or it is far from `center`.
pub(crate) fn series_root(
    lane: &mut impl Passes,
    mut center: f64,
    knee: f64,
    tolerance: f64,
) -> LaneResult<Option<f64>> {
    for _ in 0..MAX_STEPS {
        if !is_in_range(center, knee) {
            break;
        }
        let sums = lane.run(&Series { center, knee })?;
        let [step, truncation, rounding] =
            dispatch!(f64, zero => step_of(zero, sums)).map(|v| v * knee);
        center += step;
        let tolerance = tolerance.max(center.abs() * f64::EPSILON / 2.0);
        if rounding.is_nan() || rounding > tolerance {
            break;
        }
        if truncation <= tolerance {
            return Ok(Some(center));
        }
    }
    Ok(None)
}

#[inline(always)]
fn step_of<V: Vector<Real = f64>>(zero: V, sums: PowerSums<f64>) -> [f64; 3] {
    let mut splatted = PowerSums([zero; POWERS + 1]);
    for (vector, sum) in splatted.0.iter_mut().zip(sums.0) {
        *vector = zero.splat(sum);
    }
    let Root { tau, truncation, rounding } = splatted.root();
    // The bound on the truncation holds only for a small τ.
    let truncation = tau.abs().lt(MAX_TAU / 4.0).select(truncation, f64::INFINITY);
    [atanh(tau).elements()[0], truncation.elements()[0], rounding.elements()[0]]
}

/// As [`series_root`], with a lane in each vector element. It takes tanh once, and then moves each t by
/// the addition formula, which costs only a division.
pub(crate) fn series_roots(strip: Strip<'_>, rate: f64, trials: &mut Trials) {
    match strip.weights {
        Some(_) => {
            dispatch!(f64, zero => solve_tiles::<_, true>(Interleaved::of(zero), strip, rate, trials))
        }
        None => {
            dispatch!(f64, zero => solve_tiles::<_, false>(Interleaved::of(zero), strip, rate, trials))
        }
    }
}

#[inline(always)]
fn solve_tiles<V: Vector<Real = f64>, const WEIGHTED: bool>(
    zero: V,
    strip: Strip<'_>,
    rate: f64,
    trials: &mut Trials,
) {
    let (mut tanhs, mut weights) = ([zero; MAX_DEPTH], [zero; MAX_DEPTH]);
    let (tanhs, weights) = (&mut tanhs[..strip.depth], &mut weights[..strip.depth]);
    for at in (0..strip.width).step_by(V::WIDTH) {
        let (start, knee) =
            (zero.load(&trials.centers[at..]), zero.load(&trials.scales[at..]) / rate);
        let (tolerance, gain) = (zero.load(&trials.tolerances[at..]), knee.recip());
        let tolerance = tolerance.max(start.abs() * (f64::EPSILON / 4.0)) * gain;

        let mut sums = PowerSums([zero; POWERS + 1]);
        for (row, (t, weight)) in tanhs.iter_mut().zip(weights.iter_mut()).enumerate() {
            let x = zero.load(&strip.values[row * strip.width + at..]);
            *weight = strip.weights_at(zero, row * strip.width + at);
            *t = scaled_tanh(x.is_nan().select(0.0, (start - x) * (gain * TANH_GAIN)));
            sums.0[0] = sums.0[0] + *weight;
            sums.add::<WEIGHTED>(*t, *weight);
        }

        let (mut moved, mut pending, mut vouched) = (zero, !knee.is_nan(), zero.lt(zero));
        for _ in 0..MAX_STEPS {
            let Root { tau, truncation, rounding } = sums.root();
            // The addition formula magnifies the rounding of t as |τ| nears 1.
            let is_exact = (rounding * (moved.abs() + 1.0)).le(tolerance * (-moved.abs() + 1.0));
            moved = pending.select((moved + tau) / moved.mul_add(tau, 1.0), moved);
            let is_done = truncation.le(tolerance) & tau.abs().lt(MAX_TAU / 4.0);
            vouched = vouched | (pending & is_exact & is_done);
            pending = pending & is_exact & !is_done;
            if !pending.any() {
                break;
            }
            sums.0[1..].fill(zero);
            for (&t, &weight) in tanhs.iter().zip(weights.iter()) {
                let t = (t + moved) / t.mul_add(moved, 1.0);
                sums.add::<true>(t, weight);
            }
        }
        vouched
            .select(atanh(moved).mul_add(knee, start), f64::NAN)
            .store(&mut trials.centers[at..]);
    }
}

//! exp, log and their relatives on vectors, each within about 2 ULP.
//!
//! Intel processors take over 100 cycles for a product that underflows, which on outliers would be
//! most of the time. So a result that is sure to vanish is set to 0 before it can underflow.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use super::{Bits, Mask, Real, Vector};

/// (eʳ − 1 − r)/r² on |r| ≤ ln 2/2, from `mpmath.chebyfit`, lowest power first.
const EXP_DOUBLE: &[f64] = &[
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666623824,
    0.008333333333330039,
    0.0013888888917367081,
    0.00019841269863171557,
    2.4801521057868204e-05,
    2.7557268276905696e-06,
    2.7620201591031547e-07,
    2.5100472505694996e-08,
];
const EXP_SINGLE: &[f64] = &[0.5, 0.16666576666, 0.04166655421, 0.00836323288, 0.00139262508];

/// (2·atanh(s)/s − 2)/s² in powers of s² on |s| ≤ (√2 − 1)/(√2 + 1), made the same way.
const LOG_DOUBLE: &[f64] = &[
    0.666666666666667,
    0.3999999999989889,
    0.28571428626253836,
    0.22222211089379496,
    0.1818289243253687,
    0.15331611722055008,
    0.14617807153417325,
];
const LOG_SINGLE: &[f64] = &[0.66666685095, 0.39988757717, 0.29580985930];

/// tanh(r·ln 2/2) = r·Q(r²)/P(r²) on |r| ≤ ½, interpolated at five Chebyshev nodes. P is monic.
const TANH_Q: [f64; 3] = [1513.860750670445, 20.2016706494636, 0.023094399453830353];
const TANH_P: [f64; 2] = [4368.078795177389, 233.1777519752325];
/// Likewise on |r| ≤ 25, where it reaches 1 in `f32`. From a minimax fit of the relative error.
const TANH_SINGLE: [[f64; 5]; 2] = [
    [0.34657358534, 5.5793104926e-3, 1.7607692100e-5, 1.2635930668e-8, 1.0072765844e-12],
    [1.0, 5.6136223156e-2, 3.7475007016e-4, 5.7673475727e-7, 1.6699218870e-10],
];

/// ln 2 as a short head, whose product with an exponent is exact, and the rest.
const LN_2_DOUBLE: (f64, f64) = (0.6931471803691238, 1.9082149292705877e-10);
const LN_2_SINGLE: (f64, f64) = (0.693115234375, 3.1946184945309415e-05);

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) const fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// The exponent field of 1.
#[cfg_attr(not(debug_assertions), inline(always))]
fn bias<V: Vector>() -> f64 {
    V::Real::pick(127.0, 1023.0)
}

/// The power of two whose last bit is worth 1. Adding it rounds to an integer, which then stands
/// in the lowest bits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn integer_base<V: Vector>() -> f64 {
    two_to(V::Real::MANTISSA_BITS as i32)
}

/// Evaluates even and odd powers apart, which halves the chain of dependent operations.
#[cfg_attr(not(debug_assertions), inline(always))]
fn polynomial<V: Vector>(x: V, x_squared: V, coefficients: &[f64]) -> V {
    let last = coefficients.len() - 1;
    let mut halves = [x.splat(coefficients[last]), x.splat(coefficients[last - 1])];
    for power in (0..last - 1).rev() {
        let half = &mut halves[(last - power) % 2];
        *half = half.mul_add(x_squared, coefficients[power]);
    }
    halves[(last + 1) % 2].mul_add(x, halves[last % 2])
}

/// Splits eˣ into 2ᵏ·(1 + p), and returns 2^(k + `shift`) and p. The power must be a normal float.
#[cfg_attr(not(debug_assertions), inline(always))]
fn split_exp<V: Vector>(x: V, shift: i32) -> (V, V) {
    let rounder = integer_base::<V>() + bias::<V>() + f64::from(shift);
    let biased = x.mul_add(LOG2_E, rounder);
    let k = biased - rounder;
    let (head, rest) = V::Real::pick(LN_2_SINGLE, LN_2_DOUBLE);
    let r = k.mul_add(-rest, k.mul_add(-head, x));
    let r_squared = r * r;
    let curve = polynomial(r, r_squared, V::Real::pick(EXP_SINGLE, EXP_DOUBLE));
    (biased.mantissa_to_exponent(), curve.mul_add(r_squared, r))
}

/// The arguments beyond which eˣ is 0 or infinite.
#[cfg_attr(not(debug_assertions), inline(always))]
fn exp_range<V: Vector>() -> (f64, f64) {
    V::Real::pick((-105.0, 89.0), (-746.0, 710.0))
}

/// Enough powers of two to lift a subnormal into the normal range.
const LIFT: i32 = 60;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn exp<V: Vector>(x: V) -> V {
    let (lowest, highest) = exp_range::<V>();
    let x = x.max(lowest).min(highest);
    let (lifted, p) = split_exp(x, LIFT);
    let (lowered, _) = split_exp(x, -LIFT);
    let negative = x.lt(0.0);
    let power = negative.select(lifted, lowered);
    let factor = negative.select(x.eq(lowest).select(0.0, two_to(-LIFT)), two_to(LIFT));
    power.mul_add(p, power) * factor
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn exp_m1<V: Vector>(x: V) -> V {
    // Half the power stays finite up to the overflow threshold.
    let (half, p) = split_exp(x.max(-40.0).min(exp_range::<V>().1), -1);
    // Halving would round a subnormal argument.
    x.abs().lt(1e-30).select(x, half.mul_add(p, half - 0.5) * 2.0)
}

/// eˣ and eˣ − 1 from one polynomial, for x ≤ 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decay<V: Vector>(x: V) -> (V, V) {
    let lowest = exp_range::<V>().0;
    let (lifted, p) = split_exp(x.max(lowest), LIFT);
    let power = lifted * x.lt(lowest).select(0.0, two_to(-LIFT));
    (power.mul_add(p, power), power.mul_add(p, power - 1.0))
}

/// What [`lifted_decay`] gives for e⁰.
pub(crate) const LIFTED_ONE: f64 = two_to(LIFT);

/// [`decay`] times [`LIFTED_ONE`], which is never subnormal. It stops falling where eˣ rounds to 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn lifted_decay<V: Vector>(x: V) -> (V, V) {
    let (power, p) = split_exp(x.max(exp_range::<V>().0), LIFT);
    (power.mul_add(p, power), power.mul_add(p, power - LIFTED_ONE))
}

/// `x` ≥ 0 over [`LIFTED_ONE`], or 0 where that would be subnormal.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn unlift<V: Vector>(x: V) -> V {
    let smallest = V::Real::pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE);
    x * x.lt(smallest * LIFTED_ONE).select(0.0, two_to(-LIFT))
}

/// What [`scaled_tanh`] expects its argument to have been multiplied by.
pub(crate) const TANH_GAIN: f64 = 2.0 * LOG2_E;

/// tanh(y/[`TANH_GAIN`]) = (2ʸ − 1)/(2ʸ + 1).
///
/// In `f64`, |y| splits exactly into k + r. The addition formula joins tanh of both parts in the
/// one division that tanh needs anyway.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn scaled_tanh<V: Vector>(y: V) -> V {
    if V::Real::IS_SINGLE {
        let (r, [q, p]) = (y.max(-25.0).min(25.0), TANH_SINGLE);
        let (z, mut parts) = (r * r, [y.splat(q[4]), y.splat(p[4])]);
        for power in (0..4).rev() {
            parts = [parts[0].mul_add(z, q[power]), parts[1].mul_add(z, p[power])];
        }
        return parts[0] * r / parts[1];
    }
    let (size, rounder) = (y.abs().min(60.0), integer_base::<V>() + bias::<V>() - 1.0);
    let biased = size + rounder;
    // (2ᵏ − 1)/2.
    let half = biased.mantissa_to_exponent() - 0.5;
    let r = size - (biased - rounder);
    let z = r * r;
    let q = z.mul_add(TANH_Q[2], TANH_Q[1]).mul_add(z, TANH_Q[0]) * r;
    let p = (z + TANH_P[1]).mul_add(z, TANH_P[0]);
    half.mul_add(p + q, q).copysign(y) / half.mul_add(p + q, p)
}

/// The k that brings a positive normal `x` into [√½, √2), and 2^(2 − k), which is always normal.
#[cfg_attr(not(debug_assertions), inline(always))]
fn split_log<V: Vector>(x: V) -> (V, V) {
    let base = integer_base::<V>();
    let k = (x * (SQRT_2 / 2.0)).exponent_to_mantissa(x.splat(base)) - (base + bias::<V>() - 1.0);
    (k, (-k + (base + bias::<V>() + 2.0)).mantissa_to_exponent())
}

/// 2·atanh(s)/s + `term` − 2, for |s| ≤ (√2 − 1)/(√2 + 1).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn atanh_excess_plus<V: Vector>(s: V, term: V) -> V {
    // The floor is far below rounding, and keeps the powers of a tiny s from underflowing.
    let z = s.mul_add(s, 1e-18);
    polynomial(z, z * z, V::Real::pick(LOG_SINGLE, LOG_DOUBLE)).mul_add(z, term)
}

/// k·ln 2 + log(1 + f), by log(1 + f) = 2·atanh(s) = f − s·f + O(s³) with s = f/(2 + f).
#[cfg_attr(not(debug_assertions), inline(always))]
fn join_log<V: Vector>(k: V, f: V) -> V {
    let s = f / (f + 2.0);
    k.mul_add(LN_2, s.mul_add(atanh_excess_plus(s, -f), f))
}

/// log(1 + x) for a finite x > −1.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln_1p_finite<V: Vector>(x: V) -> V {
    let (k, power) = split_log(x + 1.0);
    let power = power * 0.25;
    // (1 + x)·2⁻ᵏ − 1 in an order that never rounds 1 + x.
    join_log(k, x.mul_add(power, power - 1.0))
}

/// For |x| < 1. Most calls have only small arguments, which need no division.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn atanh<V: Vector>(x: V) -> V {
    let (near, size) = (atanh_excess_plus(x, x.splat(0.0)).mul_add(x * 0.5, x), x.abs());
    if !size.gt(0.17).any() {
        return near;
    }
    size.gt(0.17).select((ln_1p_finite((size + size) / (-size + 1.0)) * 0.5).copysign(x), near)
}

/// Gives `log` its values where `argument` is 0, negative, infinite or NaN.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_log_edges<V: Vector>(argument: V, log: V) -> V {
    let nonpositive = argument.eq(0.0).select(f64::NEG_INFINITY, f64::NAN);
    argument.gt(0.0).select(argument.lt(f64::INFINITY).select(log, argument), nonpositive)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn ln_1p<V: Vector>(x: V) -> V {
    with_log_edges(x + 1.0, ln_1p_finite(x))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn ln<V: Vector>(x: V) -> V {
    let tiny = x.lt(two_to(-LIFT));
    let normal = tiny.select(x * two_to(LIFT), x);
    let (k, power) = split_log(normal);
    let k = k - tiny.select(f64::from(LIFT), 0.0);
    with_log_edges(x, join_log(k, (normal * power).mul_add(0.25, -1.0)))
}

/// The elementary functions of [`Vector`], which are the same for each implementation.
macro_rules! elementary_functions {
    () => {
        elementary_functions!(exp, exp_m1, ln, ln_1p);
    };
    ($($function:ident),*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $function(self) -> Self {
            $crate::simd::math::$function(self)
        }
    )*};
}
pub(super) use elementary_functions;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Register, dispatch};

    /// Both signs of every magnitude, densest where the argument reductions switch.
    fn arguments() -> impl Iterator<Item = f64> {
        let magnitudes = (-3230..3082).map(|tenth| 10f64.powf(f64::from(tenth) / 10.0));
        let grids = (0..7500).flat_map(|step| [f64::from(step) * 0.09973, f64::from(step) * 3e-4]);
        magnitudes.chain(grids).chain([f64::MAX, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x])
    }

    fn assert_matches_std<T: Real>(epsilon: f64, smallest: f64) {
        for x in arguments().map(|x| T::from_f64(x).into()) {
            let found = dispatch!(T, zero => {
                let x = zero.splat(x);
                let (decayed, decayed_m1) = decay(-x.abs());
                let inverse = atanh(x.abs().lt(0.875).select(x, 0.0));
                let tanh = scaled_tanh(x);
                [x.exp(), x.exp_m1(), x.ln(), x.ln_1p(), decayed, decayed_m1, tanh, inverse]
                    .map(|y| y.elements()[0].into())
            });
            let down = -x.abs();
            let expected = [
                x.exp(),
                x.exp_m1(),
                x.ln(),
                x.ln_1p(),
                down.exp(),
                down.exp_m1(),
                (x / TANH_GAIN).tanh(),
                // The standard library's loses digits near −1.
                if x.abs() < 0.875 { x.abs().atanh().copysign(x) } else { 0.0 },
            ];
            for (function, (found, expected)) in found.into_iter().zip(expected).enumerate() {
                let (found, expected): (f64, f64) = (found, T::from_f64(expected).into());
                let close =
                    (found - expected).abs() <= 3.0 * epsilon * expected.abs().max(smallest);
                assert!(
                    close && expected.is_finite()
                        || found == expected
                        || found.is_nan() && expected.is_nan(),
                    "function {function} at {x:e}: {found:e}, not {expected:e}"
                );
            }
        }
    }

    #[test]
    fn elementary_functions_match_the_standard_library() {
        assert_matches_std::<f64>(f64::EPSILON, f64::MIN_POSITIVE);
        assert_matches_std::<f32>(f32::EPSILON.into(), f32::MIN_POSITIVE.into());
    }
}

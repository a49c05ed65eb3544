//! Pieces of `f64` arithmetic that keep the formulas clear of overflow and cancellation.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::simd::{Bits, Mask, Vector};

/// Below this, log(1 + x) and x are the same float.
pub(super) const NEGLIGIBLE: f64 = 1e-18;

/// 2⁵², whose last bit is worth 1.
const INTEGER_BASE: f64 = (1u64 << 52) as f64;

/// 1/2!, 1/3! and so on, until the rest is below rounding.
const INVERSE_FACTORIALS: [f64; 18] = {
    let (mut inverses, mut factorial, mut index) = ([0.0; 18], 1.0, 0);
    while index < inverses.len() {
        factorial *= (index + 2) as f64;
        inverses[index] = 1.0 / factorial;
        index += 1;
    }
    inverses
};

/// (eˣ − 1)/x − 1 for |x| ≤ 1, by its Taylor series.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn exp_excess_near_zero<V: Vector>(x: V) -> V {
    let mut sum = x.splat(0.0);
    for &coefficient in INVERSE_FACTORIALS.iter().rev() {
        sum = sum.mul_add(x, coefficient);
    }
    sum * x
}

/// (eˣ − 1)/x − 1, accurate near 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn exp_excess<V: Vector>(x: V) -> V {
    x.abs().le(1.0).select(exp_excess_near_zero(x), (x.exp_m1() - x) / x)
}

/// log(1 + `power`), where `power` is (`size`/`scale`)^`degree` and may have overflowed.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn ln_1p_of_power<V: Vector>(power: V, size: V, scale: f64, degree: f64) -> V {
    let (log, overflowed) = (power.ln_1p(), power.eq(f64::INFINITY));
    if overflowed.any() { overflowed.select((size.ln() - scale.ln()) * degree, log) } else { log }
}

/// 2ⁿ for a whole n from −1022 to 1023.
#[cfg_attr(not(debug_assertions), inline(always))]
fn two_to<V: Vector>(n: V) -> V {
    (n + (INTEGER_BASE + 1023.0)).mantissa_to_exponent()
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn round<V: Vector>(x: V) -> V {
    (x + 1.5 * INTEGER_BASE) - 1.5 * INTEGER_BASE
}

/// `mantissa`·2^`exponent`: a number whose range has no practical end.
#[derive(Clone, Copy)]
pub(super) struct Scaled<V> {
    pub(super) mantissa: V,
    pub(super) exponent: V,
}

impl<V: Vector> Scaled<V> {
    /// Splits `x` ≥ 0. The mantissa is in [√½, √2), except at the very ends of the floats.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of(x: V) -> Self {
        let field = (x * FRAC_1_SQRT_2).abs().exponent_to_mantissa(x.splat(INTEGER_BASE));
        let exponent = (field - (INTEGER_BASE + 1022.0)).min(1022.0);
        Self { mantissa: x * two_to(-exponent), exponent }
    }

    /// The product with `factor`·2^`shift`, as a plain float.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn times(self, factor: V, shift: V) -> V {
        let exponent = (self.exponent + shift).max(-2000.0).min(2000.0);
        let half = round(exponent * 0.5);
        self.mantissa * factor * two_to(half) * two_to(exponent - half)
    }

    /// (2ⁿ·e^`log`)^`power`, for a whole n below 2¹³ and a result below 2⁸¹⁹².
    ///
    /// Taking exp(power·log x) would lose ten bits at x = 1e300, to the rounding of the product.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn power(n: V, log: V, power: f64) -> Self {
        let head = f64::from_bits(power.to_bits() & (u64::MAX << 13));
        let (exact, rest) = (n * head, n.mul_add((power - head) * LN_2, log * power));
        let exponent = round(rest.mul_add(LOG2_E, exact).max(-8192.0));
        Self { mantissa: (exact - exponent).mul_add(LN_2, rest).min(1.0).exp(), exponent }
    }
}

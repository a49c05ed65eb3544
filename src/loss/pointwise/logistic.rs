//! The log loss of two classes, from a logit.

use super::margin::weighted;
use crate::loss::{Pointwise, Terms};
use crate::simd::{Mask, Vector, decay, ln_1p_finite};

/// −y·log p − (1 − y)·log(1 − p), where p = 1/(1 + e⁻ᶻ) and the prediction z is a logit.
///
/// The truths are probabilities, such as 0 and 1, or else they are all −1 or +1. The best constant
/// is their log-odds, which is ±∞ if there is one class.
///
/// ```
/// use genhuber::{Logistic, Loss};
///
/// let (mut gradient, mut hessian) = ([0.0; 2], [0.0; 2]);
/// Logistic.gradient_hessian(&[0.0, 1.0], &[0.0, 0.0], None, &mut gradient, &mut hessian)?;
/// assert_eq!((gradient, hessian), ([0.5, -0.5], [0.25, 0.25]));
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Logistic;

impl Logistic {
    /// True.
    pub fn is_convex(&self) -> bool {
        true
    }
}

impl Pointwise for Logistic {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, logit: V) -> Terms<V> {
        let (y, negative) = (y_true.max(0.0), logit.lt(0.0));
        let (odds, odds_m1) = decay(-logit.abs());
        let p = (odds + 1.0).recip();
        // The slope is (base + rate·odds)·p.
        let (base, rate) = (negative.select(0.0, 1.0) - y, negative.select(1.0, 0.0) - y);
        // Taking 1 out of the odds keeps a tiny logit from rounding away at y = ½.
        let near = odds.gt(0.5);
        let excess =
            rate.mul_add(near.select(odds_m1, odds), near.select(y.mul_add(-2.0, 1.0), base));
        Terms {
            value: weighted(base.abs(), logit.abs()) + ln_1p_finite(odds),
            slope: excess * p,
            // 0·y passes on a NaN in the truth.
            curvature: y.mul_add(0.0, odds * p * p),
        }
    }
}

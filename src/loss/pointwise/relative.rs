//! Losses of the error relative to the size of the truth.

use std::f64::consts::LN_2;

use crate::loss::residual::Absolute;
use crate::loss::{Pointwise, ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// (log(1 + ŷ) − log(1 + y))², for y and ŷ above −1. Its mean is the mean squared log error.
///
/// ```
/// use genhuber::{Loss, SquaredLog};
///
/// // 1 + y is 2 and 8, and their geometric mean is 4.
/// let best: f64 = SquaredLog.best_constant(&[1.0, 7.0], None)?;
/// assert!((best - 3.0).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SquaredLog;

impl SquaredLog {
    /// False: the loss is concave where 1 + ŷ is more than e times 1 + y.
    pub fn is_convex(&self) -> bool {
        false
    }
}

/// log((1 + ŷ)/(1 + y)) as one logarithm, because two would cancel where ŷ is near y.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn log_ratio<V: Vector>(y_true: V, y_pred: V) -> V {
    const SHIFT: u32 = 64;
    let r = y_pred - y_true;
    let base = y_true.min(y_pred) + 1.0;
    // Dividing by a base as small as 2⁻⁵³ would overflow.
    let shifted = r.abs().gt(1e280) & base.lt(1.0);
    let log = (r.abs() * shifted.select(1.0 / (1u128 << SHIFT) as f64, 1.0) / base).ln_1p();
    (log + shifted.select(f64::from(SHIFT) * LN_2, 0.0)).copysign(r)
}

impl Pointwise for SquaredLog {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        let log = log_ratio(y_true, y_pred);
        // No finite ratio reaches the cap. It turns ∞/∞ at ŷ = ∞ into the limit, 0.
        let (twice, base) = (log.min(1e3) * 2.0, y_pred + 1.0);
        Terms { value: log * log, slope: twice / base, curvature: (-twice + 2.0) / base / base }
    }
}

/// |ŷ − y|/|y|, for y other than 0. Its mean is the mean absolute percentage error, as a fraction.
///
/// ```
/// use genhuber::{AbsolutePercentage, Loss};
///
/// assert_eq!(AbsolutePercentage.mean(&[-4.0, 2.0], &[-3.0, 3.0], None)?, 0.375);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AbsolutePercentage;

impl AbsolutePercentage {
    /// True.
    pub fn is_convex(&self) -> bool {
        true
    }
}

impl Pointwise for AbsolutePercentage {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        let r = y_pred - y_true;
        let Terms { value: size, slope, curvature } = Absolute.terms(r);
        // ŷ/y − 1 cancels near ŷ = y, so it serves only where ŷ − y overflows.
        let overflows = size.eq(f64::INFINITY);
        let value = (overflows.select(y_pred, r) / y_true - overflows.select(1.0, 0.0)).abs();
        Terms { value, slope: slope / y_true.abs(), curvature }
    }
}

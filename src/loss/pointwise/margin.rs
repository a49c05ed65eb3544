//! Losses of the margin m = y·f, where y = ±1 is the label and f the score.

use crate::loss::{Pointwise, Terms};
use crate::simd::{Mask, Vector};

/// A loss of the margin alone.
pub(crate) trait MarginLoss: Sync {
    /// The loss and its derivatives in the margin.
    fn at_margin<V: Vector>(&self, margin: V) -> Terms<V>;

    /// The weights of the negative and the positive class.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn class_weights(&self) -> Option<[f64; 2]> {
        None
    }
}

/// Lifts a margin loss to [`Pointwise`]. A label of 0 stands for −1.
pub(crate) struct Margin<'a, L>(pub(crate) &'a L);

impl<L: MarginLoss> Pointwise for Margin<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, label: V, score: V) -> Terms<V> {
        let sign = label.eq(0.0).select(-1.0, label);
        let Terms { value, slope, curvature } = self.0.at_margin(sign * score);
        // Adding 0 turns a slope of −0 into 0.
        let slope = slope.mul_add(sign, 0.0);
        let Some([negative, positive]) = self.0.class_weights() else {
            return Terms { value, slope, curvature };
        };
        let weight = sign.gt(0.0).select(positive, negative);
        Terms {
            value: weighted(weight, value),
            slope: weight * slope,
            curvature: weight * curvature,
        }
    }
}

/// `weight * loss`, except that an infinite loss of no weight is 0. A NaN stays NaN.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn weighted<V: Vector>(weight: V, loss: V) -> V {
    weight * weight.eq(0.0).select(loss.min(1.0), loss)
}

/// e⁻ᵐ at the margin m = y·f, as in AdaBoost.
///
/// The labels are 0 and 1, or −1 and +1. The best constant is half their log-odds, which is ±∞ if
/// there is one class.
///
/// ```
/// use genhuber::{Exponential, Loss};
///
/// let best = Exponential.best_constant(&[1.0, -1.0], Some(&[4.0, 1.0]))?;
/// assert_eq!(best, 2f64.ln());
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exponential;

impl Exponential {
    /// True.
    pub fn is_convex(&self) -> bool {
        true
    }
}

impl MarginLoss for Exponential {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_margin<V: Vector>(&self, margin: V) -> Terms<V> {
        let value = (-margin).exp();
        Terms { value, slope: -value, curvature: value }
    }
}

/// max(0, 1 − m) at the margin m = y·f, as in support vector machines. The slope at m = 1 is 0.
///
/// The labels are 0 and 1, or −1 and +1. The best constant is ±1 for the heavier class, and 0 on
/// a tie.
///
/// ```
/// use genhuber::{Hinge, Loss};
///
/// assert_eq!(Hinge.mean(&[1.0, -1.0], &[0.5, -3.0], None)?, 0.25);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hinge;

impl Hinge {
    /// True.
    pub fn is_convex(&self) -> bool {
        true
    }
}

impl MarginLoss for Hinge {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_margin<V: Vector>(&self, margin: V) -> Terms<V> {
        let value = (-margin + 1.0).max(0.0);
        // 0, or the margin's NaN.
        let flat = value.min(0.0);
        Terms { value, slope: value.gt(0.0).select(-1.0, flat), curvature: flat }
    }
}

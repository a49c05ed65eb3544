//! Plain powers of the residual, whose centers have closed forms.

use crate::loss::{Form, ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// ρ(r) = r². Its mean is the mean squared error, and its center the mean.
///
/// ```
/// use genhuber::{ResidualLoss, Squared};
///
/// assert_eq!(Squared.at(3.0).value, 9.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Squared;

impl ResidualLoss for Squared {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        Terms { value: r * r, slope: r * 2.0, curvature: r.is_nan().select(r, 2.0) }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn form(&self) -> Form {
        Form::Mean
    }
}

/// ρ(r) = |r|. Its mean is the mean absolute error, and its center the median.
///
/// ```
/// use genhuber::{Absolute, ResidualLoss};
///
/// assert_eq!(Absolute.at(-3.0).slope, -1.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Absolute;

impl ResidualLoss for Absolute {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        Terms {
            value: r.abs(),
            slope: r.gt(0.0).select(1.0, r.lt(0.0).select(-1.0, r)),
            curvature: r.is_nan().select(r, 0.0),
        }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn form(&self) -> Form {
        Form::Quantile(0.5)
    }
}

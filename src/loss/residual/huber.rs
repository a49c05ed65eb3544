//! Losses that join a parabola to two straight lines.

use super::width::Width;
use crate::Result;
use crate::loss::{Form, ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// ρ(r) = r²/2 up to δ, then δ(|r| − δ/2), as in SciPy, statsmodels and R.
///
/// The default, δ = 1.345, is 95% efficient on Gaussian data of unit scale.
///
/// ```
/// use genhuber::{Huber, ResidualLoss};
///
/// assert_eq!(Huber::new(2.0)?.at(5.0).value, 8.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Huber {
    delta: Width,
}

impl Huber {
    /// The loss that turns linear at `delta` > 0.
    pub fn new(delta: f64) -> Result<Self> {
        Ok(Self { delta: Width::new("delta", delta)? })
    }

    /// Where the loss turns linear.
    pub fn delta(&self) -> f64 {
        self.delta.value
    }
}

impl Default for Huber {
    fn default() -> Self {
        Self { delta: Width::of(1.345) }
    }
}

impl ResidualLoss for Huber {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let clipped = r.abs().min(self.delta.value);
        Terms {
            value: clipped * clipped.mul_add(-0.5, r.abs()),
            slope: clipped.copysign(r),
            curvature: r.is_nan().select(r, self.delta.covers(r.abs()).select(1.0, 0.0)),
        }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn form(&self) -> Form {
        Form::Clipped { threshold: self.delta.value }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        self.delta.suits_single()
    }
}

/// ρ(r) = r²/(2β) up to β, then |r| − β/2, as in PyTorch. With its offset, it is eq. 3 of the
/// paper.
///
/// The default is β = 1.
///
/// ```
/// use genhuber::{ResidualLoss, SmoothL1};
///
/// assert_eq!(SmoothL1::new(2.0)?.at(5.0).value, 4.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SmoothL1 {
    beta: Width,
}

impl SmoothL1 {
    /// The loss that turns linear at `beta` > 0.
    pub fn new(beta: f64) -> Result<Self> {
        Ok(Self { beta: Width::new("beta", beta)? })
    }

    /// Where the loss turns linear.
    pub fn beta(&self) -> f64 {
        self.beta.value
    }
}

impl Default for SmoothL1 {
    fn default() -> Self {
        Self { beta: Width::of(1.0) }
    }
}

impl ResidualLoss for SmoothL1 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Terms { slope: clipped, curvature, .. } = Huber { delta: self.beta }.terms(r);
        // A product with 1/β could miss the limit of 1 by a rounding.
        let slope = r.abs().ge(self.beta.value).select(1.0, self.beta.divide(r.abs())).copysign(r);
        // Huber's value over β would overflow or underflow before the division.
        Terms {
            value: slope * clipped.mul_add(-0.5, r),
            slope,
            curvature: self.beta.divide(curvature),
        }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn offset(&self) -> f64 {
        self.beta.value / 2.0
    }

    fn form(&self) -> Form {
        Form::Clipped { threshold: self.beta.value }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        self.beta.suits_single()
    }
}

/// ρ(r) = r²/δ up to δ, then |r|: eqs. 1 and 2 of the paper.
///
/// It is not convex, because its slope drops from 2 to 1 at δ. The default is δ = 1.
///
/// ```
/// use genhuber::{Piecewise, ResidualLoss};
///
/// let loss = Piecewise::new(2.0)?;
/// assert_eq!([loss.at(1.0).value, loss.at(5.0).value], [0.5, 5.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piecewise {
    delta: Width,
}

impl Piecewise {
    /// The loss that turns linear beyond `delta` > 0.
    pub fn new(delta: f64) -> Result<Self> {
        Ok(Self { delta: Width::new("delta", delta)? })
    }

    /// Where the loss turns linear.
    pub fn delta(&self) -> f64 {
        self.delta.value
    }
}

impl Default for Piecewise {
    fn default() -> Self {
        Self { delta: Width::of(1.0) }
    }
}

impl ResidualLoss for Piecewise {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Terms { slope, curvature, .. } = SmoothL1 { beta: self.delta }.terms(r);
        Terms {
            value: slope * r,
            slope: self.delta.covers(r.abs()).select(slope * 2.0, slope),
            curvature: curvature * 2.0,
        }
    }

    fn is_convex(&self) -> bool {
        false
    }

    fn form(&self) -> Form {
        Form::Kinked { threshold: self.delta.value }
    }
}

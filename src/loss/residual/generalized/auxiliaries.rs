//! The two auxiliary functions that the paper works out.

use super::Auxiliary;
use crate::error::{Result, require_positive};
use crate::loss::residual::LogExp;
use crate::loss::residual::hyperbola::Hyperbola;
use crate::loss::{ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// f(x) = eᵃˣ + b, eq. 19 of the paper. The loss made from it is [`LogExp`].
///
/// ```
/// use genhuber::{ExponentialAuxiliary, GeneralizedHuber, ResidualLoss};
///
/// let loss = GeneralizedHuber::new(ExponentialAuxiliary::new(1.0, 0.0)?)?;
/// assert!((loss.at(2.0).value - 2f64.cosh().ln()).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExponentialAuxiliary {
    loss: LogExp,
}

impl ExponentialAuxiliary {
    /// The function with rate `a` > 0 and floor `b` > −2.
    pub fn new(a: f64, b: f64) -> Result<Self> {
        Ok(Self { loss: LogExp::new(a, b)? })
    }

    /// The rate.
    pub fn a(&self) -> f64 {
        self.loss.a
    }

    /// The floor.
    pub fn b(&self) -> f64 {
        self.loss.b
    }
}

impl Auxiliary for ExponentialAuxiliary {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, x: V) -> Terms<V> {
        let LogExp { a, b, .. } = self.loss;
        let power = (x * a).exp();
        Terms { value: power + b, slope: power * a, curvature: power * a * a }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inverse<V: Vector>(&self, y: V) -> V {
        (y - self.loss.b).ln() / self.loss.a
    }

    fn makes_convex_loss(&self) -> bool {
        self.loss.is_convex()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn closed_form(&self) -> Option<impl ResidualLoss> {
        Some(self.loss)
    }
}

/// f(x) = 1 + x²/δ² for x > 0, and 1 otherwise: Example 1 of the paper. The loss made from it is
/// √(δ² + r²) − δ, which is [`PseudoHuber`](crate::PseudoHuber) over δ.
///
/// ```
/// use genhuber::{GeneralizedHuber, QuadraticAuxiliary, ResidualLoss};
///
/// let loss = GeneralizedHuber::new(QuadraticAuxiliary::new(2.0)?)?;
/// assert_eq!(loss.at(0.0).curvature, 0.5);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuadraticAuxiliary {
    delta: f64,
}

impl QuadraticAuxiliary {
    /// The function that reaches 2 at `delta` > 0.
    pub fn new(delta: f64) -> Result<Self> {
        Ok(Self { delta: require_positive("delta", delta)? })
    }

    /// Where the function reaches 2.
    pub fn delta(&self) -> f64 {
        self.delta
    }
}

impl Auxiliary for QuadraticAuxiliary {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, x: V) -> Terms<V> {
        let u = x.max(0.0) / self.delta;
        // f″ jumps at 0, where it gets the mean of its two sides.
        let step = x.gt(0.0).select(2.0, x.eq(0.0).select(1.0, u));
        Terms {
            value: u.mul_add(u, 1.0),
            slope: u * 2.0 / self.delta,
            curvature: step / self.delta / self.delta,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inverse<V: Vector>(&self, y: V) -> V {
        (y - 1.0).sqrt() * self.delta
    }

    fn makes_convex_loss(&self) -> bool {
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn closed_form(&self) -> Option<impl ResidualLoss> {
        Some(Hyperbola { delta: self.delta })
    }
}

//! The pinball loss of quantile regression.

use crate::error::{Result, require};
use crate::loss::{Form, ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// ρ(r) = (1 − q)r for r > 0, and −qr otherwise. Its center is the q-quantile.
///
/// ψ(0) is 0. The default is q = 0.5.
///
/// ```
/// use genhuber::{Quantile, ResidualLoss};
///
/// let loss = Quantile::new(0.75)?;
/// assert_eq!([loss.at(-4.0).value, loss.at(4.0).value], [3.0, 1.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantile {
    q: f64,
}

impl Quantile {
    /// The loss for the quantile 0 < `q` < 1.
    pub fn new(q: f64) -> Result<Self> {
        Ok(Self { q: require("q", q, q > 0.0 && q < 1.0, "above 0 and below 1")? })
    }

    /// The quantile.
    pub fn q(&self) -> f64 {
        self.q
    }
}

impl Default for Quantile {
    fn default() -> Self {
        Self { q: 0.5 }
    }
}

impl ResidualLoss for Quantile {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let slope = r.gt(0.0).select(1.0 - self.q, r.lt(0.0).select(-self.q, r));
        Terms { value: slope * r, slope, curvature: r.is_nan().select(r, 0.0) }
    }

    fn is_convex(&self) -> bool {
        true
    }

    fn form(&self) -> Form {
        Form::Quantile(self.q)
    }
}

//! Losses that join a parabola to two straight lines.

use crate::error::{Result, require_positive};
use crate::loss::{ResidualLoss, Terms};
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
    delta: f64,
}

impl Huber {
    /// The loss that turns linear at `delta` > 0.
    pub fn new(delta: f64) -> Result<Self> {
        Ok(Self { delta: require_positive("delta", delta)? })
    }
}

impl Default for Huber {
    fn default() -> Self {
        Self { delta: 1.345 }
    }
}

impl ResidualLoss for Huber {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let clipped = r.abs().min(self.delta);
        Terms {
            value: clipped * clipped.mul_add(-0.5, r.abs()),
            slope: clipped.copysign(r),
            curvature: r.is_nan().select(r, r.abs().le(self.delta).select(1.0, 0.0)),
        }
    }

    fn is_convex(&self) -> bool {
        true
    }
}

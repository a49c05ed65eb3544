//! The classical losses whose pull returns to 0, so that a far outlier has no say.

use super::numerics::{NEGLIGIBLE, ln_1p_of_power};
use crate::error::{Result, require_positive};
use crate::loss::{ResidualLoss, Terms};
use crate::simd::{Mask, Vector};

/// ρ(r) = (c²/2)·log(1 + r²/c²). It is not convex.
///
/// The default, c = 2.385, is 95% efficient on Gaussian data of unit scale.
///
/// ```
/// use genhuber::{Cauchy, ResidualLoss};
///
/// assert_eq!(Cauchy::new(2.0)?.at(2.0).slope, 1.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cauchy {
    c: f64,
}

impl Cauchy {
    /// The loss whose pull peaks at `c` > 0.
    pub fn new(c: f64) -> Result<Self> {
        Ok(Self { c: require_positive("c", c)? })
    }

    /// Where the pull peaks.
    pub fn c(&self) -> f64 {
        self.c
    }
}

impl Default for Cauchy {
    fn default() -> Self {
        Self { c: 2.385 }
    }
}

impl ResidualLoss for Cauchy {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let (c, size) = (self.c, r.abs());
        let square = (size / c) * (size / c);
        let log = ln_1p_of_power(square, size, c, 2.0);
        // The square can underflow where the loss does not.
        let value = square.lt(NEGLIGIBLE).select(size * 0.5 * size, log * 0.5 * c * c);

        // The derivatives use the smaller of |r|/c and c/|r|, whose square cannot overflow.
        let (shorter, longer) = (size.min(c), size.max(c));
        let ratio = shorter / longer;
        let damping = ratio.mul_add(ratio, 1.0).recip();
        let outer = size.le(c).select(1.0, ratio);
        // ±(1 − ratio) from an exact difference, which keeps its digits at the zero of ψ′.
        let to_peak = size.eq(f64::INFINITY).select(-1.0, (-size + c) / longer);
        Terms {
            value,
            slope: (shorter * outer * damping).copysign(r),
            curvature: to_peak * (ratio + 1.0) * (outer * damping) * (outer * damping),
        }
    }

    fn is_convex(&self) -> bool {
        false
    }
}

/// Tukey's biweight: ρ(r) = (c²/6)(1 − (1 − r²/c²)³) up to c, then c²/6. It is not convex.
///
/// The default, c = 4.685, is 95% efficient on Gaussian data of unit scale.
///
/// ```
/// use genhuber::{ResidualLoss, Tukey};
///
/// let far = Tukey::new(3.0)?.at(100.0);
/// assert_eq!([far.value, far.slope], [1.5, 0.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tukey {
    c: f64,
}

impl Tukey {
    /// The loss that ignores residuals beyond `c` > 0.
    pub fn new(c: f64) -> Result<Self> {
        Ok(Self { c: require_positive("c", c)? })
    }

    /// Where the pull ends.
    pub fn c(&self) -> f64 {
        self.c
    }
}

impl Default for Tukey {
    fn default() -> Self {
        Self { c: 4.685 }
    }
}

impl ResidualLoss for Tukey {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let clipped = r.abs().min(self.c);
        let u = clipped / self.c;
        // w = 1 − u², from an exact difference that keeps its digits near c.
        let w = (-clipped + self.c) / self.c * (u + 1.0);
        Terms {
            // 1 − w³ = u²(1 + w + w²), which does not cancel near 0.
            value: w.mul_add(w + 1.0, 1.0) / 6.0 * clipped * clipped,
            slope: (w * w * clipped).copysign(r),
            curvature: w * (u * u).mul_add(-5.0, 1.0),
        }
    }

    fn is_convex(&self) -> bool {
        false
    }
}

//! The classical losses whose pull returns to 0, so that a far outlier has no say.

use super::numerics::{NEGLIGIBLE, ln_1p_of_power};
use super::width::Width;
use crate::Result;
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
    c: Width,
}

impl Cauchy {
    /// The loss whose pull peaks at `c` > 0.
    pub fn new(c: f64) -> Result<Self> {
        Ok(Self { c: Width::new("c", c)? })
    }

    /// Where the pull peaks.
    pub fn c(&self) -> f64 {
        self.c.value
    }
}

impl Default for Cauchy {
    fn default() -> Self {
        Self { c: Width::of(2.385) }
    }
}

impl ResidualLoss for Cauchy {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        /// Beyond this, 1 + u² and u² are the same float.
        const FAR: f64 = 1e9;
        let (c, size) = (self.c.value, r.abs());
        let u = self.c.divide(size);
        let log = ln_1p_of_power(u * u, size, c, 2.0);
        // The square can underflow where the loss does not.
        let value = (u * u).lt(NEGLIGIBLE).select(size * 0.5 * size, log * 0.5 * c * c);

        // Far out, where u² may overflow, ψ is c/u and ψ′ is −1/u².
        let is_far = u.gt(FAR);
        let damping = is_far.select(u, u.mul_add(u, 1.0)).recip();
        // 1 − u², from an exact difference that keeps its digits at the zero of ψ′.
        let fall = self.c.divide(self.c.minus(size)) * (u + 1.0);
        Terms {
            value,
            slope: (is_far.select(c, size) * damping).copysign(r),
            curvature: is_far.select(-1.0, fall) * damping * damping,
        }
    }

    fn is_convex(&self) -> bool {
        false
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        self.c.suits_single()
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
    c: Width,
}

impl Tukey {
    /// The loss that ignores residuals beyond `c` > 0.
    pub fn new(c: f64) -> Result<Self> {
        Ok(Self { c: Width::new("c", c)? })
    }

    /// Where the pull ends.
    pub fn c(&self) -> f64 {
        self.c.value
    }
}

impl Default for Tukey {
    fn default() -> Self {
        Self { c: Width::of(4.685) }
    }
}

impl ResidualLoss for Tukey {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let clipped = r.abs().min(self.c.value);
        let u = self.c.divide(clipped);
        // w = 1 − u², from an exact difference that keeps its digits near c.
        let w = self.c.divide(self.c.minus(r.abs()).max(0.0)) * (u + 1.0);
        Terms {
            // 1 − w³ = u²(1 + w + w²), which does not cancel near 0.
            value: w.mul_add(w + 1.0, 1.0) * (1.0 / 6.0) * clipped * clipped,
            slope: (w * w * clipped).copysign(r),
            curvature: w * (u * u).mul_add(-5.0, 1.0),
        }
    }

    fn is_convex(&self) -> bool {
        false
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        self.c.suits_single()
    }
}

//! The function that a generalized Huber loss is made from.

use crate::loss::residual::Squared;
use crate::loss::{ResidualLoss, Terms};
use crate::simd::Vector;

/// The auxiliary function f of a [`GeneralizedHuber`](crate::GeneralizedHuber) loss. It rises
/// without bound toward +∞ and levels off toward −∞. It may overflow, and f″ may jump.
///
/// ```
/// use genhuber::{Auxiliary, GeneralizedHuber, ResidualLoss, Terms, Vector};
///
/// /// f(x) = 1 + x³ for x > 0, and 1 otherwise.
/// struct Cubic;
///
/// impl Auxiliary for Cubic {
///     #[inline(always)]
///     fn terms<V: Vector>(&self, x: V) -> Terms<V> {
///         let x = x.max(0.0);
///         Terms { value: x * x * x + 1.0, slope: x * x * 3.0, curvature: x * 6.0 }
///     }
///
///     #[inline(always)]
///     fn inverse<V: Vector>(&self, y: V) -> V {
///         ((y - 1.0).ln() / 3.0).exp()
///     }
/// }
///
/// let value = GeneralizedHuber::new(Cubic)?.at(2.0).value;
/// assert!((value - (9f64.cbrt() - 1.0)).abs() < 1e-15);
/// # Ok::<(), genhuber::Error>(())
/// ```
pub trait Auxiliary: Sync {
    /// f, f′ and f″ at each x. Mark the method `#[inline(always)]`.
    fn terms<V: Vector>(&self, x: V) -> Terms<V>;

    /// The x at which f is y, for y ≥ 2f(0). Mark the method `#[inline(always)]`.
    fn inverse<V: Vector>(&self, y: V) -> V;

    /// Whether the loss made from f is convex. A convex f does not ensure that.
    fn makes_convex_loss(&self) -> bool {
        false
    }

    /// The same loss in closed form, which keeps its digits in the tails too.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn closed_form(&self) -> Option<impl ResidualLoss> {
        None::<Squared>
    }
}

//! What a loss has to say about itself.

use super::efficiency::gaussian_efficiency;
use crate::simd::{Register, Vector, dispatch};

/// A loss and its first two derivatives. A loop that uses only some of them does not pay for the
/// others, because the compiler drops them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms<V> {
    /// The loss, ρ.
    pub value: V,
    /// Its first derivative, ψ.
    pub slope: V,
    /// Its second derivative, ψ′.
    pub curvature: V,
}

/// A loss ρ(r) of the residual r = prediction − truth.
///
/// An implementation gets every method of [`Loss`](crate::Loss) and works with
/// [`center`](crate::center()). ρ(0) must be 0, and ρ must not fall as r moves away from 0.
///
/// ```
/// use genhuber::{ResidualLoss, Terms, Vector};
///
/// /// The "fair" loss, |r| − log(1 + |r|).
/// struct Fair;
///
/// impl ResidualLoss for Fair {
///     #[cfg_attr(not(debug_assertions), inline(always))]
///     fn terms<V: Vector>(&self, r: V) -> Terms<V> {
///         let size = r.abs().min(1e300);
///         let shrink = (size + 1.0).recip();
///         Terms {
///             value: r.abs() - size.ln_1p(),
///             slope: (size * shrink).copysign(r),
///             curvature: shrink * shrink,
///         }
///     }
///
///     fn is_convex(&self) -> bool {
///         true
///     }
/// }
///
/// assert_eq!(Fair.at(1.0).slope, 0.5);
/// ```
pub trait ResidualLoss: Sync {
    /// ρ, ψ and ψ′ at each residual. At r = ±∞ they should be their limits, which is how an
    /// infinite sample gets its pull. Have optimized builds inline it, as above.
    fn terms<V: Vector>(&self, r: V) -> Terms<V>;

    /// Whether ρ is convex. If it is not, a center takes a global search.
    fn is_convex(&self) -> bool;

    /// The constant that turns ρ into the form in the generalized Huber paper.
    fn offset(&self) -> f64 {
        0.0
    }

    /// ρ, ψ and ψ′ at one residual.
    fn at(&self, r: f64) -> Terms<f64> {
        dispatch!(f64, zero => {
            let Terms { value, slope, curvature } = self.terms(zero.splat(r));
            let [value, slope, curvature] =
                [value.elements()[0], slope.elements()[0], curvature.elements()[0]];
            Terms { value, slope, curvature }
        })
    }

    /// The weight ψ(r)/r of a residual in iteratively reweighted least squares, and its limit at 0.
    ///
    /// ```
    /// use genhuber::{Huber, ResidualLoss};
    ///
    /// assert_eq!(Huber::new(2.0)?.weight(8.0), 0.25);
    /// # Ok::<(), genhuber::Error>(())
    /// ```
    fn weight(&self, r: f64) -> f64 {
        let Terms { slope, curvature, .. } = self.at(r);
        irls_weight(self.form(), r, slope, curvature)
    }

    /// The asymptotic efficiency of this loss's center on Gaussian data, at a scale of their
    /// standard deviation: the variance of the mean over that of the center.
    ///
    /// ```
    /// use genhuber::{Huber, ResidualLoss};
    ///
    /// assert!((Huber::default().efficiency() - 0.95).abs() < 1e-4);
    /// ```
    fn efficiency(&self) -> f64 {
        gaussian_efficiency(&|r| self.at(r).slope)
    }

    #[doc(hidden)]
    fn form(&self) -> Form {
        Form::General
    }

    /// How ψ nears its limit, for a convex loss at a residual where ψ is past half of that limit.
    /// Without it, the solver subtracts ψ from the limit, which rounds to 0 far out.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, _r: V) -> Option<Tail<V>> {
        None
    }

    /// Whether `terms` keeps its accuracy on `f32` vectors. Otherwise `f32` data is widened.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn suits_single(&self) -> bool {
        false
    }
}

/// ψ(r)/r, from ψ and ψ′ at `r`.
#[inline]
pub(crate) fn irls_weight(form: Form, r: f64, slope: f64, curvature: f64) -> f64 {
    // Where the quotient is 0/0 or ∞/∞, or ψ has underflowed, ψ′ is its limit.
    let is_limit =
        r == 0.0 || r.is_infinite() || (slope.abs() < f64::MIN_POSITIVE && curvature > 0.0);
    match is_limit {
        true if r == 0.0 && matches!(form, Form::Quantile(_)) => f64::INFINITY,
        true => curvature,
        false => slope / r,
    }
}

/// What the solver may assume of a residual loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The center is the mean at every scale.
    Mean,
    /// The center is this quantile at every scale.
    Quantile(f64),
    /// ψ(r) is tanh(`rate`·r).
    Tanh {
        rate: f64,
    },
    /// Convex, with |ψ″| ≤ `concordance`·ψ′ and |ψ‴| ≤ 4·`concordance`²·ψ′ everywhere.
    /// This generalized self-concordance (Bach, 2010) bounds the error of a step.
    Smooth {
        concordance: f64,
    },
    /// ψ(r) is a multiple of r, clipped to ±`threshold`.
    Clipped {
        threshold: f64,
    },
    /// ρ(r) is the lesser of r²/`threshold` and |r|.
    Kinked {
        threshold: f64,
    },
    General,
    /// ψ′ underflows at every residual, so no sum can place a center.
    Underflowing,
}

/// The gap between |ψ| and its limit.
#[derive(Debug)]
pub struct Tail<V> {
    pub(crate) log_gap: V,
    /// How fast `log_gap` falls with |r|: ψ′ over the gap.
    pub(crate) decay: V,
}

/// A loss of one truth and one prediction. The derivatives are in the prediction.
pub(crate) trait Pointwise: Sync {
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V>;
}

/// Lifts a residual loss to [`Pointwise`].
pub(crate) struct Residual<'a, L>(pub(crate) &'a L);

impl<L: ResidualLoss> Pointwise for Residual<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, y_true: V, y_pred: V) -> Terms<V> {
        self.0.terms(y_pred - y_true)
    }
}

//! Definition 3 of the paper: L(r) = g(f(r) + f(−r)), for an auxiliary function f with inverse g.

mod auxiliaries;
mod batch;
mod formula;
mod survey;

pub use auxiliaries::{ExponentialAuxiliary, QuadraticAuxiliary};
#[cfg(feature = "python")]
pub(crate) use batch::{Function, Functions};
pub(crate) use formula::Construction;
use formula::{Integrals, NODES, Samples};

use crate::Result;
use crate::loss::residual::Squared;
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Bits, Vector};

/// The auxiliary function f of a [`GeneralizedHuber`] loss. It rises without bound toward +∞ and
/// levels off toward −∞. It may overflow, and f″ may jump.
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
    #[inline(always)]
    fn closed_form(&self) -> Option<impl ResidualLoss> {
        None::<Squared>
    }
}

/// ρ(r) = g(f(r) + f(−r)) − g(2f(0)), for an [`Auxiliary`] function f with inverse g.
///
/// Where f overflows, the loss follows its asymptote. That is |r| − offset if f′ grows without
/// bound, and may be another line if not.
///
/// ```
/// use genhuber::{GeneralizedHuber, QuadraticAuxiliary, ResidualLoss};
///
/// let loss = GeneralizedHuber::new(QuadraticAuxiliary::new(4.0)?)?;
/// assert_eq!(loss.at(3.0).value + loss.offset(), 5.0);
/// # Ok::<(), genhuber::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GeneralizedHuber<A> {
    auxiliary: A,
    construction: Construction,
}

impl<A: Auxiliary> GeneralizedHuber<A> {
    /// The loss made from `auxiliary`, which is tried over the whole range of floats.
    ///
    /// It is an error if the inverse does not undo f, if f overflows before the loss is a straight
    /// line, or if a loss that is said to be convex bends down.
    pub fn new(auxiliary: A) -> Result<Self> {
        let is_convex = auxiliary.makes_convex_loss();
        let construction = match auxiliary.closed_form() {
            Some(loss) => Construction::unsurveyed(loss.offset(), is_convex),
            None => Construction::survey(&auxiliary, is_convex)?,
        };
        Ok(Self { auxiliary, construction })
    }
}

impl<A: Auxiliary> ResidualLoss for GeneralizedHuber<A> {
    #[inline(always)]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Self { auxiliary: f, construction } = self;
        if let Some(loss) = f.closed_form() {
            return loss.terms(r);
        }
        let size = construction.size(r);
        let (ahead, behind) = (f.terms(size), f.terms(-size));
        let level = f.inverse(ahead.value + behind.value);
        let samples = Samples { ahead, behind, level, at_level: f.terms(level) };
        let direct = construction.direct(samples);

        let mut integrals = Integrals::new(r);
        if direct.cancels().any() {
            for node in NODES {
                let (x, between) = construction.nodes(node, size, level);
                let curvatures = f.terms(x).curvature + f.terms(-x).curvature;
                integrals.add(node, curvatures, f.terms(between).slope);
            }
        }
        construction.terms(r, direct, integrals)
    }

    fn is_convex(&self) -> bool {
        self.construction.is_convex
    }

    fn offset(&self) -> f64 {
        self.construction.offset
    }

    fn form(&self) -> Form {
        self.auxiliary.closed_form().map_or(Form::General, |loss| loss.form())
    }

    #[inline(always)]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        self.auxiliary.closed_form()?.tail(r)
    }
}

//! The generalized Huber loss of an auxiliary function that is written in Rust.

use super::auxiliary::Auxiliary;
use super::formula::{AuxiliaryTerms, Construction, Integrals, NODES};
use crate::Result;
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::{Bits, Vector};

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

    /// The function that the loss is made from.
    pub fn auxiliary(&self) -> &A {
        &self.auxiliary
    }
}

impl<A: Auxiliary> ResidualLoss for GeneralizedHuber<A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        let Self { auxiliary: f, construction } = self;
        if let Some(loss) = f.closed_form() {
            return loss.terms(r);
        }
        let size = construction.size(r);
        let (ahead, behind) = (f.terms(size), f.terms(-size));
        let level = f.inverse(ahead.value + behind.value);
        let samples = AuxiliaryTerms { ahead, behind, level, at_level: f.terms(level) };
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        self.auxiliary.closed_form()?.tail(r)
    }
}

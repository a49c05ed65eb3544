//! A residual loss that is chosen at run time.

use super::asymmetric::AsymmetricLogExp;
use super::barron::Barron;
use super::generalized::{ExponentialAuxiliary, GeneralizedHuber, QuadraticAuxiliary};
use super::huber::{Huber, Piecewise, SmoothL1};
use super::hyperbola::{LogLinear, PseudoHuber};
use super::log_exp::{LogCosh, LogExp};
use super::power::{Absolute, Squared};
use super::quantile::Quantile;
use super::redescending::{Cauchy, Tukey};
use crate::loss::{Form, ResidualLoss, Tail, Terms};
use crate::simd::Vector;

macro_rules! any_of {
    ($($variant:ident($loss:ty),)*) => {
        /// Any built-in residual loss. It gives the same results as the loss that it holds.
        ///
        /// ```
        /// use genhuber::{AnyResidualLoss, Huber, ResidualLoss, Tukey};
        ///
        /// let choose = |name| -> AnyResidualLoss {
        ///     match name {
        ///         "tukey" => Tukey::default().into(),
        ///         _ => Huber::default().into(),
        ///     }
        /// };
        /// assert!(!choose("tukey").is_convex());
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum AnyResidualLoss {
            $(#[doc = concat!("Holds a `", stringify!($loss), "`.")] $variant($loss),)*
        }

        $(impl From<$loss> for AnyResidualLoss {
            fn from(loss: $loss) -> Self {
                Self::$variant(loss)
            }
        })*

        /// Evaluates `$body` with `$held` bound to the loss inside `$any`.
        macro_rules! with_held {
            ($any:expr, $held:ident => $body:expr) => {
                match $any {
                    $(AnyResidualLoss::$variant($held) => $body,)*
                }
            };
        }
    };
}
any_of! {
    Absolute(Absolute),
    AsymmetricLogExp(AsymmetricLogExp),
    Barron(Barron),
    Cauchy(Cauchy),
    GeneralizedExponential(GeneralizedHuber<ExponentialAuxiliary>),
    GeneralizedQuadratic(GeneralizedHuber<QuadraticAuxiliary>),
    Huber(Huber),
    LogCosh(LogCosh),
    LogExp(LogExp),
    LogLinear(LogLinear),
    Piecewise(Piecewise),
    PseudoHuber(PseudoHuber),
    Quantile(Quantile),
    SmoothL1(SmoothL1),
    Squared(Squared),
    Tukey(Tukey),
}

/// Unoptimized code gives each inlined value a place on the stack, and all formulas would overflow
/// it.
#[cfg_attr(not(debug_assertions), inline(always))]
fn held_terms<V: Vector>(loss: &impl ResidualLoss, r: V) -> Terms<V> {
    loss.terms(r)
}

impl ResidualLoss for AnyResidualLoss {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn terms<V: Vector>(&self, r: V) -> Terms<V> {
        with_held!(self, loss => held_terms(loss, r))
    }

    fn is_convex(&self) -> bool {
        with_held!(self, loss => loss.is_convex())
    }

    fn offset(&self) -> f64 {
        with_held!(self, loss => loss.offset())
    }

    fn form(&self) -> Form {
        with_held!(self, loss => loss.form())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<V: Vector>(&self, r: V) -> Option<Tail<V>> {
        with_held!(self, loss => loss.tail(r))
    }

    fn suits_single(&self) -> bool {
        with_held!(self, loss => loss.suits_single())
    }
}

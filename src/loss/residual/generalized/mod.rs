//! Definition 3 of the paper: L(r) = g(f(r) + f(−r)), for an auxiliary function f with inverse g.

mod auxiliaries;
mod auxiliary;
mod batch;
mod formula;
mod loss;
mod survey;

pub use auxiliaries::{ExponentialAuxiliary, QuadraticAuxiliary};
pub use auxiliary::Auxiliary;
#[cfg(feature = "python")]
pub(crate) use batch::{Function, Functions};
#[cfg(feature = "python")]
pub(crate) use formula::Construction;
pub use loss::GeneralizedHuber;

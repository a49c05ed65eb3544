//! Losses of the residual alone. Each file holds one family.

mod any;
mod asymmetric;
mod barron;
pub(crate) mod generalized;
mod huber;
mod hyperbola;
mod log_exp;
mod numerics;
mod power;
mod quantile;
mod redescending;
#[cfg(test)]
mod tests;
mod tuning;
mod width;

pub use any::AnyResidualLoss;
pub use asymmetric::AsymmetricLogExp;
pub use barron::Barron;
pub use generalized::{Auxiliary, ExponentialAuxiliary, GeneralizedHuber, QuadraticAuxiliary};
pub use huber::{Huber, Piecewise, SmoothL1};
pub use hyperbola::{LogLinear, PseudoHuber};
pub use log_exp::{LogCosh, LogExp};
pub use power::{Absolute, Squared};
pub use quantile::Quantile;
pub use redescending::{Cauchy, Tukey};

//! The global minimum of a loss that is not convex.

mod chebyshev;
mod evaluator;
mod interval;
mod knots;
mod search;
mod total_loss;

pub(crate) use knots::knot_minimum;
pub(crate) use search::global_minimum;
#[cfg(feature = "python")]
pub(crate) use {knots::KnotPass, knots::Zones, total_loss::TotalLossPass};

//! Losses as a booster needs them. A leaf moves by −Σgradient/Σcurvature, so where the true
//! curvature vanishes or turns negative, these adapters give a positive one in its place.

mod fixed;
mod leaves;
mod local;
mod neighbors;

pub(crate) use fixed::Reweighted;
pub(crate) use local::{Round, Training};

/// A class loss's curvature, but at least that of the log loss weighted to have the same slope.
/// `miss` is the log loss's own slope, p − y, so that its curvature is |miss|·(1 − |miss|).
pub(crate) fn floored(curvature: f32, slope: f32, miss: f64) -> f32 {
    curvature.max(slope.abs() * (1.0 - miss.abs()) as f32)
}

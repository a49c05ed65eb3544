//! The methods that find a root of Σψ, in one lane or in a vector of lanes.

mod certificate;
mod curvature;
mod extent;
mod local;
mod newton;
mod plan;
mod psi;
mod saturated;
mod series;
mod tails;

pub(crate) use certificate::CertificatePass;
pub(crate) use curvature::CurvatureBounds;
pub(crate) use extent::{Extent, Span, mean, totals};
pub(crate) use local::{Minimum, descend};
pub(crate) use newton::{Newton, Probe};
pub use plan::Search;
pub(crate) use plan::{
    Goal, Method, Plan, Profile, Settings, is_in_range, not_a_number, underflow,
};
pub(crate) use psi::{Extra, PsiSums, huber_step, lane_root, newton_root, one_step};
pub(crate) use saturated::{SaturatedPass, saturated_root};
pub(crate) use series::{PowerSums, series_root, series_roots};
pub(crate) use tails::{tail_root, tail_roots, tail_sums};
#[cfg(feature = "python")]
pub(crate) use {extent::Total, psi::PsiPass, series::Series, tails::Tails};

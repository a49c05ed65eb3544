//! The methods that find a root of Σψ, in one lane or in a vector of lanes.

mod certificate;
mod curvature;
mod extent;
mod fast;
mod local;
mod newton;
mod plan;
mod psi;
mod saturated;
mod series;
mod tails;

pub(crate) use curvature::CurvatureBounds;
pub(crate) use extent::{Extent, Span, mean, totals};
pub(crate) use fast::{Start, fast_roots, is_moderate, newton_roots, roots_from_middle};
pub(crate) use local::{Minimum, descend};
pub(crate) use newton::{Newton, Probe, Roots};
pub use plan::Search;
pub(crate) use plan::{Goal, Method, Plan, Profile, Settings, not_a_number, underflow};
pub(crate) use psi::PsiSums;
pub(crate) use saturated::{SaturatedPass, saturated_root};
pub(crate) use series::PowerSums;
#[cfg(feature = "python")]
pub(crate) use {
    certificate::Certificate, extent::Total, psi::LikeTanh, psi::Pulls, series::Series,
    tails::Tails,
};

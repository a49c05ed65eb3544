//! The methods that find one lane's root of Σψ.

mod certificate;
mod clipped;
mod curvature;
mod degenerate;
mod extent;
mod local;
mod newton;
mod plan;
mod psi;
mod saturated;
mod series;
mod strip;

pub(crate) use certificate::CertificatePass;
pub(crate) use clipped::ClippedPass;
pub(crate) use curvature::CurvatureBounds;
pub(crate) use degenerate::{degenerate_quantile, has_standard_error};
#[cfg(feature = "python")]
pub(crate) use extent::Total;
pub(crate) use extent::{Extent, Span, mean};
pub(crate) use local::{Minimum, descend};
pub(crate) use plan::{Fit, Goal, Plan, not_a_number, underflow};
pub use plan::{Search, WeightKind};
pub(crate) use psi::{PsiPass, newton_root};
pub(crate) use saturated::{SaturatedPass, saturated_root};
#[cfg(feature = "python")]
pub(crate) use series::Series;
pub(crate) use series::{is_in_range, series_root, series_roots, tanh_column};
pub(crate) use strip::{StripSweep, Trials, newton_roots};

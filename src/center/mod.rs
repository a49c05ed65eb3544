//! The robust center: the c that minimizes Σ wₙ·ρ((c − xₙ)/s).

pub(crate) mod api;
#[cfg(feature = "python")]
mod derivative;
mod global;
mod lane;
pub(crate) mod layout;
pub(crate) mod solver;
pub(crate) mod spatial;
mod stderr;

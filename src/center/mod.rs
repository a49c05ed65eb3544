//! The robust center: the c that minimizes Σ wₙ·ρ((c − xₙ)/s).

pub(crate) mod api;
mod batch;
#[cfg(feature = "python")]
mod derivative;
pub(crate) mod fits;
mod global;
mod joint;
pub(crate) mod lane;
pub(crate) mod layout;
mod locate;
pub(crate) mod solver;
pub(crate) mod spatial;
mod stderr;
mod tile;

//! Vectors of floats, their elementary functions, and the choice of instruction set.
//!
//! This is the only module that imports the SIMD crate.

mod compensated;
mod dispatch;
mod interleaved;
mod math;
mod pack;
mod real;
mod scalar;
pub(crate) mod slices;
mod vector;

pub(crate) use compensated::Compensated;
#[cfg(feature = "python")]
pub(crate) use dispatch::level_name;
pub(crate) use dispatch::{backend, dispatch, inlined, level, prefetch, prefetch_far};
pub(crate) use interleaved::Interleaved;
pub(crate) use math::{
    LIFTED_ONE, TANH_GAIN, atanh, atanh_excess_plus, decay, integer_base, lifted_decay,
    ln_1p_finite, scaled_tanh, two_to, unlift,
};
pub(crate) use pack::Pack;
pub(crate) use real::Real;
pub(crate) use scalar::Scalar;
pub(crate) use vector::{Bits, MAX_WIDTH, Register, flatten, flatten_mut, midpoint};
pub use vector::{Mask, Vector};

//! The crate's tests, in one binary, so that each loss's kernels are compiled once.

mod analysis;
mod center;
mod custom_loss;
mod parameters;
mod pointwise_and_multiclass;
mod properties;
mod released_api;
mod spatial;
mod stack;
mod statistics;

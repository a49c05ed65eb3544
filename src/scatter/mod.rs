//! The robust covariance of many columns: the reweighted minimum covariance determinant, from the
//! deterministic starts of DetMCD (Hubert, Rousseeuw and Verdonck, 2012).

mod api;
mod columns;
mod ellipsoid;
mod fit;
mod starts;

pub use api::{Covariance, Scatter, covariance};

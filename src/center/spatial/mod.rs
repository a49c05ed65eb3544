//! Centers of points in d dimensions that turn with the points.
//!
//! `cloud` holds the points. `line` serves those that lie on one line, `newton` all others, and
//! `whitened` is the paper's alternative to both.

mod cloud;
mod line;
mod matrix;
mod method;
mod newton;
mod probe;
mod whitened;

pub(crate) use method::Method;

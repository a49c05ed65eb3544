//! Centers of points in d dimensions that turn with the points.
//!
//! `cloud` reads the points where they lie, a `block` at a time, and `points` changes their units.
//! `line` serves those that lie on one line and `newton` all others, within their `span` if they
//! are fewer than the axes. `whitened` is the paper's alternative.

mod block;
mod cloud;
mod line;
mod method;
mod newton;
mod points;
mod probe;
mod qr;
mod span;
mod survey;
mod whitened;

pub(crate) use method::Method;

//! The centers of moving windows.

mod any;
mod clipped;
mod errors;
mod hampel;
mod moments;
mod nodes;
mod panels;
mod segment;
mod slide;
mod times;
mod window;

pub use any::AnyWindow;
pub(crate) use hampel::Hampel;
pub use times::TimeWindow;
pub use window::Window;

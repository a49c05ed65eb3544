//! The centers of moving windows.

mod clipped;
mod panels;
mod segment;
mod slide;
mod window;

pub use window::Window;

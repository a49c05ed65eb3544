//! The centers of moving windows.

#[cfg(feature = "python")]
mod boxes;
mod cut;
mod errors;
mod hampel;
mod quadrature;
mod segment;
mod slide;
mod summary;
mod times;
mod window;
mod windows;

#[cfg(feature = "python")]
pub(crate) use boxes::Boxes;
pub(crate) use hampel::Hampel;
pub use times::TimeWindow;
pub use window::Window;
pub use windows::AnyWindow;
pub(crate) use windows::Windows;

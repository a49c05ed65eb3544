//! Losses of the residual alone. Each file holds one family.

mod huber;
mod log_exp;
mod power;

pub use huber::Huber;
pub use log_exp::{LogCosh, LogExp};
pub use power::{Absolute, Squared};

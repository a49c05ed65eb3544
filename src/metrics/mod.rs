//! The usual scores of a model's predictions, as scikit-learn defines them.
//!
//! Each is a weighted mean over the samples, under the rules of [`Loss`](crate::Loss).
//!
//! ```
//! use genhuber::metrics::{log_loss, rmse};
//!
//! assert_eq!(rmse(&[0.0, 0.0], &[1.0, 7.0], None)?, 5.0);
//! assert_eq!(log_loss(&[0.0, 1.0], &[0.5, 0.5], None)?, 2f64.ln());
//! # Ok::<(), genhuber::Error>(())
//! ```

mod functions;
pub(crate) mod scores;

pub use functions::{
    focal_loss, log_cosh, log_loss, mae, mape, mse, msle, multiclass_focal_loss,
    multiclass_log_loss, rmse,
};

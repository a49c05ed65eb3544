//! The metrics, on slices.

use ndarray::ArrayView2;

use super::scores::{OfProbabilities, root_mean_square};
use crate::Result;
use crate::evaluate::{Classes, Loss, with_pairs, with_rows};
use crate::kernel::Float;
use crate::loss::multiclass::SoftmaxFocal;
use crate::loss::pointwise::{AbsolutePercentage, Focal, SquaredLog};
use crate::loss::residual::{Absolute, LogCosh, Squared};

/// The mean of (ŷ − y)².
pub fn mse<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    Squared.mean(y_true, y_pred, weights)
}

/// The square root of [`mse`], also where the squares overflow or underflow.
pub fn rmse<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    with_pairs(&Squared, y_true, y_pred, weights, root_mean_square)
}

/// The mean of (log(1 + ŷ) − log(1 + y))². Both must be above −1.
pub fn msle<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    SquaredLog.mean(y_true, y_pred, weights)
}

/// The mean of |ŷ − y|.
pub fn mae<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    Absolute.mean(y_true, y_pred, weights)
}

/// The mean of |ŷ − y|/|y|, as a fraction. A y of 0 is an error.
pub fn mape<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    AbsolutePercentage.mean(y_true, y_pred, weights)
}

/// The mean of log cosh(ŷ − y).
pub fn log_cosh<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    LogCosh.mean(y_true, y_pred, weights)
}

/// The mean of −log p for two classes, where p is the probability given to the true class.
///
/// `y_pred` is the probability of the positive class, and `y_true` is as for
/// [`Logistic`](crate::Logistic). As in scikit-learn, p is kept from ε to 1 − ε, where ε is that of
/// `T`. So p = 0 costs 36.04 in `f64`, and not ∞.
pub fn log_loss<T: Float>(y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
    focal_loss(y_true, y_pred, weights, &Focal::new(0.0, None)?)
}

/// The mean of −α·(1 − p)^γ·log p at the parameters of `loss`. The rest is as for [`log_loss`].
pub fn focal_loss<T: Float>(
    y_true: &[T],
    y_pred: &[T],
    weights: Option<&[T]>,
    loss: &Focal,
) -> Result<f64> {
    let score = OfProbabilities::new(loss, T::IS_SINGLE);
    with_pairs(&score, y_true, y_pred, weights, |pairs| pairs.mean::<f64>())
}

/// [`log_loss`] for k classes. Each row of `y_pred` sums to 1, within 10⁻⁴.
pub fn multiclass_log_loss<T: Float>(
    y_true: Classes<'_, T>,
    y_pred: ArrayView2<'_, T>,
    weights: Option<&[T]>,
) -> Result<f64> {
    multiclass_focal_loss(y_true, y_pred, weights, SoftmaxFocal::CROSS_ENTROPY)
}

/// [`focal_loss`] for k classes. Each row of `y_pred` sums to 1, within 10⁻⁴.
pub fn multiclass_focal_loss<T: Float>(
    y_true: Classes<'_, T>,
    y_pred: ArrayView2<'_, T>,
    weights: Option<&[T]>,
    loss: &SoftmaxFocal,
) -> Result<f64> {
    let score = OfProbabilities::new(loss, T::IS_SINGLE);
    with_rows(&score, y_true, y_pred, weights, |rows| rows.mean())
}

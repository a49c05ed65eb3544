//! The methods that every loss has, on slices.

use crate::Result;
use crate::best_constant::{FitConstant, Truths};
use crate::center::api::Center;
use crate::data::Grid;
use crate::error::require_shape;
use crate::kernel::{BlockLoss, Float, Outputs, Pairs};
use crate::loss::ResidualLoss;
use crate::loss::pointwise::{AbsolutePercentage, Exponential, Focal, Hinge, Logistic, SquaredLog};
use crate::pass::Runner;

/// A loss of one truth and one prediction per sample.
///
/// All slices of a call have one length. Weights are finite and at least 0, and a zero weight
/// gives 0 even for a NaN. Derivatives are in `y_pred`. Long slices run on the current Rayon pool.
///
/// ```
/// use genhuber::{Huber, Loss};
///
/// let (y_true, y_pred) = ([0.0, 0.0], [1.0, 5.0]);
/// let loss = Huber::new(2.0)?;
/// assert_eq!(loss.mean(&y_true, &y_pred, None)?, 4.25);
///
/// let mut gradient = [0.0; 2];
/// loss.gradient(&y_true, &y_pred, None, &mut gradient)?;
/// assert_eq!(gradient, [1.0, 2.0]);
/// # Ok::<(), genhuber::Error>(())
/// ```
///
/// The trait is sealed. To define a loss, implement [`ResidualLoss`].
pub trait Loss: BlockLoss + Sized {
    /// The constant prediction with the least loss.
    fn best_constant<T: Float>(&self, y_true: &[T], weights: Option<&[T]>) -> Result<T>;

    /// The weighted mean, Σwℓ/Σw.
    fn mean<T: Float>(&self, y_true: &[T], y_pred: &[T], weights: Option<&[T]>) -> Result<f64> {
        with_pairs(self, y_true, y_pred, weights, |pairs| pairs.mean::<T>())
    }

    /// Writes each sample's loss, times its weight.
    fn value<T: Float>(
        &self,
        y_true: &[T],
        y_pred: &[T],
        weights: Option<&[T]>,
        out: &mut [T],
    ) -> Result<()> {
        write(self, y_true, y_pred, weights, [Some(out), None, None])
    }

    /// Writes each sample's first derivative, times its weight.
    fn gradient<T: Float>(
        &self,
        y_true: &[T],
        y_pred: &[T],
        weights: Option<&[T]>,
        out: &mut [T],
    ) -> Result<()> {
        write(self, y_true, y_pred, weights, [None, Some(out), None])
    }

    /// Writes each sample's second derivative, times its weight.
    fn hessian<T: Float>(
        &self,
        y_true: &[T],
        y_pred: &[T],
        weights: Option<&[T]>,
        out: &mut [T],
    ) -> Result<()> {
        write(self, y_true, y_pred, weights, [None, None, Some(out)])
    }

    /// Writes both derivatives in one pass.
    fn gradient_hessian<T: Float>(
        &self,
        y_true: &[T],
        y_pred: &[T],
        weights: Option<&[T]>,
        gradient: &mut [T],
        hessian: &mut [T],
    ) -> Result<()> {
        write(self, y_true, y_pred, weights, [None, Some(gradient), Some(hessian)])
    }
}

impl<L: ResidualLoss> Loss for L {
    fn best_constant<T: Float>(&self, y_true: &[T], weights: Option<&[T]>) -> Result<T> {
        let center = Center::new(self).scale(1.0);
        weights.into_iter().fold(center, Center::weights).of(y_true)
    }
}

macro_rules! losses {
    ($($loss:ty),*) => {$(
        impl Loss for $loss {
            fn best_constant<T: Float>(&self, y_true: &[T], weights: Option<&[T]>) -> Result<T> {
                fit_slices(self, y_true, weights)
            }
        }
    )*};
}
losses!(SquaredLog, AbsolutePercentage, Logistic, Exponential, Hinge, Focal);

fn fit_slices<T: Float>(loss: &dyn FitConstant, y_true: &[T], weights: Option<&[T]>) -> Result<T> {
    require_shape("weights", &[weights.unwrap_or(y_true).len()], &[y_true.len()])?;
    let (values, weights) = (&Grid::of_slice(y_true), weights.map(Grid::of_slice));
    let weights = weights.as_ref().map(|weights| weights as _);
    loss.fit_constant(Truths { values, weights, runner: Runner::default() }).map(T::from_f64)
}

fn write<T: Float>(
    loss: &dyn BlockLoss,
    y_true: &[T],
    y_pred: &[T],
    weights: Option<&[T]>,
    outputs: Outputs<'_, T>,
) -> Result<()> {
    for output in outputs.iter().flatten() {
        require_shape("out", &[output.len()], &[y_true.len()])?;
    }
    with_pairs(loss, y_true, y_pred, weights, |pairs| pairs.write(outputs))
}

pub(crate) fn with_pairs<T: Float, R>(
    loss: &dyn BlockLoss,
    y_true: &[T],
    y_pred: &[T],
    weights: Option<&[T]>,
    work: impl FnOnce(Pairs<'_>) -> Result<R>,
) -> Result<R> {
    require_shape("y_pred", &[y_pred.len()], &[y_true.len()])?;
    require_shape("weights", &[weights.unwrap_or(y_true).len()], &[y_true.len()])?;
    let (y_true, y_pred, weights) =
        (&Grid::of_slice(y_true), &Grid::of_slice(y_pred), weights.map(Grid::of_slice));
    let weights = weights.as_ref().map(|weights| weights as _);
    work(Pairs { loss, y_true, y_pred, weights, runner: Runner::default() })
}

//! The methods that every loss over k classes has.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, aview_mut1};

use crate::Result;
use crate::best_constant::best_logits;
use crate::data::{Grid, Table};
use crate::error::require_shape;
use crate::kernel::{Float, RowLoss, RowOutputs, Rows, Targets};
use crate::loss::multiclass::{AnySoftmax, CrossEntropy, GeneralizedCrossEntropy, SoftmaxFocal};
use crate::pass::Runner;

/// The true classes of n samples.
#[derive(Clone, Copy, Debug)]
pub enum Classes<'a, T> {
    /// One index for each sample, below the number of classes.
    Indices(&'a [usize]),
    /// n × k probabilities. Each row sums to 1, within 10⁻⁴.
    Probabilities(ArrayView2<'a, T>),
}

/// A loss of one row of k logits per sample. It mirrors [`Loss`](crate::Loss).
///
/// Matrices are n × k, in any layout. There is one weight for each row, finite and at least 0, and
/// a zero weight gives 0 even for a NaN. Long inputs run on the current Rayon pool.
///
/// ```
/// use genhuber::{Classes, CrossEntropy, SoftmaxLoss};
/// use ndarray::{Array2, array};
///
/// let logits = array![[0.0, 0.0], [f64::NEG_INFINITY, 3.0]];
/// let mut gradient = Array2::zeros((2, 2));
/// CrossEntropy.gradient(Classes::Indices(&[0, 1]), logits.view(), None, gradient.view_mut())?;
/// assert_eq!(gradient, array![[-0.5, 0.5], [0.0, 0.0]]);
/// # Ok::<(), genhuber::Error>(())
/// ```
///
/// The trait is sealed: only this crate implements it.
pub trait SoftmaxLoss: ToAnySoftmax {
    /// Whether the loss is convex in the logits.
    fn is_convex(&self) -> bool {
        self.to_any().is_convex()
    }

    /// The constant row of logits with the least loss. A class of no weight gets −∞, and the other
    /// logits sum to 0. With indices and no class weights, the largest index is the last class.
    fn best_constant<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        weights: Option<&[T]>,
    ) -> Result<Vec<T>> {
        let logits = with_targets(y_true, weights, |targets, weights| {
            best_logits(&self.to_any(), targets, weights, Runner::default())
        })?;
        Ok(logits.into_iter().map(T::from_f64).collect())
    }

    /// The weighted mean, Σwℓ/Σw.
    fn mean<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        y_pred: ArrayView2<'_, T>,
        weights: Option<&[T]>,
    ) -> Result<f64> {
        with_rows(&self.to_any(), y_true, y_pred, weights, |rows| rows.mean())
    }

    /// Writes each row's loss, times its weight.
    fn value<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        y_pred: ArrayView2<'_, T>,
        weights: Option<&[T]>,
        out: &mut [T],
    ) -> Result<()> {
        require_shape("out", &[out.len()], &[y_pred.nrows()])?;
        let column = aview_mut1(out).insert_axis(Axis(1));
        write(&self.to_any(), y_true, y_pred, weights, [Some(column), None, None])
    }

    /// Writes the first derivative in each logit, times the row's weight.
    fn gradient<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        y_pred: ArrayView2<'_, T>,
        weights: Option<&[T]>,
        out: ArrayViewMut2<'_, T>,
    ) -> Result<()> {
        write(&self.to_any(), y_true, y_pred, weights, [None, Some(out), None])
    }

    /// Writes the diagonal of each row's Hessian, times the row's weight.
    fn hessian<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        y_pred: ArrayView2<'_, T>,
        weights: Option<&[T]>,
        out: ArrayViewMut2<'_, T>,
    ) -> Result<()> {
        write(&self.to_any(), y_true, y_pred, weights, [None, None, Some(out)])
    }

    /// Writes both derivatives in one pass.
    fn gradient_hessian<T: Float>(
        &self,
        y_true: Classes<'_, T>,
        y_pred: ArrayView2<'_, T>,
        weights: Option<&[T]>,
        gradient: ArrayViewMut2<'_, T>,
        hessian: ArrayViewMut2<'_, T>,
    ) -> Result<()> {
        let outputs = [None, Some(gradient.reborrow()), Some(hessian.reborrow())];
        write(&self.to_any(), y_true, y_pred, weights, outputs)
    }
}

/// Seals [`SoftmaxLoss`].
pub trait ToAnySoftmax {
    #[doc(hidden)]
    fn to_any(&self) -> AnySoftmax;
}

impl ToAnySoftmax for CrossEntropy {
    fn to_any(&self) -> AnySoftmax {
        SoftmaxFocal::CROSS_ENTROPY.to_any()
    }
}

impl ToAnySoftmax for SoftmaxFocal {
    fn to_any(&self) -> AnySoftmax {
        AnySoftmax::Focal(self.clone())
    }
}

impl ToAnySoftmax for GeneralizedCrossEntropy {
    fn to_any(&self) -> AnySoftmax {
        AnySoftmax::Generalized(*self)
    }
}

impl SoftmaxLoss for CrossEntropy {}
impl SoftmaxLoss for SoftmaxFocal {}
impl SoftmaxLoss for GeneralizedCrossEntropy {}

fn write<T: Float>(
    loss: &dyn RowLoss,
    y_true: Classes<'_, T>,
    y_pred: ArrayView2<'_, T>,
    weights: Option<&[T]>,
    outputs: RowOutputs<'_, T>,
) -> Result<()> {
    with_rows(loss, y_true, y_pred, weights, |rows| rows.write(outputs))
}

pub(crate) fn with_rows<T: Float, R>(
    loss: &dyn RowLoss,
    y_true: Classes<'_, T>,
    y_pred: ArrayView2<'_, T>,
    weights: Option<&[T]>,
    work: impl FnOnce(Rows<'_>) -> Result<R>,
) -> Result<R> {
    let y_pred = &Grid::new(y_pred.into_dyn(), &[1]);
    with_targets(y_true, weights, |y_true, weights| {
        work(Rows { loss, y_true, y_pred, weights, runner: Runner::default() })
    })
}

fn with_targets<T: Float, R>(
    y_true: Classes<'_, T>,
    weights: Option<&[T]>,
    work: impl FnOnce(Targets<'_>, Option<&dyn Table>) -> R,
) -> R {
    let weights = weights.map(Grid::of_slice);
    let weights = weights.as_ref().map(|weights| weights as _);
    match y_true {
        Classes::Indices(indices) => work(Targets::Indices(&Grid::of_slice(indices)), weights),
        Classes::Probabilities(rows) => {
            work(Targets::Probabilities(&Grid::new(rows.into_dyn(), &[1])), weights)
        }
    }
}

//! Applies a loss to rows of logits or probabilities.

use ndarray::{ArrayViewMut2, Axis};
use numpy::PyReadwriteArrayDyn;
use pyo3::prelude::*;

use super::array::{Input, Results};
use super::pairs::Operands;
use super::pool::{Load, run};
use crate::Result;
use crate::best_constant::best_logits;
use crate::data::Table;
use crate::kernel::{RowLoss, Rows, Targets};
use crate::loss::multiclass::AnySoftmax;

/// Hands `work` the targets of a vector of indices or a matrix of probabilities, and the weights.
fn with_targets<R>(
    y_true: &Input<'_>,
    weights: Option<&Input<'_>>,
    work: impl FnOnce(Targets<'_>, Option<&dyn Table>) -> R,
) -> R {
    let weights = weights.map(Input::flat);
    match y_true.shape() {
        [_, _] => work(Targets::Probabilities(&*y_true.table(&[1])), weights.as_deref()),
        _ => work(Targets::Indices(&*y_true.flat()), weights.as_deref()),
    }
}

/// Runs `work` on a matrix of predictions.
pub(super) fn with_rows<R: Send>(
    py: Python<'_>,
    loss: &dyn RowLoss,
    (y_true, y_pred, weights): Operands<'_>,
    work: impl FnOnce(Rows<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let load = Load::Samples(y_pred.shape().iter().product());
    let y_pred = &*y_pred.table(&[1]);
    with_targets(&y_true, weights.as_ref(), |y_true, weights| {
        run(py, load, |runner| work(Rows { loss, y_true, y_pred, weights, runner }))
    })
}

pub(super) fn write(
    py: Python<'_>,
    loss: &AnySoftmax,
    operands: Operands<'_>,
    out: Results<'_, 3>,
) -> PyResult<()> {
    match out {
        Results::Double(mut out) => {
            let out = matrices(&mut out);
            with_rows(py, loss, operands, |rows| rows.write(out))
        }
        Results::Single(mut out) => {
            let out = matrices(&mut out);
            with_rows(py, loss, operands, |rows| rows.write(out))
        }
    }
}

/// Views each result as a matrix, and so the values as one column.
pub(super) fn matrices<'a, T: numpy::Element, const N: usize>(
    arrays: &'a mut [Option<PyReadwriteArrayDyn<'_, T>>; N],
) -> [Option<ArrayViewMut2<'a, T>>; N] {
    arrays.each_mut().map(|array| {
        let view = array.as_mut()?.as_array_mut();
        let view = if view.ndim() == 1 { view.insert_axis(Axis(1)) } else { view };
        view.into_dimensionality().ok()
    })
}

pub(super) fn best_constant(
    py: Python<'_>,
    loss: &AnySoftmax,
    y_true: &Input<'_>,
    weights: Option<&Input<'_>>,
) -> PyResult<Vec<f64>> {
    // Even a few labels may imply many classes, so the call must stay open to Ctrl-C.
    with_targets(y_true, weights, |targets, weights| {
        run(py, Load::Samples(usize::MAX), |runner| best_logits(loss, targets, weights, runner))
    })
}

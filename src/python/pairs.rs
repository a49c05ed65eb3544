//! Applies a loss to pairs of a truth and a prediction.

use pyo3::prelude::*;

use super::array::Input;
use super::pool::{Load, run};
use crate::Result;
use crate::kernel::{BlockLoss, Pairs};

/// Truths, predictions and weights.
pub(super) type Operands<'py> = (Input<'py>, Input<'py>, Option<Input<'py>>);

/// Runs `work` on arrays of one shape.
pub(super) fn with_pairs<R: Send>(
    py: Python<'_>,
    loss: &dyn BlockLoss,
    load: impl FnOnce(usize) -> Load,
    (y_true, y_pred, weights): Operands<'_>,
    work: impl FnOnce(Pairs<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let (y_true, y_pred) = (&*y_true.flat(), &*y_pred.flat());
    let weights = weights.as_ref().map(Input::flat);
    let weights = weights.as_deref();
    run(py, load(y_pred.samples()), |runner| work(Pairs { loss, y_true, y_pred, weights, runner }))
}

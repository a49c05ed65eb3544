//! The metrics that are not a loss's mean.

use pyo3::prelude::*;

use super::pairs::{Operands, with_pairs};
use super::pool::Load;
use super::rows::with_rows;
use crate::loss::multiclass::SoftmaxFocal;
use crate::loss::pointwise::Focal;
use crate::loss::residual::Squared;
use crate::metrics::scores::OfProbabilities;

#[pyfunction]
fn root_mean_square(py: Python<'_>, operands: Operands<'_>) -> PyResult<f64> {
    with_pairs(py, &Squared, Load::Samples, operands, crate::metrics::scores::root_mean_square)
}

/// The mean focal loss of the positive class's probabilities.
#[pyfunction]
fn binary_score(
    py: Python<'_>,
    operands: Operands<'_>,
    gamma: f64,
    alpha: Option<f64>,
    single: bool,
) -> PyResult<f64> {
    let loss = Focal::new(gamma, alpha)?;
    let score = OfProbabilities::new(&loss, single);
    with_pairs(py, &score, Load::Samples, operands, |pairs| pairs.mean::<f64>())
}

/// The mean focal loss of rows of probabilities.
#[pyfunction]
fn multiclass_score(
    py: Python<'_>,
    operands: Operands<'_>,
    gamma: f64,
    alpha: Option<Vec<f64>>,
    single: bool,
) -> PyResult<f64> {
    let loss = SoftmaxFocal::new(gamma, alpha.as_deref())?;
    with_rows(py, &OfProbabilities::new(&loss, single), operands, |rows| rows.mean())
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(multiclass_score, module)?)?;
    module.add_function(wrap_pyfunction!(root_mean_square, module)?)?;
    module.add_function(wrap_pyfunction!(binary_score, module)?)
}

//! Builds the losses of ratios and labels, and computes the metrics that are not a loss's mean.

use pyo3::prelude::*;

use super::loss::{NativeLoss, Operands, with_pairs};
use super::pool::Load;
use crate::kernel::scores::{self, OfProbabilities};
use crate::loss::other::*;
use crate::{Error, Result, Squared};

macro_rules! native {
    ($loss:expr) => {{
        let loss = $loss;
        NativeLoss::other(Box::new(loss), loss.is_convex())
    }};
}

/// A loss without parameters, from its Python class name.
#[pyfunction]
fn plain_loss(name: &str) -> Result<NativeLoss> {
    Ok(match name {
        "AbsolutePercentage" => native!(AbsolutePercentage),
        "Exponential" => native!(Exponential),
        "Hinge" => native!(Hinge),
        "Logistic" => native!(Logistic),
        "SquaredLog" => native!(SquaredLog),
        _ => return Err(Error::invalid("loss", format!("{name} is not one of genhuber's own"))),
    })
}

#[pyfunction]
fn focal_loss(gamma: f64, alpha: Option<f64>) -> Result<NativeLoss> {
    Ok(native!(Focal::new(gamma, alpha)?))
}

#[pyfunction]
fn root_mean_square(py: Python<'_>, operands: Operands<'_>) -> PyResult<f64> {
    with_pairs(py, &Squared, Load::Samples, operands, scores::root_mean_square)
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

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plain_loss, module)?)?;
    module.add_function(wrap_pyfunction!(focal_loss, module)?)?;
    module.add_function(wrap_pyfunction!(root_mean_square, module)?)?;
    module.add_function(wrap_pyfunction!(binary_score, module)?)
}

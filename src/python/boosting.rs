//! The scale, the gradients and the metric of the boosting objectives.

use ndarray::Ix2;
use numpy::PyReadwriteArrayDyn;
use pyo3::prelude::*;

use super::array::Input;
use super::loss::NativeLoss;
use super::pairs::{Operands, with_pairs};
use super::pool::{Load, run};
use super::rows::with_rows;
use crate::Result;
use crate::boosting::{FlooredFocal, FlooredSoftmax, Reweighted};
use crate::data::Table;
use crate::kernel::BlockLoss;
use crate::loss::multiclass::SoftmaxFocal;
use crate::loss::pointwise::Focal;
use crate::pass::Runner;
use crate::scale::ResidualSizes;

/// The gradient and the curvature. Both boosters keep them as `f32`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Derivatives<'py> {
    gradient: PyReadwriteArrayDyn<'py, f32>,
    hessian: PyReadwriteArrayDyn<'py, f32>,
}

fn measure(
    py: Python<'_>,
    (y_true, y_pred, weights): Operands<'_>,
    skips_zeros: bool,
    work: fn(&ResidualSizes<'_>, Option<&dyn Table>, Runner<'_>) -> Result<f64>,
) -> PyResult<f64> {
    let sizes = ResidualSizes { y_true: &*y_true.flat(), y_pred: &*y_pred.flat(), skips_zeros };
    let weights = weights.as_ref().map(Input::flat);
    let weights = weights.as_deref();
    run(py, Load::Samples(sizes.samples()), |runner| work(&sizes, weights, runner))
}

/// median|y_pred − y_true| / Φ⁻¹(¾).
#[pyfunction]
fn residual_scale(py: Python<'_>, operands: Operands<'_>) -> PyResult<f64> {
    measure(py, operands, false, |sizes, weights, runner| sizes.scale(weights, runner))
}

/// The median of the |y_pred − y_true| other than 0, or NaN if there are none.
#[pyfunction]
fn nonzero_median(py: Python<'_>, operands: Operands<'_>) -> PyResult<f64> {
    measure(py, operands, true, |sizes, weights, runner| sizes.median(weights, runner))
}

/// The weighted mean of ρ(r/`scale`).
#[pyfunction]
fn scaled_mean(
    py: Python<'_>,
    loss: &NativeLoss,
    scale: f64,
    operands: Operands<'_>,
) -> PyResult<f64> {
    let scaled = Reweighted::new(loss.residual_loss()?, scale)?;
    with_pairs(py, &scaled, |samples| loss.load(samples), operands, |pairs| pairs.mean::<f64>())
}

fn write(
    py: Python<'_>,
    loss: &dyn BlockLoss,
    load: impl FnOnce(usize) -> Load,
    operands: Operands<'_>,
    mut out: Derivatives<'_>,
) -> PyResult<()> {
    let out = [None, Some(out.gradient.as_slice_mut()?), Some(out.hessian.as_slice_mut()?)];
    with_pairs(py, loss, load, operands, |pairs| pairs.write(out))
}

#[pyfunction]
fn boost_residual(
    py: Python<'_>,
    loss: &NativeLoss,
    scale: f64,
    operands: Operands<'_>,
    out: Derivatives<'_>,
) -> PyResult<()> {
    let scaled = Reweighted::new(loss.residual_loss()?, scale)?;
    write(py, &scaled, |samples| loss.load(samples), operands, out)
}

#[pyfunction]
fn boost_focal(
    py: Python<'_>,
    gamma: f64,
    alpha: Option<f64>,
    operands: Operands<'_>,
    out: Derivatives<'_>,
) -> PyResult<()> {
    write(py, &FlooredFocal(Focal::new(gamma, alpha)?), Load::Samples, operands, out)
}

#[pyfunction]
fn boost_softmax(
    py: Python<'_>,
    gamma: f64,
    alpha: Option<Vec<f64>>,
    operands: Operands<'_>,
    mut out: Derivatives<'_>,
) -> PyResult<()> {
    let loss = FlooredSoftmax(SoftmaxFocal::new(gamma, alpha.as_deref())?);
    let [gradient, curvature] = [&mut out.gradient, &mut out.hessian]
        .map(|array| array.as_array_mut().into_dimensionality::<Ix2>().ok());
    with_rows(py, &loss, operands, |rows| rows.write([None, gradient, curvature]))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(residual_scale, module)?)?;
    module.add_function(wrap_pyfunction!(nonzero_median, module)?)?;
    module.add_function(wrap_pyfunction!(scaled_mean, module)?)?;
    module.add_function(wrap_pyfunction!(boost_residual, module)?)?;
    module.add_function(wrap_pyfunction!(boost_focal, module)?)?;
    module.add_function(wrap_pyfunction!(boost_softmax, module)?)
}

//! The scale, the gradients and the metric of the boosting objectives.

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::array::Input;
use super::loss::NativeLoss;
use super::pairs::{Operands, with_pairs};
use super::pool::{Load, run};
use crate::Result;
use crate::boosting::{Reweighted, Round, Training, floored};
use crate::data::Table;
use crate::error::ensure_room;
use crate::pass::Runner;
use crate::scale::ResidualSizes;

/// The gradient and the curvature. Both boosters keep them as `f32`.
#[derive(FromPyObject)]
struct Derivatives<'py>(PyReadwriteArrayDyn<'py, f32>, PyReadwriteArrayDyn<'py, f32>);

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

/// The derivatives of a residual loss at one scale.
#[pyfunction]
fn boost_residual(
    py: Python<'_>,
    loss: &NativeLoss,
    scale: f64,
    operands: Operands<'_>,
    mut out: Derivatives<'_>,
) -> PyResult<()> {
    let scaled = Reweighted::new(loss.residual_loss()?, scale)?;
    let out = [None, Some(out.0.as_slice_mut()?), Some(out.1.as_slice_mut()?)];
    with_pairs(py, &scaled, |samples| loss.load(samples), operands, |pairs| pairs.write(out))
}

/// The rounds of one training at each row's own scale.
#[pyclass(module = "genhuber._genhuber")]
#[derive(Default)]
struct LocalTraining(Training);

#[pymethods]
impl LocalTraining {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Writes the derivatives of the next round.
    fn advance(
        &mut self,
        py: Python<'_>,
        loss: &NativeLoss,
        operands: Operands<'_>,
        mut out: Derivatives<'_>,
    ) -> PyResult<()> {
        let (y_true, y_pred, weights) = operands;
        let epsilon = if y_pred.is_single() { f32::EPSILON.into() } else { f64::EPSILON };
        let (y_true, y_pred, weights) = (y_true.flat(), y_pred.flat(), weights.as_ref());
        let (weights, residual_loss) = (weights.map(Input::flat), loss.residual_loss()?);
        let out = [out.0.as_slice_mut()?, out.1.as_slice_mut()?];
        let (y_true, y_pred, weights, rows) =
            (&*y_true, &*y_pred, weights.as_deref(), out[0].len());
        run(py, loss.load(rows), |runner| {
            ensure_room(3 * rows)?;
            let [first, second, third] = &mut [const { Vec::new() }; 3];
            let (y_true, y_pred) =
                (y_true.fetch(0, 0..rows, first), y_pred.fetch(0, 0..rows, second));
            let weights = weights.map(|weights| weights.fetch(0, 0..rows, third));
            self.0.advance(residual_loss, Round { y_true, y_pred, weights, epsilon, runner }, out)
        })
    }
}

/// `misses` has the slopes of the log loss, in the same order as the derivatives.
#[pyfunction]
fn floor_curvatures(misses: PyReadonlyArrayDyn<'_, f64>, mut out: Derivatives<'_>) -> PyResult<()> {
    let slopes = out.0.as_slice()?.iter().zip(misses.as_slice()?);
    for (curvature, (&slope, &miss)) in out.1.as_slice_mut()?.iter_mut().zip(slopes) {
        *curvature = floored(*curvature, slope, miss);
    }
    Ok(())
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(residual_scale, module)?)?;
    module.add_function(wrap_pyfunction!(nonzero_median, module)?)?;
    module.add_function(wrap_pyfunction!(scaled_mean, module)?)?;
    module.add_function(wrap_pyfunction!(boost_residual, module)?)?;
    module.add_class::<LocalTraining>()?;
    module.add_function(wrap_pyfunction!(floor_curvatures, module)?)
}

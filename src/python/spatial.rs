//! Centers of points in d dimensions.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::array::Input;
use super::loss::NativeLoss;
use super::pool::run;
use crate::center::spatial::Method;

/// About how many passes a call takes, for the choice of whether to use the pool.
const PASSES: usize = 8;

/// The center of the rows of `x`, or `None` if none is left. Whitening takes no `scale`.
#[pyfunction]
fn fit_points<'py>(
    loss: Bound<'py, NativeLoss>,
    x: Input<'py>,
    weights: Option<Input<'py>>,
    scale: Option<f64>,
    whiten: bool,
) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
    let method = if whiten { Method::Whitened } else { Method::Spatial { scale } };
    let (points, weights) = (&*x.table(&[1]), weights.as_ref().map(Input::flat));
    let (weights, residual_loss) = (weights.as_deref(), loss.get().residual_loss()?);
    let load = loss.get().load((points.lanes() * points.samples()).saturating_mul(PASSES));
    let center = run(loss.py(), load, |runner| method.fit(points, weights, residual_loss, runner))?;
    Ok(center.map(|center| center.into_pyarray(loss.py())))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_points, module)?)
}

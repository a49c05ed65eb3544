//! Centers of points in d dimensions.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::array::Input;
use super::center::Options;
use crate::center::solver::Goal;
use crate::center::spatial::Method;

/// About how many passes a call takes, for the choice of whether to use the pool.
const PASSES: usize = 8;

/// The center of the rows of `x`, or `None` if none is left. Whitening takes no `scale`.
#[pyfunction]
fn fit_points<'py>(
    options: Options<'py>,
    x: Input<'py>,
    weights: Option<Input<'py>>,
    scale: Option<f64>,
    whiten: bool,
) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
    let method = if whiten { Method::Whitened } else { Method::Spatial { scale } };
    let (points, weights) = (&*x.table(&[1]), weights.as_ref().map(Input::flat));
    let weights = weights.as_deref();
    let samples = (points.lanes() * points.samples()).saturating_mul(PASSES);
    let center = options.run(Goal::Center, samples, |plan| method.fit(plan, points, weights))?;
    Ok(center.map(|center| center.into_pyarray(options.0.py())))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_points, module)?)
}

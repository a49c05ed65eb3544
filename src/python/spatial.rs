//! The centers and the covariance of points in d dimensions.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use super::array::Input;
use super::pool::{Load, run};
use super::request::Options;
use crate::center::spatial::Method;
use crate::{Covariance, Scatter};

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
    let center = options.run(samples, |plan| method.fit(plan, points, weights))?;
    Ok(center.map(|center| center.into_pyarray(options.loss.py())))
}

/// The fields of a [`Scatter`].
#[derive(IntoPyObject)]
struct Fields<'py>(
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray2<f64>>,
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray1<bool>>,
    Bound<'py, PyArray1<bool>>,
);

/// Errors call the columns of `x` by their `names`.
#[pyfunction]
fn fit_scatter<'py>(
    options: Options<'py>,
    x: Input<'py>,
    names: Vec<String>,
    support: f64,
    level: f64,
) -> PyResult<Fields<'py>> {
    let (py, columns) = (options.loss.py(), &*x.table(&[0]));
    let options =
        Covariance::default().support(support).level(level).nan_policy(options.settings.nan_policy);
    let load = Load::Samples((columns.lanes() * columns.samples()).saturating_mul(8 * PASSES));
    let Scatter { center, covariance, distances, outliers, support } =
        run(py, load, |runner| options.fit(columns, &names, runner))?;
    let [outliers, support] = [outliers, support].map(|flags| flags.into_pyarray(py));
    Ok(Fields(
        center.into_pyarray(py),
        covariance.into_pyarray(py),
        distances.into_pyarray(py),
        outliers,
        support,
    ))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_scatter, module)?)?;
    module.add_function(wrap_pyfunction!(fit_points, module)?)
}

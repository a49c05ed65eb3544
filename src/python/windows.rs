//! Centers of moving windows, and the Hampel filter.

use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::array::Input;
use super::center::{Data, Options, Wanted, with_fits};
use super::pool::{Load, run};
use crate::center::layout::{AnyWindow, Hampel, TimeWindow, Window};

/// What a window spans: so many rows, so many ticks, or so much of a real time.
#[derive(FromPyObject)]
enum WindowSpan<'py> {
    Rows(usize),
    Ticks(PyReadonlyArray1<'py, i64>, u64),
    Real(PyReadonlyArray1<'py, f64>, f64),
}

/// The span, the least count, and whether a window is centered.
#[derive(FromPyObject)]
struct WindowSpec<'py>(WindowSpan<'py>, usize, bool);

impl WindowSpec<'_> {
    fn window(&self) -> PyResult<AnyWindow<'_>> {
        let &Self(ref span, min_count, centered) = self;
        let of_time = match span {
            WindowSpan::Rows(len) => {
                return Ok(Window::new(*len).min_count(min_count).centered(centered).into());
            }
            WindowSpan::Ticks(times, span) => TimeWindow::of_ticks(times.as_slice()?, *span),
            WindowSpan::Real(times, span) => TimeWindow::new(times.as_slice()?, *span),
        };
        Ok(of_time.min_count(min_count).centered(centered).into())
    }
}

#[pyfunction]
#[pyo3(signature = (options, data, spec, **arrays))]
fn fit_windows(
    options: Options<'_>,
    data: Data<'_>,
    spec: WindowSpec<'_>,
    arrays: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let window = spec.window()?;
    // A span of time may hold all of the samples.
    let passes = if let WindowSpan::Rows(len) = spec.0 { len } else { data.size() };
    with_fits!(Wanted::new(arrays, "counts")?, goal, out => {
        data.run(&options, goal, passes, |plan, lanes| window.fit_into(plan, lanes, out))
    })
}

/// Fills a row of `bounds` with the start and the end of each window.
#[pyfunction]
fn window_bounds(spec: WindowSpec<'_>, mut bounds: PyReadwriteArrayDyn<'_, usize>) -> PyResult<()> {
    Ok(spec.window()?.write_bounds(bounds.as_slice_mut()?.as_chunks_mut().0)?)
}

/// Turns the `centers` of the windows of `x` into its filtered values. All four have one shape.
#[pyfunction]
fn replace_outliers(
    py: Python<'_>,
    x: Input<'_>,
    mut centers: PyReadwriteArrayDyn<'_, f64>,
    scales: PyReadonlyArrayDyn<'_, f64>,
    mut outliers: PyReadwriteArrayDyn<'_, bool>,
    threshold: f64,
    min_scale: f64,
) -> PyResult<()> {
    let (hampel, x) = (Hampel::new(threshold, min_scale)?, &*x.flat());
    let (fits, outliers) =
        ((centers.as_slice_mut()?, scales.as_slice()?), outliers.as_slice_mut()?);
    run(py, Load::Samples(x.samples()), |runner| hampel.apply(x, fits, outliers, runner))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_windows, module)?)?;
    module.add_function(wrap_pyfunction!(window_bounds, module)?)?;
    module.add_function(wrap_pyfunction!(replace_outliers, module)?)
}

//! Centers of moving windows, and the Hampel filter.

use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::array::Input;
use super::pool::{Load, run};
use super::request::{Data, Options, Shortfalls, Wanted};
use crate::center::layout::{Boxes, Hampel, TimeWindow, Window, Windows};

/// What a window spans: so many rows, so many ticks, or so much of a real time.
#[derive(FromPyObject)]
enum WindowSpan<'py> {
    Rows(usize),
    Ticks(PyReadonlyArray1<'py, i64>, u64),
    Real(PyReadonlyArray1<'py, f64>, f64),
}

/// The span, the least count, whether a window is centered, the edges of the groups, and the
/// position that each one had before the groups were put in order.
#[derive(FromPyObject)]
struct WindowSpec<'py>(
    WindowSpan<'py>,
    usize,
    bool,
    PyReadonlyArray1<'py, usize>,
    Option<PyReadonlyArray1<'py, usize>>,
);

impl WindowSpec<'_> {
    fn windows(&self) -> PyResult<Windows<'_>> {
        let &Self(ref span, min_count, centered, ref edges, ref order) = self;
        let window = match span {
            WindowSpan::Rows(len) => {
                Window::new(*len).min_count(min_count).centered(centered).into()
            }
            WindowSpan::Ticks(times, span) => TimeWindow::of_ticks(times.as_slice()?, *span)
                .min_count(min_count)
                .centered(centered)
                .into(),
            WindowSpan::Real(times, span) => TimeWindow::new(times.as_slice()?, *span)
                .min_count(min_count)
                .centered(centered)
                .into(),
        };
        Ok(Windows::new(
            window,
            edges.as_slice()?,
            order.as_ref().map(|order| order.as_slice()).transpose()?,
        )?)
    }
}

#[pyfunction]
fn fit_windows(
    options: Options<'_>,
    data: Data<'_>,
    spec: WindowSpec<'_>,
    mut out: Wanted<'_>,
) -> PyResult<Shortfalls> {
    let ((mut options, out), windows, tables) =
        (out.for_call(options)?, spec.windows()?, data.tables());
    options.settings.min_count = windows.min_count;
    // A span of time may hold all of the samples.
    let passes = if let WindowSpan::Rows(len) = spec.0 { len } else { tables.size() };
    tables.run(&options, passes, |plan, lanes| windows.fit_into(plan, lanes, out))
}

/// `sides` has the length of each axis of a lane, and that of the box along it.
#[pyfunction]
fn fit_boxes(
    options: Options<'_>,
    data: Data<'_>,
    sides: Vec<(usize, usize)>,
    min_count: usize,
    centered: bool,
    mut out: Wanted<'_>,
) -> PyResult<Shortfalls> {
    let (mut options, out) = out.for_call(options)?;
    options.settings.min_count = min_count;
    let boxes = Boxes(
        sides.iter().map(|&(len, side)| (len, Window::new(side).centered(centered))).collect(),
    );
    let passes = sides.iter().map(|side| side.1).fold(1, usize::saturating_mul);
    data.tables_in_order().run(&options, passes, |plan, lanes| boxes.fit_into(plan, lanes, out))
}

/// Fills a row of `bounds` with the start and the end of each window.
#[pyfunction]
fn window_bounds(spec: WindowSpec<'_>, mut bounds: PyReadwriteArrayDyn<'_, usize>) -> PyResult<()> {
    let mut rows = bounds.as_slice_mut()?.as_chunks_mut().0.iter_mut();
    spec.windows()?.for_each(0..rows.len(), |window| {
        rows.next().into_iter().for_each(|row| *row = [window.start, window.end])
    });
    Ok(())
}

/// Turns the `centers` of the windows of `x` into its filtered values. All four have one shape.
/// Each run of `edges[-1]` samples is cut into series at the `edges`, whose `steps` may be known
/// for each sample. The `limits` are the threshold and the least scale.
#[pyfunction]
fn replace_outliers(
    x: Input<'_>,
    mut centers: PyReadwriteArrayDyn<'_, f64>,
    scales: PyReadonlyArrayDyn<'_, f64>,
    mut outliers: PyReadwriteArrayDyn<'_, bool>,
    edges: PyReadonlyArray1<'_, usize>,
    steps: Option<PyReadonlyArray1<'_, f64>>,
    limits: (f64, f64),
) -> PyResult<()> {
    let (py, hampel, x) = (outliers.py(), Hampel::new(limits.0, limits.1)?, &*x.flat());
    let (fits, outliers) =
        ((centers.as_slice_mut()?, scales.as_slice()?), outliers.as_slice_mut()?);
    let (edges, steps) =
        (edges.as_slice()?, steps.as_ref().map(|steps| steps.as_slice()).transpose()?);
    let lanes = (0..x.samples()).step_by(edges[edges.len() - 1].max(1));
    let series =
        lanes.flat_map(|first| edges.windows(2).map(move |ends| first + ends[0]..first + ends[1]));
    let series = series
        .map(|range| (range.clone(), steps.and_then(|steps| steps.get(range.start).copied())));
    run(py, Load::Samples(x.samples()), |runner| hampel.apply((x, series), fits, outliers, runner))
}

/// The step of the sensor that gave the samples `x`, or 0.
#[pyfunction]
fn series_step(py: Python<'_>, x: Input<'_>) -> PyResult<f64> {
    let x = &*x.flat();
    run(py, Load::Samples(x.samples()), |runner| Hampel::step_of(x, 0..x.samples(), runner))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_windows, module)?)?;
    module.add_function(wrap_pyfunction!(fit_boxes, module)?)?;
    module.add_function(wrap_pyfunction!(window_bounds, module)?)?;
    module.add_function(wrap_pyfunction!(series_step, module)?)?;
    module.add_function(wrap_pyfunction!(replace_outliers, module)?)
}

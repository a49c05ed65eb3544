//! Centers of lanes and groups, and the paper's algorithms.

use numpy::{
    PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadwriteArrayDyn,
    PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::array::{Input, Output, Results};
use super::loss::NativeLoss;
use super::pool::{Load, run};
use super::request::{Data, Options, Shortfalls, Wanted, shortfalls};
use crate::Result;
use crate::center::api::paper;
use crate::center::lane::{Known, fit_raw};
use crate::center::layout::{self, Groups, Partials};
use crate::center::solver::Goal;
use crate::data::{Samples, Table};
use crate::kernel::DynResidualLoss;
use crate::pass::Runner;
use crate::select::{MAX_DEPTH, Workspace};
use crate::simd::Real;

/// Each row's label, the label of the first group, and how many groups there are.
#[derive(FromPyObject)]
pub(super) struct Labels<'py>(PyReadonlyArray1<'py, i64>, i64, usize);

impl Labels<'_> {
    pub(super) fn groups(&self) -> PyResult<Groups<'_>> {
        Ok(Groups { labels: self.0.as_slice()?, first: self.1, count: self.2 })
    }
}

#[pyfunction]
fn fit_lanes(options: Options<'_>, data: Data<'_>, mut out: Wanted<'_>) -> PyResult<Shortfalls> {
    let (options, out) = out.for_call(options)?;
    data.run(&options, 1, |plan, lanes| lanes.fit_into(plan, out))
}

/// The center of all of `x`, if that is a short and contiguous array of floats. Tables and arrays
/// of results would cost such a call more than its arithmetic. `None` leaves it to [`fit_lanes`].
#[pyfunction]
fn center_if_short<'py>(
    options: Options<'py>,
    x: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    fn fit<'py, T: Real + numpy::Element>(
        mut options: Options<'py>,
        x: &Bound<'py, PyArrayDyn<T>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let view = x.try_readonly()?;
        let Ok(samples @ [_, ..]) = view.as_slice() else { return Ok(None) };
        if samples.len() > MAX_DEPTH {
            return Ok(None);
        }
        options.settings.is_single = T::IS_SINGLE;
        let wide: Vec<f64> = samples.iter().map(|&x| x.into()).collect();
        let fit = options.run(wide.len(), |plan| {
            fit_raw(plan, &mut Workspace::default(), Samples::unweighted(&wide), Known::default())
        })?;
        (!fit.center.is_nan()).then(|| x.dtype().typeobj().call1((fit.center,))).transpose()
    }
    match (x.is_exact_instance_of::<PyUntypedArray>(), x.cast::<PyArrayDyn<f64>>()) {
        (true, Ok(x)) => fit(options, x),
        (true, _) => x.cast::<PyArrayDyn<f32>>().map_or(Ok(None), |x| fit(options, x)),
        _ => Ok(None),
    }
}

/// Also fills `sizes` with each group's count of rows.
#[pyfunction]
fn fit_groups(
    options: Options<'_>,
    data: Data<'_>,
    labels: Labels<'_>,
    mut sizes: PyReadwriteArrayDyn<'_, usize>,
    mut out: Wanted<'_>,
) -> PyResult<Shortfalls> {
    let ((options, out), groups, sizes) =
        (out.for_call(options)?, labels.groups()?, sizes.as_slice_mut()?);
    data.run(&options, 2, |plan, lanes| groups.fit_into(plan, lanes, out, sizes))
}

/// Each group has the next of `sizes` rows, which add up to them all.
#[pyfunction]
fn fit_runs(
    options: Options<'_>,
    data: Data<'_>,
    sizes: PyReadonlyArray1<'_, u32>,
    mut out: Wanted<'_>,
) -> PyResult<Shortfalls> {
    let ((options, out), sizes) = (out.for_call(options)?, sizes.as_slice()?);
    data.run(&options, 1, |plan, column| layout::fit_runs(plan, column, sizes, out))
}

/// The centers are the differences. `x` and `y` have as many lanes.
#[pyfunction]
fn fit_differences(
    options: Options<'_>,
    x: Data<'_>,
    y: Data<'_>,
    mut out: Wanted<'_>,
) -> PyResult<Shortfalls> {
    let ((mut options, out), (x, y)) = (out.for_call(options)?, (x.tables(), y.tables()));
    // Each center keeps its digits until the other is taken from it.
    (options.settings.is_single, options.settings.is_arm) = (false, true);
    options.run(x.size().saturating_add(y.size()), |plan| {
        let found = layout::fit_differences(plan, [x.lanes(), y.lanes()], out);
        found.map_err(|error| y.locate_bad_weight(x.locate_bad_weight(error, plan), plan))?;
        Ok(shortfalls(plan))
    })
}

/// Fills `order` with the rows in the order of their groups, and returns where each group starts.
/// Rows without one come last, and the final entry is where they end.
#[pyfunction]
fn sort_by_group<'py>(
    py: Python<'py>,
    labels: Labels<'_>,
    mut order: PyReadwriteArrayDyn<'_, usize>,
) -> PyResult<Bound<'py, numpy::PyArray1<u32>>> {
    let (groups, order) = (labels.groups()?, order.as_slice_mut()?);
    let starts = run(py, Load::Samples(order.len()), |runner| groups.sort_rows(order, runner))?;
    Ok(numpy::PyArray1::from_vec(py, starts))
}

/// Fills each center and its derivatives, as `Partials` lays them out. Also returns the order of
/// the axes within a lane.
#[pyfunction]
#[pyo3(signature = (options, data, *, center, by_sample, by_scale, by_weight=None))]
fn differentiate_lanes<'py>(
    options: Options<'py>,
    data: Data<'py>,
    center: Bound<'py, PyUntypedArray>,
    by_sample: Bound<'py, PyUntypedArray>,
    by_scale: Bound<'py, PyUntypedArray>,
    by_weight: Output<'py>,
) -> PyResult<(Shortfalls, Vec<usize>)> {
    fn fill<T: Real + numpy::Element>(
        options: &Options<'_>,
        data: &Data<'_>,
        mut results: [Option<PyReadwriteArrayDyn<'_, T>>; 4],
    ) -> PyResult<Shortfalls> {
        let [Some(center), Some(by_sample), Some(by_scale), by_weight] = results
            .each_mut()
            .map(|result| result.as_mut()?.as_array_mut().into_dimensionality().ok())
        else {
            return Err(PyValueError::new_err("each result must have a row for each lane"));
        };
        let out = Partials { center, by_sample, by_weight, by_scale };
        data.run(options, 2, |plan, lanes| out.fill(plan, lanes))
    }
    let options = options.for_goal(Goal::Center);
    let shortfalls = match Results::new([Some(center), Some(by_sample), Some(by_scale), by_weight])?
    {
        Results::Double(results) => fill(&options, &data, results),
        Results::Single(results) => fill(&options, &data, results),
    }?;
    Ok((shortfalls, data.reading_order()))
}

fn run_algorithm<R: Send>(
    loss: &Bound<'_, NativeLoss>,
    x: &Input<'_>,
    algorithm: impl FnOnce(&dyn Table, &dyn DynResidualLoss, Runner<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let (x, residual_loss) = (&*x.flat(), loss.get().residual_loss()?);
    run(loss.py(), loss.get().load(x.samples()), |runner| algorithm(x, residual_loss, runner))
}

#[pyfunction]
fn centralizing_pair(loss: Bound<'_, NativeLoss>, x: Input<'_>) -> PyResult<(f64, f64)> {
    run_algorithm(&loss, &x, paper::centralizing_pair)
}

#[pyfunction]
fn bisect_center(
    loss: Bound<'_, NativeLoss>,
    x: Input<'_>,
    eps: f64,
    bracket: Option<(f64, f64)>,
) -> PyResult<f64> {
    run_algorithm(&loss, &x, |x, loss, runner| paper::bisect_center(x, loss, eps, bracket, runner))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(center_if_short, module)?)?;
    module.add_function(wrap_pyfunction!(fit_groups, module)?)?;
    module.add_function(wrap_pyfunction!(fit_runs, module)?)?;
    module.add_function(wrap_pyfunction!(fit_differences, module)?)?;
    module.add_function(wrap_pyfunction!(sort_by_group, module)?)?;
    module.add_function(wrap_pyfunction!(differentiate_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(centralizing_pair, module)?)?;
    module.add_function(wrap_pyfunction!(bisect_center, module)?)
}

//! Centers of lanes and groups, and the paper's algorithms.

use super::array::{Input, Output, Results};
use crate::center::api::paper;
use numpy::{PyReadonlyArray1, PyReadwriteArrayDyn, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::loss::NativeLoss;
use super::pool::run;
use crate::center::layout::{self, Groups, Lanes, Partials, reading_order};
use crate::center::solver::{Goal, Plan, Search, WeightKind};
use crate::data::Table;
use crate::kernel::DynResidualLoss;
use crate::pass::{NanPolicy, Runner, locate_bad_weight};
use crate::simd::Real;
use crate::{Error, Result};

/// How many passes a global search may take, for the choice of whether to use the pool.
const SEARCH_COST: usize = 256;

/// The loss, the NaN policy and the search.
#[derive(FromPyObject)]
pub(super) struct Options<'py>(pub(super) Bound<'py, NativeLoss>, String, String);

impl Options<'_> {
    /// Runs `work` on a plan, for about this many `samples`.
    pub(super) fn run<R: Send>(
        &self,
        goal: Goal,
        samples: usize,
        work: impl FnOnce(&Plan<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let Self(loss, nan_policy, search) = self;
        let nan_policy = match nan_policy.as_str() {
            "propagate" => NanPolicy::Propagate,
            "omit" => NanPolicy::Omit,
            "raise" => NanPolicy::Raise,
            other => Err(Error::invalid(
                "nan_policy",
                format!("must be 'propagate', 'omit' or 'raise', not '{other}'"),
            ))?,
        };
        let search = match search.as_str() {
            "global" => Search::Global,
            "local" => Search::Local,
            other => Err(Error::invalid(
                "search",
                format!("must be 'global' or 'local', not '{other}'"),
            ))?,
        };
        let residual_loss = loss.get().residual_loss()?;
        let load = loss.get().load(samples.saturating_mul(if residual_loss.is_convex() {
            1
        } else {
            SEARCH_COST
        }));
        run(loss.py(), load, |runner| {
            work(
                &Plan::new(residual_loss, goal, nan_policy, search, runner)?
                    .for_samples(samples)?,
            )
        })
    }
}

/// The samples, the axes that a lane runs through, the weights as they were given and as they
/// broadcast to the samples, and a scale for each result.
#[derive(FromPyObject)]
pub(super) struct Data<'py>(
    Input<'py>,
    Vec<usize>,
    Option<(Input<'py>, Input<'py>)>,
    Option<Input<'py>>,
);

impl Data<'_> {
    pub(super) fn size(&self) -> usize {
        self.0.shape().iter().map(|&len| len.max(1)).product()
    }

    pub(super) fn reading_order(&self) -> Vec<usize> {
        reading_order(self.0.shape(), self.0.strides(), &self.1)
    }

    /// Runs `work` on these lanes. It costs about `passes` passes over them.
    pub(super) fn run<R: Send>(
        &self,
        options: &Options<'_>,
        goal: Goal,
        passes: usize,
        work: impl FnOnce(&Plan<'_>, Lanes<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let Self(x, _, weights, scales) = self;
        let order = self.reading_order();
        let (values, scales) = (x.table(&order), scales.as_ref().map(Input::flat));
        let (given, weights) =
            weights.as_ref().map(|(given, weights)| (given.flat(), weights.table(&order))).unzip();
        let (given, lanes) = (
            given.as_deref(),
            Lanes { values: &*values, weights: weights.as_deref(), scales: scales.as_deref() },
        );
        options.run(goal, self.size().saturating_mul(passes), |plan| {
            work(plan, lanes).map_err(|error| locate_bad_weight(error, given, plan.runner))
        })
    }
}

/// The least work that gives the results that it `wants`, by name.
pub(super) fn goal(wants: impl Fn(&str) -> bool, weight_kind: &str) -> Result<Goal> {
    Ok(match weight_kind {
        "counts" if wants("stderr") => Goal::Estimate(WeightKind::Counts),
        "sampling" if wants("stderr") => Goal::Estimate(WeightKind::Sampling),
        other if wants("stderr") => {
            let reason = format!("must be 'counts' or 'sampling', not '{other}'");
            return Err(Error::invalid("weight_kind", reason));
        }
        _ if !wants("scale") => Goal::Center,
        _ if wants("center") => Goal::CenterAndScale,
        _ => Goal::Scale,
    })
}

/// The arrays to fill, which are the keyword arguments `center`, `scale`, `stderr` and `count`.
pub(super) struct Wanted<'py> {
    pub(super) goal: Goal,
    pub(super) floats: [Output<'py>; 3],
    pub(super) count: Option<PyReadwriteArrayDyn<'py, usize>>,
}

impl<'py> Wanted<'py> {
    pub(super) fn new(arrays: Option<&Bound<'py, PyDict>>, weight_kind: &str) -> PyResult<Self> {
        const FLOATS: [&str; 3] = ["center", "scale", "stderr"];
        let (mut floats, mut count) = ([const { None }; 3], None);
        for (name, array) in arrays.into_iter().flatten() {
            let name: &str = name.extract()?;
            match FLOATS.iter().position(|&float| float == name) {
                Some(at) => floats[at] = Some(array.cast_into()?),
                None => count = Some(array.extract()?),
            }
        }
        let wants =
            |name: &str| FLOATS.iter().zip(&floats).any(|(&it, out)| it == name && out.is_some());
        Ok(Self { goal: goal(wants, weight_kind)?, floats, count })
    }
}

/// Runs `$body` with `$out` bound to the results, at whichever float type they have.
macro_rules! with_fits {
    ($wanted:expr, $goal:ident, $out:ident => $body:expr) => {{
        let Wanted { goal: $goal, floats, mut count } = $wanted;
        let count = count.as_mut().map(|count| count.as_slice_mut()).transpose()?;
        $crate::python::array::with_results!(floats, [center, scale, stderr] => {
            let $out = $crate::center::layout::Fits { center, scale, stderr, count };
            $body
        })
    }};
}
pub(super) use with_fits;

/// Fills the results that it is given arrays for. Returns how many lanes had nothing left.
#[pyfunction]
#[pyo3(signature = (options, data, weight_kind="counts", **arrays))]
fn fit_lanes(
    options: Options<'_>,
    data: Data<'_>,
    weight_kind: &str,
    arrays: Option<&Bound<'_, PyDict>>,
) -> PyResult<usize> {
    with_fits!(Wanted::new(arrays, weight_kind)?, goal, out => {
        data.run(&options, goal, 1, |plan, lanes| lanes.fit_into(plan, out))
    })
}

/// Row i is in group `labels[i] − first`, if `sizes` has room for that.
#[pyfunction]
#[pyo3(signature = (options, data, labels, first, sizes, weight_kind, **arrays))]
fn fit_groups(
    options: Options<'_>,
    data: Data<'_>,
    labels: PyReadonlyArray1<'_, i64>,
    first: i64,
    mut sizes: PyReadwriteArrayDyn<'_, usize>,
    weight_kind: &str,
    arrays: Option<&Bound<'_, PyDict>>,
) -> PyResult<usize> {
    let sizes = sizes.as_slice_mut()?;
    let groups = Groups { labels: labels.as_slice()?, first, count: sizes.len() };
    with_fits!(Wanted::new(arrays, weight_kind)?, goal, out => {
        data.run(&options, goal, 2, |plan, lanes| groups.fit_into(plan, lanes, out, sizes))
    })
}

/// Each group has the next of `sizes` rows, which add up to them all.
#[pyfunction]
#[pyo3(signature = (options, data, sizes, **arrays))]
fn fit_runs(
    options: Options<'_>,
    data: Data<'_>,
    sizes: PyReadonlyArray1<'_, u32>,
    arrays: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let sizes = sizes.as_slice()?;
    with_fits!(Wanted::new(arrays, "counts")?, goal, out => {
        data.run(&options, goal, 1, |plan, column| layout::fit_runs(plan, column, sizes, out))
    })
}

/// Fills each center and its derivatives, as `Partials` lays them out. Returns how many lanes had
/// nothing left, and the order of the axes within a lane.
#[pyfunction]
#[pyo3(signature = (options, data, *, center, by_sample, by_scale, by_weight=None))]
fn differentiate_lanes<'py>(
    options: Options<'py>,
    data: Data<'py>,
    center: Bound<'py, PyUntypedArray>,
    by_sample: Bound<'py, PyUntypedArray>,
    by_scale: Bound<'py, PyUntypedArray>,
    by_weight: Output<'py>,
) -> PyResult<(usize, Vec<usize>)> {
    fn fill<T: Real + numpy::Element>(
        options: &Options<'_>,
        data: &Data<'_>,
        mut results: [Option<PyReadwriteArrayDyn<'_, T>>; 4],
    ) -> PyResult<usize> {
        let [Some(center), Some(by_sample), Some(by_scale), by_weight] = results
            .each_mut()
            .map(|result| result.as_mut()?.as_array_mut().into_dimensionality().ok())
        else {
            return Err(PyValueError::new_err("each result must have a row for each lane"));
        };
        let out = Partials { center, by_sample, by_weight, by_scale };
        data.run(options, Goal::Center, 2, |plan, lanes| out.fill(plan, lanes))
    }
    let empty = match Results::new([Some(center), Some(by_sample), Some(by_scale), by_weight])? {
        Results::Double(results) => fill(&options, &data, results),
        Results::Single(results) => fill(&options, &data, results),
    }?;
    Ok((empty, data.reading_order()))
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
    module.add_function(wrap_pyfunction!(fit_groups, module)?)?;
    module.add_function(wrap_pyfunction!(fit_runs, module)?)?;
    module.add_function(wrap_pyfunction!(differentiate_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(centralizing_pair, module)?)?;
    module.add_function(wrap_pyfunction!(bisect_center, module)?)
}

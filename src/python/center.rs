//! Centers of lanes, groups and windows, and the paper's algorithms.

use super::array::{Input, Output, Results, slices};
use crate::center::api::paper;
use numpy::{PyReadonlyArray1, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::loss::NativeLoss;
use super::pool::run;
use crate::center::layout::{Fits, Groups, Lanes, Window, reading_order};
use crate::center::solver::{Goal, Plan, Search};
use crate::data::Table;
use crate::kernel::DynResidualLoss;
use crate::pass::{NanPolicy, Runner, locate_bad_weight};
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

    /// Runs `work` on these lanes. It costs about `passes` passes over them.
    pub(super) fn run<R: Send>(
        &self,
        options: &Options<'_>,
        goal: Goal,
        passes: usize,
        work: impl FnOnce(&Plan<'_>, Lanes<'_>) -> Result<R> + Send,
    ) -> PyResult<R> {
        let Self(x, axes, weights, scales) = self;
        let order = reading_order(x.shape(), x.strides(), axes);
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

/// The least work that gives these results.
pub(super) fn goal(wants_center: bool, wants_scale: bool) -> Goal {
    match (wants_center, wants_scale) {
        (false, _) => Goal::Scale,
        (_, false) => Goal::Center,
        _ => Goal::Estimate,
    }
}

/// Runs `$body` with `$slices` bound to the results, at whichever float type they have.
macro_rules! with_results {
    ($results:expr, $slices:pat => $body:expr) => {
        match Results::new($results)? {
            Results::Double(mut arrays) => {
                let $slices = slices(&mut arrays)?;
                $body
            }
            Results::Single(mut arrays) => {
                let $slices = slices(&mut arrays)?;
                $body
            }
        }
    };
}

/// Fills the results that it is given arrays for. Returns how many lanes had nothing left.
#[pyfunction]
#[pyo3(signature = (options, data, *, center=None, scale=None, stderr=None, count=None))]
fn fit_lanes<'py>(
    options: Options<'py>,
    data: Data<'py>,
    center: Output<'py>,
    scale: Output<'py>,
    stderr: Output<'py>,
    mut count: Option<PyReadwriteArrayDyn<'py, usize>>,
) -> PyResult<usize> {
    let goal = goal(center.is_some(), scale.is_some());
    let count = count.as_mut().map(|count| count.as_slice_mut()).transpose()?;
    with_results!([center, scale, stderr], [center, scale, stderr] => {
        let out = Fits { center, scale, stderr, count };
        data.run(&options, goal, 1, |plan, lanes| lanes.fit_into(plan, out))
    })
}

/// Row i is in group `labels[i] − first`, if `sizes` has room for that.
#[pyfunction]
#[pyo3(signature = (options, data, labels, first, *, center, sizes))]
fn fit_groups(
    options: Options<'_>,
    data: Data<'_>,
    labels: PyReadonlyArray1<'_, i64>,
    first: i64,
    center: Output<'_>,
    mut sizes: PyReadwriteArrayDyn<'_, usize>,
) -> PyResult<usize> {
    let sizes = sizes.as_slice_mut()?;
    let groups = Groups { labels: labels.as_slice()?, first, count: sizes.len() };
    with_results!([center], [centers] => data.run(&options, Goal::Center, 2, |plan, lanes| {
        groups.fit_into(plan, lanes, centers.unwrap_or_default(), sizes)
    }))
}

#[pyfunction]
#[pyo3(signature = (options, data, len, min_count, centered, *, center))]
fn fit_windows(
    options: Options<'_>,
    data: Data<'_>,
    len: usize,
    min_count: usize,
    centered: bool,
    center: Output<'_>,
) -> PyResult<()> {
    let window = Window::new(len).min_count(min_count).centered(centered);
    with_results!([center], [centers] => data.run(&options, Goal::Center, len, |plan, lanes| {
        window.fit_into(plan, lanes, centers.unwrap_or_default())
    }))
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
    module.add_function(wrap_pyfunction!(fit_windows, module)?)?;
    module.add_function(wrap_pyfunction!(centralizing_pair, module)?)?;
    module.add_function(wrap_pyfunction!(bisect_center, module)?)
}

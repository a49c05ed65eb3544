//! What measures spread: z-scores, Qn, and the reach of a confidence interval.

use numpy::{PyReadonlyArray1, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::array::{Output, with_results};
use super::center::{Data, Options};
use crate::center::api::critical_values;
use crate::center::layout::{Groups, Scores};
use crate::center::solver::Goal;
use crate::scale::qn_into;

/// About how many passes a sort is worth.
const SORT_COST: usize = 16;

/// Fills `scores` lane by lane. Returns how many fits had nothing left, and the order of the axes
/// within a lane. With `groups`, row i is in group `labels[i] − first`, if there are so many.
#[pyfunction]
fn score_lanes(
    options: Options<'_>,
    data: Data<'_>,
    groups: Option<(PyReadonlyArray1<'_, i64>, i64, usize)>,
    min_scale: f64,
    scores: Output<'_>,
) -> PyResult<(usize, Vec<usize>)> {
    let groups = match &groups {
        &Some((ref labels, first, count)) => {
            Some(Groups { labels: labels.as_slice()?, first, count })
        }
        None => None,
    };
    let empty = with_results!([scores], [out] => {
        data.run(&options, Goal::CenterAndScale, 2, |plan, lanes| {
            Scores { lanes, groups, min_scale }.write(plan, out.unwrap_or_default())
        })
    })?;
    Ok((empty, data.reading_order()))
}

/// Returns how many lanes had nothing left. The weights only tell which samples are masked.
#[pyfunction]
fn qn_of_lanes(options: Options<'_>, data: Data<'_>, scale: Output<'_>) -> PyResult<usize> {
    with_results!([scale], [out] => data.run(&options, Goal::Scale, SORT_COST, |plan, lanes| {
        qn_into((lanes.values, lanes.weights), plan.nan_policy, plan.runner, out.unwrap_or_default())
    }))
}

/// Turns each count of samples into how many standard errors an interval reaches.
#[pyfunction]
fn to_critical_values(mut counts: PyReadwriteArrayDyn<'_, f64>, level: f64) -> PyResult<()> {
    let mut critical_value = critical_values(level)?;
    counts.as_slice_mut()?.iter_mut().for_each(|slot| *slot = critical_value(*slot as usize));
    Ok(())
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(score_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(qn_of_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(to_critical_values, module)?)
}

//! Z-scores, the reach of an interval, p-values, and the size of whole numbers.

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::array::{Input, Output, with_results};
use super::center::Labels;
use super::pool::{Load, run};
use super::request::{Data, Options, Shortfalls};
use crate::center::api::{critical_values, p_value};
use crate::center::layout::{Scores, TASK, reading_order};
use crate::data::BLOCK;
use crate::pass::pieces;
use crate::simd::two_to;

/// Fills `scores` lane by lane. Also returns the order of the axes within a lane.
#[pyfunction]
fn score_lanes(
    options: Options<'_>,
    data: Data<'_>,
    labels: Option<Labels<'_>>,
    min_scale: f64,
    scores: Output<'_>,
) -> PyResult<(Shortfalls, Vec<usize>)> {
    let (groups, options) = (
        labels.as_ref().map(Labels::groups).transpose()?,
        options.for_goal(Scores::goal(min_scale)),
    );
    let shortfalls = with_results!([scores], [out] => {
        data.run(&options, 2, |plan, lanes| {
            Scores { lanes, groups, min_scale }.write(plan, out.unwrap_or_default())
        })
    })?;
    Ok((shortfalls, data.reading_order()))
}

/// Turns each of the degrees of freedom into how many standard errors an interval reaches.
#[pyfunction]
fn to_critical_values(mut df: PyReadwriteArrayDyn<'_, f64>, level: f64) -> PyResult<()> {
    let mut critical_value = critical_values(level)?;
    df.as_slice_mut()?.iter_mut().for_each(|slot| *slot = critical_value(*slot));
    Ok(())
}

/// Turns each value of Student's `t` into its two-sided p-value.
#[pyfunction]
fn to_p_values(
    mut t: PyReadwriteArrayDyn<'_, f64>,
    df: PyReadonlyArrayDyn<'_, f64>,
) -> PyResult<()> {
    t.as_slice_mut()?
        .iter_mut()
        .zip(df.as_slice()?)
        .for_each(|(slot, &df)| *slot = p_value(*slot, 1.0, df));
    Ok(())
}

/// Whether `x` has a whole number that a float might have rounded.
#[pyfunction]
fn exceeds_floats(py: Python<'_>, x: Input<'_>) -> PyResult<bool> {
    let (x, mut found) = (
        &*x.table(&reading_order(x.shape(), x.strides(), &Vec::from_iter(0..x.shape().len()))),
        false,
    );
    let scan = |task| {
        let mut buffer = Vec::new();
        let is_large = |x: &f64| usize::from(x.abs() >= two_to(53));
        Ok(pieces(task, BLOCK)
            .any(|block| x.fetch(0, block, &mut buffer).iter().map(is_large).sum::<usize>() > 0))
    };
    run(py, Load::Samples(x.samples()), |runner| {
        runner.run(pieces(0..x.samples(), TASK), scan, |any| found |= any)
    })?;
    Ok(found)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(exceeds_floats, module)?)?;
    module.add_function(wrap_pyfunction!(score_lanes, module)?)?;
    module.add_function(wrap_pyfunction!(to_critical_values, module)?)?;
    module.add_function(wrap_pyfunction!(to_p_values, module)?)
}

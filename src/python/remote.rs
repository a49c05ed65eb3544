//! The two ends of a lane that spans many chunks: the solver's next request, and a chunk's reply.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::center::{Data, Options, goal};
use crate::center::layout::{Progress, advance, reply};
use crate::center::solver::{Fit, Goal};

/// The next request for the chunks, or else the results by name.
#[derive(IntoPyObject)]
enum Outcome {
    Request(Vec<u8>),
    Done { center: f64, scale: f64, stderr: f64, count: usize },
}

/// `rounds` holds the chunks' replies to each request so far.
#[pyfunction]
fn advance_lane(
    options: Options<'_>,
    wanted: Vec<String>,
    weight_kind: &str,
    len: usize,
    scale: Option<f64>,
    rounds: Vec<Vec<PyBackedBytes>>,
) -> PyResult<Outcome> {
    let rounds: Vec<_> =
        rounds.iter().map(|round| round.iter().map(|reply| &reply[..]).collect()).collect();
    let wants = |name: &str| wanted.iter().any(|each| each == name);
    Ok(
        match options
            .run(goal(wants, weight_kind)?, 0, |plan| advance(plan, len, scale, &rounds))?
        {
            Progress::Request(request) => Outcome::Request(request),
            Progress::Done(Fit { center, scale, stderr, count, .. }) => {
                Outcome::Done { center, scale, stderr, count }
            }
        },
    )
}

/// Takes a request for each lane of the chunk that is still being solved.
#[pyfunction]
fn reply_for_chunk(
    options: Options<'_>,
    data: Data<'_>,
    requests: Vec<(usize, PyBackedBytes)>,
) -> PyResult<Vec<Vec<u8>>> {
    data.run(&options, Goal::Center, 1, |plan, chunk| {
        requests
            .iter()
            .map(|(lane, request)| reply(plan.loss, chunk, *lane, request, plan.runner))
            .collect()
    })
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(advance_lane, module)?)?;
    module.add_function(wrap_pyfunction!(reply_for_chunk, module)?)
}

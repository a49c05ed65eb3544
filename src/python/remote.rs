//! The two ends of a lane that spans many chunks: the solver's next request, and a chunk's reply.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::center::{Data, Options, goal};
use crate::center::layout::{Progress, advance, reply};
use crate::center::solver::Goal;

/// The next request for the chunks, or else the center, scale, standard error and count.
#[derive(IntoPyObject)]
enum Outcome {
    Request(Vec<u8>),
    Done(f64, f64, f64, usize),
}

/// `rounds` holds the chunks' replies to each request so far.
#[pyfunction]
fn advance_lane(
    options: Options<'_>,
    wanted: [bool; 3],
    len: usize,
    scale: Option<f64>,
    rounds: Vec<Vec<PyBackedBytes>>,
) -> PyResult<Outcome> {
    let rounds: Vec<_> =
        rounds.iter().map(|round| round.iter().map(|reply| &reply[..]).collect()).collect();
    Ok(match options.run(goal(wanted), 0, |plan| advance(plan, len, scale, &rounds))? {
        Progress::Request(request) => Outcome::Request(request),
        Progress::Done(fit) => Outcome::Done(fit.center, fit.scale, fit.stderr, fit.count),
    })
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

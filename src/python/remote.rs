//! The two ends of a lane that spans many chunks: the solver's next request, and a chunk's reply.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::request::{Data, Options, Shortfalls, goal, shortfalls};
use crate::center::fits::Fit;
use crate::center::layout::remote::{Progress, advance, reply};

/// The next request for the chunks, or else the results by name.
#[derive(IntoPyObject)]
enum Outcome {
    Request(Vec<u8>),
    Done { center: f64, scale: f64, stderr: f64, df: f64, count: f64, shortfalls: Shortfalls },
}

/// `rounds` holds the chunks' replies to each request so far.
#[pyfunction]
fn advance_lane(
    options: Options<'_>,
    wanted: Vec<String>,
    len: usize,
    scale: Option<f64>,
    rounds: Vec<Vec<PyBackedBytes>>,
) -> PyResult<Outcome> {
    let rounds: Vec<_> =
        rounds.iter().map(|round| round.iter().map(|reply| &reply[..]).collect()).collect();
    let wants = |name| wanted.iter().any(|each| each == name);
    let goal = goal(["center", "scale", "stderr"].map(wants), wants("divisor"));
    // The length only tells whether a certificate is worth making.
    options.for_goal(goal).run(len.min(1 << 10), |plan| {
        Ok(match advance(plan, len, scale, &rounds)? {
            Progress::Request(request) => Outcome::Request(request),
            Progress::Done(Fit { center, scale, stderr, df, count, .. }) => {
                Outcome::Done { center, scale, stderr, df, count, shortfalls: shortfalls(plan) }
            }
        })
    })
}

/// Takes a request for each lane of the chunk that is still being solved.
#[pyfunction]
fn reply_for_chunk(
    options: Options<'_>,
    data: Data<'_>,
    requests: Vec<(usize, PyBackedBytes)>,
) -> PyResult<Vec<Vec<u8>>> {
    let chunk = data.tables();
    options.run(chunk.size(), |plan| {
        let reply = |(lane, request): &(usize, PyBackedBytes)| {
            reply(plan.loss, chunk.lanes(), *lane, request, plan.runner)
        };
        requests
            .iter()
            .map(reply)
            .collect::<Result<_, _>>()
            .map_err(|error| chunk.locate_bad_weight(error, plan))
    })
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(advance_lane, module)?)?;
    module.add_function(wrap_pyfunction!(reply_for_chunk, module)?)
}

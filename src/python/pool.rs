//! The package's own thread pool, and how a call runs on it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;
use crate::pass::Runner;

static THREADS: AtomicUsize = AtomicUsize::new(1);

/// The pool and the process that built it. Only a holder of the GIL locks this, so no `fork()`
/// can leave it locked.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Below this many samples, waking the pool costs more than it saves.
const POOL_THRESHOLD: usize = 1 << 16;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Where a call runs.
#[derive(Clone, Copy)]
pub(super) enum Load {
    /// About as much work as one pass over this many samples.
    Samples(usize),
    /// The work calls back into Python, so it stays on the calling thread.
    Callbacks,
}

fn pool(_gil: Python<'_>) -> PyResult<Arc<ThreadPool>> {
    let (process, threads) = (std::process::id(), get_num_threads());
    let mut slot = POOL.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    // A forked child inherits the pool without its threads. Using or dropping it could hang.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) = slot.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads)
    {
        return Ok(Arc::clone(pool));
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("genhuber-{index}"))
        .build()
        .map_err(|error| {
            PyRuntimeError::new_err(format!("cannot start {threads} threads: {error}"))
        })?;
    Ok(Arc::clone(&slot.insert((process, Arc::new(pool))).1))
}

/// Runs `work` without the GIL. A long call goes to the pool, while this thread watches for Ctrl-C.
pub(super) fn run<R: Send>(
    py: Python<'_>,
    load: Load,
    work: impl FnOnce(Runner<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let guarded = |runner: Runner<'_>| match catch_unwind(AssertUnwindSafe(|| work(runner))) {
        Ok(result) => Ok(result?),
        Err(_) => Err(PyRuntimeError::new_err("genhuber hit an internal error, which is a bug")),
    };
    if !matches!(load, Load::Samples(POOL_THRESHOLD..)) {
        return py.detach(|| guarded(Runner { serial: true, stop: None }));
    }
    let pool = pool(py)?;
    let stop = &AtomicBool::new(false);
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = sync_channel(1);
            scope.spawn(move |_| {
                drop(sender.send(guarded(Runner { serial: false, stop: Some(stop) })))
            });
            // Waking a second thread now saves waiting for the first to wake it.
            scope.spawn(|_| ());
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| stop.store(true, Ordering::Relaxed))?,
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the job always sends"),
                }
            }
        })
    })
}

#[pyfunction]
fn get_num_threads() -> usize {
    THREADS.load(Ordering::Relaxed)
}

#[pyfunction]
fn set_num_threads(threads: usize) {
    THREADS.store(threads.min(rayon::max_num_threads()), Ordering::Relaxed);
}

/// The first positive count among the usual variables, or else the cores that this process may use.
fn default_threads() -> usize {
    ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"]
        .into_iter()
        // OpenMP allows a list, with one count for each level of nesting.
        .find_map(|name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok())
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, std::num::NonZero::get)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    set_num_threads(default_threads());
    module.add_function(wrap_pyfunction!(get_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)
}

//! The package's own thread pool, and how a call runs on it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::pass::{Host, Runner};
use crate::{Error, Result};

/// Idle workers search each other for work, so the cost of a pool grows with its size squared.
const MAX_THREADS: usize = 1024;

/// The bytes of a thread's stack, and of the heap that glibc reserves for it.
const THREAD_ROOM: usize = 68 << 20;

static THREADS: AtomicUsize = AtomicUsize::new(1);

/// Only a holder of the GIL locks this, so no `fork()` can leave it locked.
static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);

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

/// The workers serve one call at a time. Rayon would make any other wait for the end of it.
struct Pool {
    workers: ThreadPool,
    is_taken: AtomicBool,
    /// The process that the workers are in.
    process: u32,
}

/// `None` if the threads cannot be started.
fn pool(_gil: Python<'_>) -> Option<Arc<Pool>> {
    let (process, threads) = (std::process::id(), get_num_threads());
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child inherits the pool without its threads. Using or dropping it could hang.
    std::mem::forget(slot.take_if(|pool| pool.process != process));
    if let Some(pool) = slot.as_ref().filter(|pool| pool.workers.current_num_threads() == threads) {
        return Some(Arc::clone(pool));
    }
    // A thread that runs out of address space as it starts aborts the process.
    let reserve = |_| {
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(THREAD_ROOM).ok().map(|()| room)
    };
    drop(std::hint::black_box((0..=threads).map(reserve).collect::<Option<Vec<_>>>()?));
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("genhuber-{index}"));
    let workers = builder.num_threads(threads).build().ok()?;
    Some(Arc::clone(slot.insert(Arc::new(Pool {
        workers,
        is_taken: AtomicBool::new(false),
        process,
    }))))
}

/// A long call. Without a pool, or while that serves another, it goes on in the calling thread.
struct Call {
    pool: Option<Arc<Pool>>,
    is_stopped: AtomicBool,
    /// When the calling thread last looked for signals, and what a handler raised.
    signals: Mutex<(Instant, Option<PyErr>)>,
}

impl Call {
    fn is_on_worker(&self) -> bool {
        self.pool.as_ref().is_some_and(|pool| pool.workers.current_thread_index().is_some())
    }

    fn poll_signals(&self) {
        let (polled, raised) = &mut *self.signals.lock().unwrap_or_else(PoisonError::into_inner);
        if raised.is_none() && polled.elapsed() >= SIGNAL_INTERVAL {
            *raised = Python::attach(|py| py.check_signals()).err();
            *polled = Instant::now();
            self.is_stopped.store(raised.is_some(), Ordering::Relaxed);
        }
    }
}

impl Host for Call {
    fn try_parallel(&self, job: &mut (dyn FnMut() + Send)) -> bool {
        if self.is_on_worker() {
            job();
            return true;
        }
        let Some(pool) =
            self.pool.as_ref().filter(|pool| !pool.is_taken.swap(true, Ordering::Acquire))
        else {
            return false;
        };
        pool.workers.in_place_scope(|scope| {
            let (running, watcher) = channel::<()>();
            scope.spawn(move |_| {
                // A panic drops it too.
                let _running = running;
                job();
            });
            // Waking a second thread now saves waiting for the first to wake it.
            scope.spawn(|_| ());
            while watcher.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                self.poll_signals();
            }
            pool.is_taken.store(false, Ordering::Release);
        });
        true
    }

    fn check_stop(&self) -> Result<()> {
        if !self.is_on_worker() {
            self.poll_signals();
        }
        match self.is_stopped.load(Ordering::Relaxed) {
            true => Err(Error::Aborted("interrupted".into())),
            false => Ok(()),
        }
    }
}

/// Runs `work` without the GIL. A long call goes to the pool, while this thread watches for Ctrl-C.
pub(super) fn run<R: Send>(
    py: Python<'_>,
    load: Load,
    work: impl FnOnce(Runner<'_>) -> Result<R> + Send,
) -> PyResult<R> {
    let (mut work, mut result) = (Some(work), None);
    host(py, load, &mut |runner| result = work.take().map(|work| work(runner)))?;
    Ok(result.expect("the work runs once")?)
}

fn host(py: Python<'_>, load: Load, work: &mut (dyn FnMut(Runner<'_>) + Send)) -> PyResult<()> {
    let call = match load {
        Load::Samples(POOL_THRESHOLD..) => Some(Call {
            pool: pool(py),
            is_stopped: AtomicBool::new(false),
            signals: Mutex::new((Instant::now(), None)),
        }),
        _ => None,
    };
    let runner = Runner { host: call.as_ref().map(|call| call as _) };
    let job = AssertUnwindSafe(|| {
        if !runner.host.is_some_and(|host| host.try_parallel(&mut || work(runner))) {
            work(runner);
        }
    });
    py.detach(|| catch_unwind(job))
        .map_err(|_| PyRuntimeError::new_err("genhuber hit an internal error, which is a bug"))?;
    call.and_then(|call| call.signals.into_inner().ok()?.1).map_or(Ok(()), Err)
}

#[pyfunction]
fn get_num_threads() -> usize {
    THREADS.load(Ordering::Relaxed)
}

#[pyfunction]
fn set_num_threads(threads: usize) {
    THREADS.store(threads.min(MAX_THREADS).min(rayon::max_num_threads()), Ordering::Relaxed);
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
    module.add("MAX_THREADS", MAX_THREADS)?;
    module.add_function(wrap_pyfunction!(get_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)
}

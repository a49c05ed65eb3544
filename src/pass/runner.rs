//! Runs the tasks of one call, in parallel or in turn, and stops them on request.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use crate::Result;

/// What a call runs in: it lends the threads, and may ask the call to stop.
pub(crate) trait Host: Sync {
    /// Runs `job` where it may use Rayon. Returns false, without running it, if that would wait.
    fn try_parallel(&self, job: &mut (dyn FnMut() + Send)) -> bool;

    fn check_stop(&self) -> Result<()> {
        Ok(())
    }
}

/// A Rust caller's own Rayon pool.
struct CurrentPool;

impl Host for CurrentPool {
    fn try_parallel(&self, job: &mut (dyn FnMut() + Send)) -> bool {
        job();
        true
    }
}

/// How a call runs its tasks. The tasks themselves never depend on it, nor on the thread count, so
/// neither can change a result.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    /// Without one, the call stays on its thread and runs to its end.
    pub(crate) host: Option<&'a dyn Host>,
}

impl Default for Runner<'_> {
    fn default() -> Self {
        Self { host: Some(&CurrentPool) }
    }
}

/// Tasks handed to Rayon at a time. It bounds the memory for their results.
const WAVE: usize = 1 << 12;

impl Runner<'_> {
    pub(crate) fn check_stop(self) -> Result<()> {
        self.host.map_or(Ok(()), Host::check_stop)
    }

    /// As [`Self::check_stop`], for a loop whose steps are too short to check each.
    #[inline]
    pub(crate) fn check_stop_at(self, step: usize) -> Result<()> {
        if step.is_multiple_of(1 << 12) { self.check_stop() } else { Ok(()) }
    }

    /// Runs `work` on each task, and hands the results to `take` in order. The error is that of the
    /// first task to have one.
    pub(crate) fn try_run<T: Send, R: Send>(
        self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
        mut take: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let work = |task| self.check_stop().and_then(|()| work(task));
        let mut tasks = tasks.into_iter().fuse();
        let Some(host) = self.host else { return tasks.try_for_each(|task| take(work(task)?)) };
        let mut wave = VecDeque::new();
        loop {
            wave.extend(tasks.by_ref().take(WAVE - wave.len()));
            let (mut results, is_worth_sharing) = (Vec::new(), wave.len() > 1);
            let mut share = || results = wave.par_drain(..).with_max_len(1).map(&work).collect();
            if is_worth_sharing && host.try_parallel(&mut share) {
                results.into_iter().try_for_each(|result| take(result?))?;
            } else if let Some(task) = wave.pop_front() {
                take(work(task)?)?;
            } else {
                return Ok(());
            }
        }
    }

    pub(crate) fn run<T: Send, R: Send>(
        self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
        mut take: impl FnMut(R),
    ) -> Result<()> {
        self.try_run(tasks, work, |result| {
            take(result);
            Ok(())
        })
    }

    pub(crate) fn for_each<T: Send>(
        self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.run(tasks, work, |()| ())
    }
}

/// `range` in pieces of `step`, the last one shorter.
pub(crate) fn pieces(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(step).map(move |start| start..end.min(start.saturating_add(step)))
}

//! Runs the tasks of one call, in parallel or in turn, and stops them on request.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::{Error, Result};

/// How a call runs its tasks. The tasks themselves never depend on it, nor on the thread count, so
/// neither can change a result.
#[derive(Clone, Copy, Default)]
pub struct Runner<'a> {
    /// Stay on the calling thread, and keep out of Rayon altogether.
    pub(crate) serial: bool,
    /// Set by another thread to end the call.
    pub(crate) stop: Option<&'a AtomicBool>,
}

/// Tasks handed to Rayon at a time. It bounds the memory for their results.
const WAVE: usize = 1 << 12;

impl Runner<'_> {
    pub(crate) fn check_stop(self) -> Result<()> {
        match self.stop {
            Some(stop) if stop.load(Ordering::Relaxed) => Err(Error::Aborted("interrupted".into())),
            _ => Ok(()),
        }
    }

    /// Runs `work` on each task, and hands the results to `take` in order. The error is that of the
    /// first task to have one.
    pub(crate) fn run<T: Send, R: Send>(
        self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
        mut take: impl FnMut(R),
    ) -> Result<()> {
        let work = |task| self.check_stop().and_then(|()| work(task));
        let mut tasks = tasks.into_iter().peekable();
        while let Some(first) = tasks.next() {
            if self.serial || tasks.peek().is_none() {
                take(work(first)?);
                continue;
            }
            let wave: Vec<_> = std::iter::once(first).chain(tasks.by_ref().take(WAVE)).collect();
            let results: Vec<_> = wave.into_par_iter().with_max_len(1).map(work).collect();
            for result in results {
                take(result?);
            }
        }
        Ok(())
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

//! Work on blocks, done ahead of whoever needs it.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// More blocks at once than this would take much memory and gain little.
const MOST_THREADS: usize = 8;

/// A Tail waits for blocks from within rayon's global pool, so that pool must not be needed for them.
/// `None` if no thread could be started.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .num_threads(rayon::current_num_threads().min(MOST_THREADS))
        .build()
        .ok()
});

thread_local! {
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
}

/// Makes this thread do its own jobs and, on Linux, give way to those that requests wait for.
pub(crate) fn go_to_background() {
    IS_BACKGROUND.set(true);
    // Elsewhere it would be the whole process that gives way. A refusal only costs latency.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// A thread in the background must not start the pool, whose threads would take on its priority.
fn pool() -> Option<&'static ThreadPool> {
    if IS_BACKGROUND.get() { None } else { POOL.as_ref() }
}

/// Runs jobs side by side, and gives their results in order.
pub(super) struct Jobs<T>(VecDeque<Receiver<std::thread::Result<T>>>);

impl<T> Default for Jobs<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Send + 'static> Jobs<T> {
    pub(super) fn start(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        let (done, result) = sync_channel(1);
        let job = move || drop(done.send(catch_unwind(AssertUnwindSafe(job))));
        match pool() {
            Some(pool) => pool.spawn(job),
            None => job(),
        }
        self.0.push_back(result);
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is a job for every thread.
    pub(super) fn is_full(&self) -> bool {
        self.0.len() >= pool().map_or(1, ThreadPool::current_num_threads)
    }

    /// Waits for the oldest job.
    pub(super) fn finish(&mut self) -> Option<T> {
        let result = self.0.pop_front()?.recv().expect("a job always answers");
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// The results of the jobs, of which the next few are under way at any time.
pub(super) fn ahead<T: Send + 'static>(
    mut waiting: impl Iterator<Item = impl FnOnce() -> T + Send + 'static>,
) -> impl Iterator<Item = T> {
    let mut jobs = Jobs::default();
    std::iter::from_fn(move || {
        while !jobs.is_full()
            && let Some(job) = waiting.next()
        {
            jobs.start(job);
        }
        jobs.finish()
    })
}

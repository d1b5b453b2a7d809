//! Work on blocks, done ahead of whoever needs it.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

/// Runs jobs side by side, and gives their results in order.
///
/// A job takes milliseconds, so each can afford a thread. Waiting for one from within rayon's pool,
/// as a query's Tail does, then cannot starve it.
pub(super) struct Jobs<T>(VecDeque<JoinHandle<T>>);

impl<T> Default for Jobs<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Send + 'static> Jobs<T> {
    pub(super) fn start(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        self.0.push_back(thread::spawn(job));
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is a job for every thread that the user allows.
    pub(super) fn is_full(&self) -> bool {
        self.0.len() >= rayon::current_num_threads().min(8)
    }

    /// Waits for the oldest job.
    pub(super) fn finish(&mut self) -> Option<T> {
        Some(self.0.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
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

//! Ends a query that takes too long or too much memory.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::QueryError;
use crate::plan::{Flow, MORE, STOP};

/// The limits are checked once in so many steps, which is about once a millisecond.
const STEPS: u32 = 1 << 13;

/// How much a query may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The bytes by which the process's resident memory may grow while it runs.
    pub memory: u64,
    /// How long it may run.
    pub time: Duration,
}

impl Default for Limits {
    /// 2 GB and ten minutes.
    fn default() -> Self {
        Self { memory: 2_000_000_000, time: Duration::from_secs(600) }
    }
}

/// Plans can only be told to stop, so the reason waits here. Whatever a plan gives after that may
/// be incomplete, and must not be passed on.
pub(crate) struct Budget {
    pub(super) limits: Limits,
    started: Instant,
    resident: u64,
    steps: AtomicU32,
    has_failed: AtomicBool,
    failure: Mutex<Option<QueryError>>,
}

fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            started: Instant::now(),
            resident: resident(),
            steps: AtomicU32::new(0),
            has_failed: AtomicBool::new(false),
            failure: Mutex::new(None),
        }
    }

    /// Counts a small piece of work.
    #[inline]
    pub(crate) fn step(&self) -> Flow {
        // A step that another thread counts at the same moment may be lost, which does no harm.
        let steps = self.steps.load(Relaxed).wrapping_add(1);
        self.steps.store(steps, Relaxed);
        if steps.is_multiple_of(STEPS) || self.has_failed.load(Relaxed) {
            self.check()
        } else {
            MORE
        }
    }

    pub(crate) fn check(&self) -> Flow {
        if self.has_failed.load(Relaxed) {
            STOP
        } else if self.started.elapsed() > self.limits.time {
            self.fail(QueryError::Time(self.limits.time))
        } else if resident().saturating_sub(self.resident) > self.limits.memory {
            self.fail(QueryError::Memory(self.limits.memory))
        } else {
            MORE
        }
    }

    fn fail<T>(&self, error: QueryError) -> std::ops::ControlFlow<(), T> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.has_failed.store(true, Relaxed);
        std::ops::ControlFlow::Break(())
    }

    /// Goes on with the value, or stops the query with the error.
    pub(super) fn or_stop<T>(
        &self,
        result: Result<T, impl Into<QueryError>>,
    ) -> std::ops::ControlFlow<(), T> {
        result.map_or_else(|error| self.fail(error.into()), std::ops::ControlFlow::Continue)
    }

    /// Why the query was stopped, if it was.
    pub(crate) fn outcome(&self) -> Result<(), QueryError> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}

//! Long work, and the waiting for one's turn at it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Server;
use crate::serve::refusal::Refusal;

/// How long a request waits for its turn before it is told to come back, unless `--timeout` is less.
const PATIENCE: Duration = Duration::from_secs(10);

/// The right to keep a thread busy, of which there are few.
pub(super) struct Worker {
    _permit: OwnedSemaphorePermit,
}

impl Worker {
    /// The right is held until the work ends, even if the request has gone by then.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        blocking(move || {
            let _held = self;
            work()
        })
        .await
    }
}

impl Server {
    pub(super) async fn worker(&self) -> Result<Worker, Refusal> {
        Ok(Worker { _permit: self.turn(&self.workers, 1).await? })
    }

    /// Waits for some permits, but not for long.
    pub(super) async fn turn(
        &self,
        of: &Arc<Semaphore>,
        permits: u32,
    ) -> Result<OwnedSemaphorePermit, Refusal> {
        let patience = PATIENCE.min(self.options.sparql.time);
        let acquired = timeout(patience, of.clone().acquire_many_owned(permits)).await;
        acquired.ok().and_then(Result::ok).ok_or_else(Refusal::busy)
    }
}

/// Runs work that takes a while on a thread of its own.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(Refusal::failed)?
}

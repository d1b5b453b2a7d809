//! Holds work other than SPARQL queries to the same limits of time and memory.

use std::sync::Arc;

use axum::http::StatusCode;

use super::Options;
use super::refusal::Refusal;
use crate::archive::{Budget, QueryError};
use crate::plan::Watch;

pub(super) struct Limit {
    /// What is being done, as the subject of a sentence.
    work: &'static str,
    budget: Arc<Budget>,
    pub watch: Arc<Watch>,
}

impl Limit {
    /// The time runs from now.
    pub fn new(work: &'static str, options: &Options) -> Self {
        let budget = Arc::new(Budget::new(options.sparql));
        let watched = budget.clone();
        Self { work, budget, watch: Arc::new(move || watched.step()) }
    }

    /// The outcome of work that is watched under a new limit, unless it passes that.
    pub fn apply<T>(
        work: &'static str,
        options: &Options,
        run: impl FnOnce(&Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let limit = Self::new(work, options);
        let outcome = run(&limit);
        limit.check().and(outcome)
    }

    /// Refuses if a limit has been passed. Whatever was being watched is then incomplete.
    pub fn check(&self) -> Result<(), Refusal> {
        _ = self.budget.check();
        let limit = match self.budget.outcome() {
            Ok(()) => return Ok(()),
            Err(QueryError::Time(time)) => format!("{time:?} (see --timeout)"),
            Err(QueryError::Memory(bytes)) => format!("{} MB", bytes / 1_000_000),
            Err(other) => return Err(other.into()),
        };
        let message = format!("{} was stopped at the limit of {limit}", self.work);
        Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message))
    }
}

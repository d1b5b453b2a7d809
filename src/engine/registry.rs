//! Which queries an engine runs.

use std::sync::Arc;

use super::query::Query;
use super::{Engine, QuerySummary, admission};
use crate::language::{Diagnostic, QueryText};
use crate::model::{Term, vocab};
use crate::results::Shape;

impl Engine {
    /// Adds a query, which sees the events pushed from now on. Gives its shape and any warnings.
    pub fn register(
        &mut self,
        text: &QueryText,
    ) -> Result<(Arc<Shape>, Vec<Diagnostic>), Diagnostic> {
        self.flush();
        let (query, warnings) = Query::compile(text, &self.functions, &self.knowledge)?;
        admission::admit(&query, &self.queries)?;
        let shape = Arc::clone(query.shape());
        self.queries.push(query);
        self.rewire();
        Ok((shape, warnings))
    }

    /// Removes a query, and gives the summary that it ends with.
    pub fn unregister(&mut self, name: &Term) -> Option<QuerySummary> {
        self.flush();
        let query =
            self.queries.remove(self.queries.iter().position(|query| query.name() == name)?);
        self.rewire();
        Some(query.summary(&self.knowledge, self.clock.time))
    }

    /// Pauses or resumes a query, and gives how many open runs or windows that dropped: with events
    /// missing, neither an absence nor a total could be trusted. `None` if there is no such query.
    pub fn set_paused(&mut self, name: &Term, is_paused: bool) -> Option<usize> {
        self.flush();
        let query = self.queries.iter_mut().find(|query| query.name() == name)?;
        query.state.is_paused = is_paused;
        let dropped = if is_paused { query.operator.open(self.clock.time) } else { 0 };
        if is_paused {
            query.operator.clear();
        }
        Some(dropped)
    }

    /// Refuses a stream that only a query could produce, if none does. Call it when all are registered.
    pub fn check_streams(&self) -> Result<(), Diagnostic> {
        admission::check_streams(&self.queries)
    }

    /// The shapes of the queries, in the order of registration.
    pub fn shapes(&self) -> impl Iterator<Item = &Arc<Shape>> {
        self.queries.iter().map(Query::shape)
    }

    /// The shapes of the queries whose results are the answer: no updates, and none that another reads.
    pub fn final_shapes(&self) -> impl Iterator<Item = &Arc<Shape>> {
        let is_final = |query: &&Query| {
            !query.is_update() && self.queries.iter().all(|reader| !reader.reads_results_of(query))
        };
        self.queries.iter().filter(is_final).map(Query::shape)
    }

    /// The streams that queries name and no query produces, each once.
    pub fn input_streams(&self) -> Vec<Term> {
        let mut streams: Vec<_> = self
            .queries
            .iter()
            .flat_map(|query| &query.streams)
            .map(|stream| stream.value.clone())
            .collect();
        streams.retain(|stream| {
            *stream != *vocab::fyke::CHANGES
                && self.queries.iter().all(|query| query.name() != stream)
        });
        streams.sort();
        streams.dedup();
        streams
    }

    /// The stream of an input that names none: the one that the queries read, or else `fyke:input`.
    pub fn default_stream(&self) -> Term {
        match &self.input_streams()[..] {
            [only] => only.clone(),
            _ => vocab::fyke::INPUT.clone(),
        }
    }

    /// Whether some Tail reads `fyke:archive`, and so needs [`Self::set_history`].
    pub fn reads_archive(&self) -> bool {
        self.queries.iter().any(Query::reads_archive)
    }
}

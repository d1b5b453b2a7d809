//! Which queries must take events in turn with others, and why.

use super::query::Query;
use crate::enrich::{self, Enricher, Knowledge};
use crate::plan::Pattern;

/// Why a query takes events in turn with others.
pub(super) enum Tie {
    Updates,
    Feeds(usize),
    FedBy(usize),
    ReadsUpdates,
}

/// What updates can change, and so which queries must wait for them.
pub(super) struct Analysis<'a> {
    queries: &'a [Query],
    knowledge: &'a Knowledge,
    changing: Vec<Pattern>,
}

impl<'a> Analysis<'a> {
    pub fn new(queries: &'a [Query], knowledge: &'a Knowledge) -> Self {
        let written: Vec<_> =
            queries.iter().flat_map(|query| query.writes.iter().flatten()).cloned().collect();
        Self {
            queries,
            knowledge,
            changing: if written.is_empty() { written } else { knowledge.affected(&written) },
        }
    }

    pub fn tie(&self, query: &Query) -> Option<Tie> {
        let others = || self.queries.iter();
        (query.is_update().then_some(Tie::Updates))
            .or_else(|| others().position(|reader| reader.fed_by(query).is_some()).map(Tie::Feeds))
            .or_else(|| others().position(|source| query.fed_by(source).is_some()).map(Tie::FedBy))
            .or_else(|| self.reads_updates(query).then_some(Tie::ReadsUpdates))
    }

    pub fn reads_updates(&self, query: &Query) -> bool {
        self.changes(&query.reads_late) || self.defers(query)
    }

    /// Whether its stateless half must wait for the updates before each event.
    pub fn defers(&self, query: &Query) -> bool {
        self.changes(&query.reads_early) || self.changes_enrichment(&query.goals)
    }

    pub fn changes_enrichment(&self, goals: &[Pattern]) -> bool {
        !self.changing.is_empty() && self.changes(Enricher::new(self.knowledge, goals).reads())
    }

    fn changes(&self, reads: &[Pattern]) -> bool {
        reads
            .iter()
            .any(|read| self.changing.iter().any(|changing| enrich::overlap(read, changing)))
    }
}

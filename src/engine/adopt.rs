//! Lets a query that has caught up on the past in an engine of its own join a running one.

use super::Engine;
use crate::model::Term;

impl Engine {
    /// Whether the query of this name changes the knowledge.
    pub(crate) fn is_update(&self, name: &Term) -> bool {
        self.queries.iter().any(|query| query.name() == name && query.is_update())
    }

    /// Takes over the runs and counts of the queries that both engines have registered, from the same
    /// text and under the same knowledge. The clocks must agree.
    pub(crate) fn adopt(&mut self, mut other: Self) {
        self.flush();
        other.flush();
        for theirs in other.queries {
            if let Some(ours) = self.queries.iter_mut().find(|ours| ours.name() == theirs.name()) {
                (ours.operator, ours.state) = (theirs.operator, theirs.state);
            }
        }
        self.rewire();
    }
}

//! Edits to a graph that can be undone.

use super::Triples;
use crate::enrich::chain::Store;
use crate::model::{Graph, Selector, Triple};
use crate::plan::{self, Flow, Source};

/// A graph, and how it differs from what it was. As [`plan::Triples`] it is what it was.
pub(super) struct Journal {
    pub graph: Graph,
    pub added: Triples,
    pub removed: Graph,
}

impl Journal {
    pub(super) fn remove(&mut self, triple: Triple) {
        if self.graph.remove(&triple) && !self.added.swap_remove(&triple) {
            self.removed.insert(triple);
        }
    }

    pub(super) fn undo(&mut self) {
        self.added.iter().for_each(|triple| _ = self.graph.remove(triple));
        self.graph.extend(self.removed.iter().cloned());
    }
}

impl Store for &mut Journal {
    fn source(&self) -> Source<'_> {
        Source::Graph(&self.graph)
    }

    fn insert(&mut self, triple: &Triple) -> bool {
        let is_new = self.graph.insert(triple.clone());
        if is_new && !self.removed.remove(triple) {
            self.added.insert(triple.clone());
        }
        is_new
    }
}

impl plan::Triples for Journal {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        let kept = self.graph.matching(selector).filter(|triple| !self.added.contains(*triple));
        kept.chain(self.removed.matching(selector)).try_for_each(each)
    }
}

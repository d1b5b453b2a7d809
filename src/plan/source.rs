//! What plans read.

use super::{Flow, MORE};
use crate::model::{Graph, Selector, Term, Time, Triple};

/// A graph that is neither a slice nor a [`Graph`].
pub trait Triples {
    /// Calls `each` once with every triple that the selector admits, until it says stop.
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow;

    /// Calls `each` with the named graphs that `GRAPH ?g` ranges over inside this graph. With a
    /// `name`, the others may be left out.
    fn members(
        &self,
        _name: Option<&Term>,
        _each: &mut dyn FnMut(&Term, Source<'_>) -> Flow,
    ) -> Flow {
        MORE
    }

    /// Calls `each` with the solutions of a [`table`](super::table) that names this graph.
    fn rows(&self, _each: &mut dyn FnMut(&super::Row) -> Flow) -> Flow {
        MORE
    }
}

/// One graph of a dataset.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A few distinct triples, which are scanned.
    Slice(&'a [Triple]),
    /// An indexed graph.
    Graph(&'a Graph),
    /// Anything else.
    Other(&'a dyn Triples),
}

impl Source<'_> {
    /// Calls `each` with every triple that the selector admits, until it says stop.
    #[inline]
    pub fn matching(self, selector: Selector<'_>, mut each: impl FnMut(&Triple) -> Flow) -> Flow {
        match self {
            Self::Slice(triples) => {
                triples.iter().filter(|triple| triple.fits(selector)).try_for_each(each)
            }
            Self::Graph(graph) => graph.matching(selector).try_for_each(each),
            Self::Other(triples) => triples.matching(selector, &mut each),
        }
    }

    /// Whether the selector admits any triple.
    pub fn has(self, selector: Selector<'_>) -> bool {
        self.matching(selector, |_| super::STOP).is_break()
    }
}

/// The graphs and the time that a plan runs against.
#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    /// The default graph, then one graph for each name in [`Scope::graphs`](super::Scope::graphs).
    pub graphs: &'a [Source<'a>],
    /// The name by which `GRAPH` finds the default graph, when that is an event.
    pub name: Option<&'a Term>,
    /// The value of `NOW()`.
    pub now: Time,
}

impl<'a> Dataset<'a> {
    /// A dataset whose default graph has no name.
    pub fn new(graphs: &'a [Source<'a>], now: Time) -> Self {
        Self { graphs, name: None, now }
    }
}

//! An event's triples laid over the knowledge.

use crate::enrich::aliases::Aliases;
use crate::enrich::chain::Store;
use crate::model::{Graph, Selector, Triple};
use crate::plan::{Flow, MORE, Source, Triples};

/// Up to this many triples, a scan is faster than an index.
const FEW: usize = 48;

/// The union of the two is read, and only the event's side is added to.
pub(in crate::enrich) struct Overlay<'a> {
    knowledge: &'a Graph,
    few: Vec<Triple>,
    many: Option<Box<Graph>>,
    /// The event's own aliases. The knowledge's triples that name one have copies in the event.
    hidden: Aliases,
}

impl<'a> Overlay<'a> {
    pub(in crate::enrich) fn new(knowledge: &'a Graph, few: Vec<Triple>) -> Self {
        Self { knowledge, few, many: None, hidden: Aliases::default() }
    }

    pub(super) fn hide(&mut self, aliases: Aliases) {
        self.hidden = aliases;
    }

    pub(super) fn into_buffer(mut self) -> Vec<Triple> {
        self.few.clear();
        self.few
    }
}

impl Store for Overlay<'_> {
    fn source(&self) -> Source<'_> {
        Source::Other(self)
    }

    fn insert(&mut self, triple: &Triple) -> bool {
        if self.few.len() >= FEW {
            self.many = Some(Box::new(self.few.drain(..).collect()));
        }
        if let Some(many) = &mut self.many {
            return Graph::insert(many, triple.clone());
        }
        let is_new = !Source::Slice(&self.few).has(triple.terms().map(Some));
        self.few.extend(is_new.then(|| triple.clone()));
        is_new
    }

    fn background(&self) -> Option<Source<'_>> {
        Some(Source::Graph(self.knowledge))
    }
}

impl Triples for Overlay<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        let own = self.many.as_deref().map_or(Source::Slice(&self.few), Source::Graph);
        let union = Union { own, knowledge: self.knowledge };
        if self.hidden.is_empty() {
            return union.matching(selector, each);
        }
        // A rule may name any alias.
        let selector = selector.map(|term| term.map(|term| self.hidden.representative(term)));
        union.matching(selector, &mut |triple| {
            let is_copied = self.hidden.renames(triple) && self.knowledge.contains(triple);
            if is_copied { MORE } else { each(triple) }
        })
    }
}

/// An event's triples and the knowledge, as one set.
pub(super) struct Union<'a> {
    pub own: Source<'a>,
    pub knowledge: &'a Graph,
}

impl Triples for Union<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        let mut known = self.knowledge.matching(selector).peekable();
        let may_repeat = known.peek().is_some();
        self.own.matching(selector, |triple| {
            if may_repeat && self.knowledge.contains(triple) { MORE } else { each(triple) }
        })?;
        known.try_for_each(each)
    }
}

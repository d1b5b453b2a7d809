//! A window's events as a graph that plans can read.

use std::cell::OnceCell;

use hashbrown::HashMap;

use crate::model::vocab::fyke;
use crate::model::{Event, Graph, Selector, Term, Triple};
use crate::plan::{Flow, MORE, Source, Triples};
use crate::rewrite::WindowSpec;

/// The triples of an event that the query reads, and its times if it asks for them.
pub(super) fn relevant<'a>(spec: &'a WindowSpec, event: &'a Event) -> impl Iterator<Item = Triple> {
    let is_read = |triple: &&Triple| {
        spec.reads.iter().any(|pattern| triple.fits(pattern.each_ref().map(Option::as_ref)))
    };
    let times = [(&fyke::START, event.interval.start), (&fyke::END, event.interval.end)]
        .into_iter()
        .filter(|_| spec.reads_times);
    let times = times.map(|(predicate, time)| {
        Triple::new(event.name.clone(), Term::clone(predicate), time.into())
    });
    event.triples().iter().filter(is_read).cloned().chain(times)
}

/// The union of some events' graphs, in which `GRAPH ?e` ranges over the events. Each index is made
/// when a plan first needs it.
pub(super) struct Content<'a> {
    events: Vec<(&'a WindowSpec, &'a Event)>,
    union: OnceCell<Union>,
    by_name: OnceCell<HashMap<&'a Term, Vec<&'a Event>>>,
}

struct Union {
    graph: Graph,
    /// By a triple's id: the first and the last of the events that have it.
    spans: Vec<(u32, u32)>,
}

impl<'a> Content<'a> {
    pub fn new(events: impl Iterator<Item = (&'a WindowSpec, &'a Event)>) -> Self {
        Self { events: events.collect(), union: OnceCell::new(), by_name: OnceCell::new() }
    }

    fn union(&self) -> &Union {
        self.union.get_or_init(|| {
            let mut union = Union { graph: Graph::default(), spans: Vec::new() };
            for (number, (spec, event)) in (0..).zip(&self.events) {
                for triple in relevant(spec, event) {
                    match union.graph.intern(triple) {
                        (_, true) => union.spans.push((number, number)),
                        (id, false) => union.spans[id].1 = number,
                    }
                }
            }
            union
        })
    }

    /// The first and the last of the events that have a triple.
    pub fn span(&self, triple: &Triple) -> Option<(u32, u32)> {
        Some(self.union().spans[self.union().graph.id(triple)?])
    }
}

impl Triples for Content<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        self.union().graph.matching(selector).try_for_each(each)
    }

    fn members(
        &self,
        name: Option<&Term>,
        each: &mut dyn FnMut(&Term, Source<'_>) -> Flow,
    ) -> Flow {
        let mut visit = |event: &Event| each(&event.name, Source::Slice(event.triples()));
        let Some(name) = name else {
            return self.events.iter().try_for_each(|(_, event)| visit(event));
        };
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            self.events
                .iter()
                .for_each(|&(_, event)| by_name.entry(&event.name).or_default().push(event));
            by_name
        });
        by_name.get(name).into_iter().flatten().try_for_each(|event| visit(event))
    }
}

/// C-SPARQL's default graph: its windows and the knowledge, as one set.
pub(super) struct Together<'a> {
    pub windows: Source<'a>,
    pub knowledge: &'a Graph,
}

impl Triples for Together<'_> {
    fn matching(&self, selector: Selector<'_>, each: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        self.knowledge.matching(selector).try_for_each(&mut *each)?;
        self.windows.matching(selector, |triple| {
            if self.knowledge.contains(triple) { MORE } else { each(triple) }
        })
    }

    fn members(
        &self,
        name: Option<&Term>,
        each: &mut dyn FnMut(&Term, Source<'_>) -> Flow,
    ) -> Flow {
        match self.windows {
            Source::Other(windows) => windows.members(name, each),
            _ => MORE,
        }
    }
}

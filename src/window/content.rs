//! A window's events as a graph that plans can read.

use std::cell::OnceCell;

use hashbrown::HashMap;

use crate::model::vocab::fyke;
use crate::model::{Event, Graph, Selector, Term, Triple};
use crate::plan::{Flow, MORE, Source, Triples};
use crate::rewrite::WindowSpec;

/// Up to this many triples, scanning an event is quicker than indexing it.
const SMALL: usize = 64;

pub(super) fn is_read(spec: &WindowSpec, triple: &Triple) -> bool {
    spec.reads.iter().any(|pattern| triple.fits(pattern.each_ref().map(Option::as_ref)))
}

/// The triples of an event that the query reads, and its times if it asks for them.
pub(super) fn relevant<'a>(spec: &'a WindowSpec, event: &'a Event) -> impl Iterator<Item = Triple> {
    let times = [(&fyke::START, event.interval.start), (&fyke::END, event.interval.end)];
    let times = times.into_iter().filter(|_| spec.reads_times).map(|(predicate, time)| {
        Triple::new(event.name.clone(), Term::clone(predicate), time.into())
    });
    event.triples().iter().filter(|triple| is_read(spec, triple)).cloned().chain(times)
}

/// Shows one event as a graph of its own.
pub(super) fn with_graph<T>(
    spec: &WindowSpec,
    event: &Event,
    read: impl FnOnce(Source<'_>) -> T,
) -> T {
    match spec.reads_times || event.triples().len() > SMALL {
        true => read(Source::Graph(&relevant(spec, event).collect())),
        false => read(Source::Slice(event.triples())),
    }
}

type Member<'a> = (&'a WindowSpec, &'a Event);

/// The union of some events' graphs, in which `GRAPH ?e` ranges over the events. Each index is made
/// when a plan first needs it.
pub(super) struct Content<'a> {
    events: Vec<Member<'a>>,
    union: OnceCell<Union>,
    by_name: OnceCell<HashMap<&'a Term, Vec<Member<'a>>>>,
}

struct Union {
    graph: Graph,
    /// By a triple's id: the first and the last of the events that have it.
    spans: Vec<(u32, u32)>,
}

impl<'a> Content<'a> {
    pub fn new(events: impl IntoIterator<Item = Member<'a>>) -> Self {
        Self { events: Vec::from_iter(events), union: OnceCell::new(), by_name: OnceCell::new() }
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
        let visit =
            |&(spec, event): &Member<'_>| with_graph(spec, event, |graph| each(&event.name, graph));
        let Some(name) = name else { return self.events.iter().try_for_each(visit) };
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for &(spec, event) in &self.events {
                by_name.entry(&event.name).or_default().push((spec, event));
            }
            by_name
        });
        by_name.get(name).into_iter().flatten().try_for_each(visit)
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

//! The stateless half of the engine: enrichment and sub-queries.

use std::cell::Cell;
use std::sync::Arc;

use super::Keep;
use super::query::Query;
use super::respell::Mentions;
use crate::enrich::{self, EVERYTHING, Enricher, Knowledge, Problem};
use crate::model::{Event, Term, Time};
use crate::steps::{self, Arrival, Arrivals, Sieve};

/// The most notices that wait to be taken.
const MOST_NOTICES: usize = 1000;

/// Does for an event all that needs no state. Clone it to any number of threads.
#[derive(Clone)]
pub struct Preparer {
    pub(super) stage: Arc<Stage>,
    /// Updates do not reach this copy, so it serves only the queries that they cannot affect.
    pub(super) knowledge: Arc<Knowledge>,
    /// Whether other queries must see each event later, under the knowledge as it is then.
    pub(super) defers: bool,
    pub(super) generation: u32,
}

/// What is left of an event for the stateful half.
pub struct Prepared {
    pub(super) end: Time,
    pub(super) generation: u32,
    pub(super) arrivals: Arrivals,
    pub(super) event: Option<Arc<Event>>,
    pub(super) notices: Option<Box<[Notice]>>,
}

/// An event that the rules found inconsistent, or gave up on. It was processed all the same.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("the event {event} at {time}: {problem}")]
pub struct Notice {
    /// The event's name.
    pub event: Term,
    /// Its end.
    pub time: Time,
    /// What the rules found.
    pub problem: Problem,
}

#[derive(Default)]
pub(super) struct Notices {
    pub waiting: Vec<Notice>,
    pub count: u64,
}

impl Notices {
    pub fn add(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            self.count += 1;
            if self.waiting.len() < MOST_NOTICES {
                self.waiting.push(notice);
            }
        }
    }
}

impl Preparer {
    /// Enriches an event and runs the sub-queries on it.
    #[inline]
    pub fn prepare(&self, event: Event) -> Prepared {
        let mut prepared = self.stage.run(event, true, self.defers, &self.knowledge);
        prepared.generation = self.generation;
        prepared
    }

    /// The same for many events. Each result is made in its place, since moving it costs as much.
    pub(super) fn prepare_all(
        &self,
        events: impl ExactSizeIterator<Item = Event>,
    ) -> Vec<Prepared> {
        let (stage, knowledge) = (&*self.stage, &*self.knowledge);
        let turn = Turn { stage, knowledge, is_input: true, is_wanted: self.defers };
        let mut batch = Vec::with_capacity(events.len());
        with_scratch(|scratch| {
            for event in events {
                let prepared = Prepared::nothing(event.interval.end, self.generation);
                turn.fill(batch.push_mut(prepared), event, scratch);
            }
        });
        batch
    }
}

impl Prepared {
    #[inline]
    pub(super) fn nothing(end: Time, generation: u32) -> Self {
        Self { end, generation, arrivals: Arrivals::new(), event: None, notices: None }
    }

    /// When the event ends.
    #[inline]
    pub fn end(&self) -> Time {
        self.end
    }
}

impl crate::order::Timed for Prepared {
    #[inline]
    fn end(&self) -> Time {
        self.end
    }
}

/// Enrichment and sub-queries for some of the queries.
pub(super) struct Stage {
    pub sieve: Sieve,
    mentions: Mentions,
    /// Runs just the rules that can feed a step.
    enricher: Enricher,
    /// Runs all rules, on the events that are kept.
    completer: Option<Enricher>,
    keeps_all: bool,
    /// By query number.
    needs_graph: Vec<bool>,
}

impl Stage {
    pub fn new(queries: &[Query], members: &[usize], knowledge: &Knowledge, keep: Keep) -> Self {
        let goals: Vec<_> =
            members.iter().flat_map(|&query| queries[query].goals.iter().cloned()).collect();
        Self {
            sieve: Sieve::new(
                members.iter().map(|&query| (query, &queries[query].reader)),
                knowledge.graph(),
            ),
            mentions: Mentions::new(queries, members),
            enricher: Enricher::new(knowledge, if keep == Keep::All { EVERYTHING } else { &goals }),
            completer: (keep == Keep::Taken).then(|| Enricher::new(knowledge, EVERYTHING)),
            keeps_all: keep == Keep::All,
            needs_graph: queries
                .iter()
                .map(|query| query.reader.intake.needs_graph || keep != Keep::Nothing)
                .collect(),
        }
    }

    /// Prepares an event. It is kept whole if it `is_wanted`, or if a query or the archive needs it.
    #[inline]
    pub fn run(
        &self,
        event: Event,
        is_input: bool,
        is_wanted: bool,
        knowledge: &Knowledge,
    ) -> Prepared {
        let mut prepared = Prepared::nothing(event.interval.end, 0);
        let turn = Turn { stage: self, knowledge, is_input, is_wanted };
        with_scratch(|scratch| turn.fill(&mut prepared, event, scratch));
        prepared
    }

    #[inline]
    fn needs_graph(&self, arrival: &Arrival) -> bool {
        self.needs_graph[arrival.query as usize]
    }
}

/// A stage, and what [`Stage::run`] is told besides the event.
struct Turn<'a> {
    stage: &'a Stage,
    knowledge: &'a Knowledge,
    is_input: bool,
    is_wanted: bool,
}

impl Turn<'_> {
    #[inline(always)]
    fn fill(&self, prepared: &mut Prepared, mut event: Event, scratch: &mut Scratch) {
        let Self { stage, knowledge, .. } = *self;
        if stage.enricher.is_idle_on(knowledge, &event) {
            event.forget_inferences();
            self.sift(&event, &mut scratch.steps, &mut prepared.arrivals);
        } else {
            self.enrich_and_sift(prepared, &mut event, scratch);
        }
        let arrivals = &mut prepared.arrivals;
        if let Some(completer) = stage.completer.as_ref().filter(|_| !arrivals.is_empty()) {
            completer.enrich(knowledge, &mut event, &mut scratch.rules);
        }
        if self.is_wanted || stage.keeps_all || arrivals.iter().any(|it| stage.needs_graph(it)) {
            let event = prepared.event.insert(Arc::new(event));
            for arrival in arrivals.iter_mut().filter(|it| stage.needs_graph(it)) {
                arrival.event.get_or_insert_with(|| Arc::clone(event));
            }
        }
    }

    fn enrich_and_sift(&self, prepared: &mut Prepared, event: &mut Event, scratch: &mut Scratch) {
        let Stage { enricher, mentions, needs_graph, .. } = self.stage;
        let problems = enricher.enrich(self.knowledge, event, &mut scratch.rules);
        if !problems.is_empty() {
            let notice =
                |problem| Notice { event: event.name.clone(), time: event.interval.end, problem };
            prepared.notices = Some(problems.into_iter().map(notice).collect());
        }
        let mut sift =
            |event: &Event, arrivals: &mut Arrivals| self.sift(event, &mut scratch.steps, arrivals);
        sift(event, &mut prepared.arrivals);
        if let Some(aliases) = scratch.rules.take_aliases() {
            mentions.respell(event, &aliases, needs_graph, &mut prepared.arrivals, sift);
        }
    }

    #[inline(always)]
    fn sift(&self, event: &Event, scratch: &mut steps::Scratch, arrivals: &mut Arrivals) {
        self.stage.sieve.sift(event, self.is_input, self.knowledge.graph(), scratch, arrivals);
    }
}

#[derive(Default)]
struct Scratch {
    rules: enrich::Scratch,
    steps: steps::Scratch,
}

/// A user's function may wait on rayon, which may meanwhile prepare another event on this thread.
/// That one finds no buffers here, and makes its own.
#[inline(always)]
fn with_scratch(work: impl FnOnce(&mut Scratch)) {
    thread_local! {
        static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
    }
    let mut scratch = SCRATCH.take().unwrap_or_default();
    work(&mut scratch);
    SCRATCH.set(Some(scratch));
}

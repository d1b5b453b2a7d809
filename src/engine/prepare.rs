//! The stateless half of the engine: enrichment and sub-queries.

use std::cell::RefCell;
use std::sync::Arc;

use super::Keep;
use super::query::Query;
use super::respell::Mentions;
use crate::enrich::{self, Enricher, Knowledge, Problem};
use crate::model::{Event, Term, Time};
use crate::steps::{self, Arrivals, Sieve};

/// The most notices that wait to be taken.
const MOST_NOTICES: usize = 1000;

thread_local! {
    static SCRATCH: RefCell<(enrich::Scratch, steps::Scratch)> = RefCell::default();
}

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
}

impl Prepared {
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
        let everything = [[None, None, None]];
        let goals: Vec<_> =
            members.iter().flat_map(|&query| queries[query].goals.iter().cloned()).collect();
        Self {
            sieve: Sieve::new(
                members.iter().map(|&query| (query, &queries[query].reader)),
                knowledge.graph(),
            ),
            mentions: Mentions::new(queries, members),
            enricher: Enricher::new(
                knowledge,
                if keep == Keep::All { &everything } else { &goals },
            ),
            completer: (keep == Keep::Taken).then(|| Enricher::new(knowledge, &everything)),
            keeps_all: keep == Keep::All,
            needs_graph: queries
                .iter()
                .map(|query| query.reader.intake.needs_graph || keep != Keep::Nothing)
                .collect(),
        }
    }

    #[inline(always)]
    pub fn run(
        &self,
        mut event: Event,
        is_input: bool,
        is_wanted: bool,
        knowledge: &Knowledge,
    ) -> Prepared {
        let (end, mut arrivals, mut notices) = (event.interval.end, Arrivals::new(), None);
        let mut work = |(for_rules, for_steps): &mut (enrich::Scratch, steps::Scratch)| {
            let problems = self.enricher.enrich(knowledge, &mut event, for_rules);
            if !problems.is_empty() {
                let notice = |problem| Notice {
                    event: event.name.clone(),
                    time: event.interval.end,
                    problem,
                };
                notices = Some(problems.into_iter().map(notice).collect());
            }
            let mut sift = |event: &Event, arrivals: &mut Arrivals| {
                self.sieve.sift(event, is_input, knowledge.graph(), for_steps, arrivals);
            };
            sift(&event, &mut arrivals);
            if let Some(aliases) = for_rules.take_aliases() {
                self.mentions.respell(&event, &aliases, &self.needs_graph, &mut arrivals, sift);
            }
            if let Some(completer) = self.completer.as_ref().filter(|_| !arrivals.is_empty()) {
                completer.enrich(knowledge, &mut event, for_rules);
            }
        };
        // A user's function may wait on rayon, which may meanwhile prepare another event on this thread.
        SCRATCH.with(|scratch| match scratch.try_borrow_mut() {
            Ok(mut scratch) => work(&mut scratch),
            Err(_) => work(&mut Default::default()),
        });

        let needs_graph = |query: u32| self.needs_graph[query as usize];
        let is_kept =
            is_wanted || self.keeps_all || arrivals.iter().any(|it| needs_graph(it.query));
        let event = is_kept.then(|| Arc::new(event));
        if let Some(event) = &event {
            for arrival in arrivals.iter_mut().filter(|arrival| needs_graph(arrival.query)) {
                arrival.event.get_or_insert_with(|| Arc::clone(event));
            }
        }
        Prepared { end, generation: 0, arrivals, event, notices }
    }
}

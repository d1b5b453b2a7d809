//! The core that every interface drives: events and clock ticks go in, results and snapshots come out.
//!
//! It does no I/O and reads no wall clock, and its results are the same for any number of threads
//! and any batching.

mod admission;
#[cfg(feature = "server")]
mod adopt;
mod batch;
mod compile;
mod diagnose;
mod explain;
mod network;
mod operator;
mod ordered;
mod prepare;
mod query;
mod registry;
mod respell;
mod settings;
mod snapshot;
#[cfg(feature = "cluster")]
mod spread;
mod summary;
mod ties;
mod update;

use std::collections::VecDeque;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::explain::Notation;
use self::network::Network;
pub use self::prepare::{Notice, Prepared, Preparer};
use self::query::Query;
pub use self::settings::{Keep, Settings};
pub use self::snapshot::{RestoreError, Restored};
#[cfg(feature = "cluster")]
pub(crate) use self::spread::{Halt, Holdings, Placement, Portion};
pub use self::summary::{OpenRun, QuerySummary, StepSummary, Summary};
use crate::enrich::Knowledge;
use crate::limits::Limits;
use crate::matcher::History;
use crate::model::{Event, Term, Time};
use crate::plan::Functions;
use crate::results::{Due, Match, Moment, Phase};

/// How many pushed events are gathered before they are processed together: enough to be worth
/// sharing out, or on one thread few enough to stay in its cache.
const BATCH: usize = 4096;
const BATCH_ALONE: usize = 255;

/// Runs queries over events that come in stream order.
///
/// ```
/// use fyke::model::{Event, Term, Time, Triple};
/// use fyke::{Engine, QueryText, Settings};
///
/// let mut engine = Engine::new(Settings::default());
/// engine.register(&QueryText::new("rise.fyke", "
///     SELECT ?from ?to WITHIN 1 MINUTE WHERE {
///         SEQ(A, B)
///         DEFINE A { [] <urn:value> ?from }
///         DEFINE B { [] <urn:value> ?to FILTER(?to > ?from) }
///     }"))?;
///
/// for (second, value) in [(0, 5), (1, 3), (2, 4)] {
///     let reading = Triple::new(Term::blank("o"), Term::iri("urn:value"), Term::from(value));
///     engine.push(Event::new(Term::blank("e"), Time(second * 1_000_000), vec![reading]))?;
/// }
/// let rises: Vec<_> = engine.results().collect();
/// assert_eq!(rises.len(), 1);
/// assert_eq!(rises[0].get("from"), Some(&Term::from(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Engine {
    functions: Functions,
    limits: Limits,
    keep: Keep,
    history: Option<Arc<dyn History>>,
    /// The knowledge as it was given, and as updates have left it.
    given: Arc<Knowledge>,
    knowledge: Arc<Knowledge>,
    queries: Vec<Query>,
    /// Worked out again after the queries or the knowledge are changed from outside.
    network: Option<Arc<Network>>,
    generation: u32,
    /// How many updates queries have made.
    updates: u64,
    clock: Moment,
    events: u64,
    pending: Vec<Event>,
    results: VecDeque<std::vec::IntoIter<(Due, Match)>>,
    kept: Vec<Arc<Event>>,
    notices: prepare::Notices,
}

/// Why an event was not taken. The engine is as it was.
#[derive(Debug, thiserror::Error)]
pub enum EventError {
    /// Events must be pushed in stream order.
    #[error(
        "an event that ends at {end} came when the clock had reached {clock}; push events in the order of their ends"
    )]
    Late {
        /// The event's end.
        end: Time,
        /// The latest end so far, or where [`Engine::advance`] put the clock.
        clock: Time,
    },
    /// The interval is the wrong way round.
    #[error("the event {0} ends before it starts")]
    Backwards(Term),
    /// The events come from an outdated [`Preparer`].
    #[error(
        "these events were prepared before the queries or the knowledge changed; get a new Preparer"
    )]
    Stale,
}

impl Engine {
    /// An engine with no queries.
    pub fn new(Settings { knowledge, functions, limits, keep }: Settings) -> Self {
        let knowledge = Arc::new(knowledge);
        Self {
            functions,
            limits,
            keep,
            history: None,
            given: Arc::clone(&knowledge),
            knowledge,
            queries: Vec::new(),
            network: None,
            generation: 0,
            updates: 0,
            clock: Moment::START,
            events: 0,
            pending: Vec::new(),
            results: VecDeque::new(),
            kept: Vec::new(),
            notices: prepare::Notices::default(),
        }
    }

    /// Takes the next event in stream order.
    #[inline]
    pub fn push(&mut self, event: Event) -> Result<(), EventError> {
        if event.interval.start > event.interval.end {
            return Err(EventError::Backwards(event.name));
        }
        let reached =
            self.pending.last().map_or(self.clock, |last| Phase::Events.at(last.interval.end));
        check_order(reached, event.interval.end)?;
        self.pending.push(event);
        if self.pending.len() == BATCH || self.pending.len() == BATCH_ALONE && self.works_alone() {
            self.flush();
        }
        Ok(())
    }

    /// The stateless half of the engine, for threads that read events to run as they go. It is good
    /// until a query is added or removed, or the knowledge is changed from outside.
    pub fn preparer(&mut self) -> Preparer {
        self.flush();
        self.network().preparer.clone()
    }

    /// Takes the next events in stream order, as a [`Preparer`] left them.
    pub fn push_prepared(&mut self, batch: Vec<Prepared>) -> Result<(), EventError> {
        self.flush();
        batch.iter().try_fold(self.clock, |reached, prepared| {
            match prepared.generation == self.generation {
                true => check_order(reached, prepared.end()),
                false => Err(EventError::Stale),
            }
        })?;
        self.process(batch, true);
        Ok(())
    }

    /// Promises that no more events will end at or before `time`, so that deadlines pass and
    /// windows close. A time that the clock has passed changes nothing.
    pub fn advance(&mut self, time: Time) {
        self.flush();
        // The last moment is kept for the end of the input.
        self.tick(Phase::Deadlines.at(time.min(Time(Time::MAX.0 - 1))));
    }

    /// Says that the input has ended. Held matches are reported and windows that hold events close,
    /// but the clock does not move: runs that wait for an absence are counted and dropped.
    pub fn finish(&mut self) {
        self.flush();
        self.close();
    }

    /// Takes the results so far, in the order in which they fell due.
    pub fn results(&mut self) -> impl Iterator<Item = Match> {
        self.flush();
        std::iter::from_fn(|| {
            loop {
                match self.results.front_mut()?.next() {
                    Some((_, found)) => return Some(found),
                    None => drop(self.results.pop_front()),
                }
            }
        })
    }

    /// Under [`Keep::All`], takes the input events so far, with all their inferences.
    pub fn kept_events(&mut self) -> Vec<Arc<Event>> {
        self.flush();
        std::mem::take(&mut self.kept)
    }

    /// Takes the reports of events that the rules found inconsistent, or gave up on. At most 1,000
    /// wait here; [`Summary::notices`] counts them all.
    pub fn notices(&mut self) -> Vec<Notice> {
        self.flush();
        std::mem::take(&mut self.notices.waiting)
    }

    /// The time up to which input has been processed; `None` before any.
    pub fn clock(&mut self) -> Option<Time> {
        self.flush();
        (self.clock > Moment::START).then_some(self.clock.time)
    }

    /// The knowledge as updates have left it.
    pub fn knowledge(&mut self) -> &Knowledge {
        self.flush();
        &self.knowledge
    }

    /// Gives `GRAPH fyke:archive` something to read. Without this it is empty.
    pub fn set_history(&mut self, history: Arc<dyn History>) {
        self.flush();
        self.history = Some(history);
    }

    /// Each query costs something for each batch, which many of them make up for with larger ones.
    fn works_alone(&self) -> bool {
        rayon::current_num_threads() == 1 && self.queries.len() < BATCH_ALONE / 8
    }

    fn flush(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let network = self.network();
        let preparer = &network.preparer;
        let batch = match self.pending.len() <= BATCH_ALONE || rayon::current_num_threads() == 1 {
            true => preparer.prepare_all(self.pending.drain(..)),
            false => self.pending.par_drain(..).map(|event| preparer.prepare(event)).collect(),
        };
        self.process(batch, false);
    }

    fn network(&mut self) -> Arc<Network> {
        if self.network.is_none() {
            self.queries
                .iter_mut()
                .for_each(|query| query.refresh(&self.functions, &self.knowledge));
        }
        let wire =
            || Arc::new(Network::new(&self.queries, &self.knowledge, self.keep, self.generation));
        Arc::clone(self.network.get_or_insert_with(wire))
    }

    fn rewire(&mut self) {
        self.network = None;
        self.generation = self.generation.wrapping_add(1);
    }
}

#[inline]
fn check_order(reached: Moment, end: Time) -> Result<Moment, EventError> {
    let moment = Phase::Events.at(end);
    if moment < reached { Err(EventError::Late { end, clock: reached.time }) } else { Ok(moment) }
}

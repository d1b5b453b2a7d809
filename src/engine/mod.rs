//! The core that every interface drives: events and clock ticks go in, results and snapshots come out.
//!
//! It does no I/O and reads no wall clock, and its results are the same for any number of threads
//! and any batching.

#[cfg(feature = "server")]
mod adopt;
mod batch;
mod diagnose;
mod explain;
mod network;
mod operator;
mod ordered;
mod prepare;
mod query;
mod respell;
mod settings;
mod snapshot;
#[cfg(feature = "cluster")]
mod spread;
mod summary;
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
use crate::language::{Diagnostic, QueryText};
use crate::limits::Limits;
use crate::matcher::History;
use crate::model::{Event, Term, Time};
use crate::plan::Functions;
use crate::results::{Match, Moment, Phase, Shape};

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
    results: VecDeque<std::vec::IntoIter<(crate::results::Due, Match)>>,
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

    /// Adds a query, which sees the events pushed from now on. Gives its shape and any warnings.
    pub fn register(
        &mut self,
        text: &QueryText,
    ) -> Result<(Arc<Shape>, Vec<Diagnostic>), Diagnostic> {
        self.flush();
        let (query, warnings) = Query::compile(text, &self.functions, &self.knowledge)?;
        network::admit(&query, &self.queries)?;
        let shape = Arc::clone(query.shape());
        self.queries.push(query);
        self.rewire();
        Ok((shape, warnings))
    }

    /// Removes a query, and gives the summary that it ends with.
    pub fn unregister(&mut self, name: &Term) -> Option<QuerySummary> {
        self.flush();
        let query =
            self.queries.remove(self.queries.iter().position(|query| query.name() == name)?);
        self.rewire();
        Some(query.summary(&self.knowledge, self.clock.time))
    }

    /// Pauses or resumes a query, and gives how many open runs or windows that dropped: with events
    /// missing, neither an absence nor a total could be trusted. `None` if there is no such query.
    pub fn set_paused(&mut self, name: &Term, is_paused: bool) -> Option<usize> {
        self.flush();
        let query = self.queries.iter_mut().find(|query| query.name() == name)?;
        query.state.is_paused = is_paused;
        let dropped = if is_paused { query.operator.open(self.clock.time) } else { 0 };
        if is_paused {
            query.operator.clear();
        }
        Some(dropped)
    }

    /// Refuses a stream that only a query could produce, if none does. Call it when all are registered.
    pub fn check_streams(&self) -> Result<(), Diagnostic> {
        network::check_streams(&self.queries)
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

    /// The shapes of the queries, in the order of registration.
    pub fn shapes(&self) -> impl Iterator<Item = &Arc<Shape>> {
        self.queries.iter().map(Query::shape)
    }

    /// The shapes of the queries whose results are the answer: no updates, and none that another reads.
    pub fn final_shapes(&self) -> impl Iterator<Item = &Arc<Shape>> {
        let is_final = |query: &&Query| {
            !query.is_update() && self.queries.iter().all(|reader| !reader.reads_results_of(query))
        };
        self.queries.iter().filter(is_final).map(Query::shape)
    }

    /// The streams that queries name and no query produces, each once.
    pub fn input_streams(&self) -> Vec<Term> {
        let mut streams: Vec<_> = self
            .queries
            .iter()
            .flat_map(|query| &query.streams)
            .map(|stream| stream.value.clone())
            .collect();
        streams.retain(|stream| {
            *stream != *crate::model::vocab::fyke::CHANGES
                && self.queries.iter().all(|query| query.name() != stream)
        });
        streams.sort();
        streams.dedup();
        streams
    }

    /// The stream of an input that names none: the one that the queries read, or else `fyke:input`.
    pub fn default_stream(&self) -> Term {
        match &self.input_streams()[..] {
            [only] => only.clone(),
            _ => crate::model::vocab::fyke::INPUT.clone(),
        }
    }

    /// Whether some Tail reads `fyke:archive`, and so needs [`Self::set_history`].
    pub fn reads_archive(&self) -> bool {
        self.queries.iter().any(|query| query.reads_archive())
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
        let prepare = |event| network.preparer.prepare(event);
        let batch = match self.pending.len() <= BATCH_ALONE || rayon::current_num_threads() == 1 {
            true => self.pending.drain(..).map(prepare).collect(),
            false => self.pending.par_drain(..).map(prepare).collect(),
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

//! Runs the queries that depend on each other one event at a time.
//!
//! All of them see an event under the same knowledge. Then their results come out, and their
//! updates run, in the order of the queries. Then each result that is read, and each change, is an
//! event in its turn, before anything later. Only the queries that an event or an alarm concerns
//! are visited.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::batch::Results;
use super::network::Network;
use super::operator::{Environment, Operator};
use super::query::Query;
use super::{Engine, Keep, Prepared, update};
use crate::model::{Event, Time};
use crate::results::{Due, Moment, Phase};
use crate::steps::Arrival;

pub(super) struct Turns<'a> {
    engine: &'a mut Engine,
    network: &'a Network,
    /// What set off the results that are now coming.
    due: Due,
    /// By query number: its alarm, as far as `agenda` knows.
    alarms: Vec<Moment>,
    /// An entry that disagrees with `alarms` is out of date.
    agenda: BinaryHeap<Reverse<(Moment, usize)>>,
    /// The queries that may have results.
    stirred: Vec<usize>,
    /// The results and changes that are still to be read, the next one last.
    derived: Vec<Event>,
    results: Results,
}

impl<'a> Turns<'a> {
    pub fn new(engine: &'a mut Engine, network: &'a Network) -> Self {
        Self {
            alarms: vec![Moment::END; engine.queries.len()],
            engine,
            network,
            due: Moment::START.into(),
            agenda: BinaryHeap::new(),
            stirred: Vec::new(),
            derived: Vec::new(),
            results: Vec::new(),
        }
    }

    pub fn into_results(self) -> Results {
        self.results
    }

    /// Takes a batch, and lets time pass up to the engine's clock.
    pub fn run(&mut self, batch: &mut [Prepared]) {
        let Some(ordered) = &self.network.ordered else { return };
        ordered.members.iter().for_each(|&query| self.note_alarm(query));
        for (index, prepared) in (0..).zip(batch) {
            let moment = Phase::Events.at(prepared.end);
            self.ring_until(moment);
            self.due = Due { moment, index };
            self.deliver(&mut prepared.arrivals);
            if let Some(stage) = &ordered.deferred
                && let Some(event) = prepared.event.take()
            {
                let event = Arc::unwrap_or_clone(event);
                let mut late = stage.run(event, true, false, &self.engine.knowledge);
                self.deliver(&mut late.arrivals);
                prepared.event = late.event;
                prepared.notices = late.notices.or(prepared.notices.take());
            }
            self.follow_up();
        }
        self.ring_until(self.engine.clock);
    }

    /// The end of the input. A query ends when all that feed it have.
    pub fn close(&mut self) {
        self.due = Moment::END.into();
        let network = self.network;
        let alone = network.independent.iter().map(std::slice::from_ref);
        let together = network.ordered.iter().flat_map(|ordered| &ordered.endings);
        for queries in alone.chain(together.map(Vec::as_slice)) {
            while let Some((moment, due)) = self.last_alarms(queries) {
                self.ring(moment, due);
            }
            queries.iter().for_each(|&query| self.ring(Moment::END, [query]));
        }
    }

    /// The next close that the end of the input brings, and the queries that have it. A window goes
    /// on closing as usual for as long as one that feeds it does.
    fn last_alarms(&mut self, queries: &[usize]) -> Option<(Moment, Vec<usize>)> {
        let (all, ordered) = (&mut self.engine.queries, self.network.ordered.as_ref());
        let (mut alarms, mut feeders) = (Vec::new(), Vec::<usize>::new());
        for &query in queries {
            let is_fed = feeders.iter().any(|&feeder| all[query].fed_by(&all[feeder]).is_some());
            let operator = &mut all[query].operator;
            let alarm = if is_fed { operator.alarm() } else { operator.last_alarm() };
            let is_read = ordered.is_some_and(|ordered| ordered.is_read[query]);
            if (is_fed || alarm < Moment::END) && (is_read || all[query].is_update()) {
                feeders.push(query);
            }
            alarms.push((alarm, query));
        }
        let (moment, _) = *alarms.iter().min()?;
        let due = alarms.iter().filter(|(alarm, _)| *alarm == moment).map(|&(_, query)| query);
        (moment < Moment::END).then(|| (moment, due.collect()))
    }

    fn ring_until(&mut self, clock: Moment) {
        while let Some(&Reverse((moment, _))) = self.agenda.peek().filter(|next| next.0.0 <= clock)
        {
            let mut due = smallvec::SmallVec::<usize, 4>::new();
            while let Some(&Reverse((_, query))) =
                self.agenda.peek().filter(|next| next.0.0 == moment)
            {
                self.agenda.pop();
                if self.alarms[query] == moment {
                    self.alarms[query] = Moment::END;
                    due.push(query);
                }
            }
            self.due = self.due.max(moment.into());
            self.ring(moment, due);
        }
    }

    fn ring(&mut self, moment: Moment, queries: impl IntoIterator<Item = usize>) {
        let backlog = self.engine.limits.check_backlog(self.results.len());
        for query in queries {
            self.with(query, |query, environment| {
                query.ring(environment, moment);
                // Only windows can go on reporting with no input.
                if moment.phase == Phase::Closes {
                    query.stop_if(backlog.clone());
                }
            });
            self.stirred.push(query);
        }
        self.follow_up();
    }

    fn note_alarm(&mut self, query: usize) {
        let alarm = self.engine.queries[query].operator.alarm();
        if std::mem::replace(&mut self.alarms[query], alarm) != alarm && alarm < Moment::END {
            self.agenda.push(Reverse((alarm, query)));
        }
    }

    fn deliver(&mut self, arrivals: &mut [Arrival]) {
        // Shared sub-queries interleave them, and a query must take an event as one.
        arrivals.sort_by_key(|arrival| arrival.query);
        for own in arrivals.chunk_by(|a, b| a.query == b.query) {
            let query = own[0].query as usize;
            if self.network.independent.binary_search(&query).is_err() {
                self.with(query, |query, environment| query.take(environment, own.iter()));
                self.stirred.push(query);
            }
        }
    }

    /// Reports what has fallen due, and hands on all that it leads to.
    fn follow_up(&mut self) {
        self.report();
        while let Some((event, ordered)) = self.derived.pop().zip(self.network.ordered.as_ref()) {
            let mut prepared = ordered.derived.run(event, false, false, &self.engine.knowledge);
            self.engine.notices.add(prepared.notices.into_iter().flatten());
            // The windows of a held match's own time may have closed, so it counts from now.
            let now = self.due.moment.min(self.engine.clock).time;
            for arrival in &mut prepared.arrivals {
                if let Operator::Window(..) = self.engine.queries[arrival.query as usize].operator {
                    arrival.interval.end = Time::max(arrival.interval.end, now);
                }
            }
            self.deliver(&mut prepared.arrivals);
            self.report();
        }
    }

    fn report(&mut self) {
        let (ordered, waiting) = (self.network.ordered.as_ref(), self.derived.len());
        let announces = ordered.is_some_and(|ordered| ordered.changes_are_read);
        self.stirred.sort_unstable_by_key(|&query| Reverse(query));
        while let Some(query) = self.stirred.pop() {
            let is_read = ordered.is_some_and(|ordered| ordered.is_read[query]);
            while let Some(found) = self.with(query, Query::next_result) {
                let change = match self.engine.queries[query].is_update() {
                    true => update::apply(self.engine, &found, announces),
                    false => Ok(None),
                };
                match change {
                    Ok(change) => {
                        self.derived.extend(is_read.then(|| found.to_event()));
                        self.derived.extend(change);
                        self.results.push((self.due, found));
                    }
                    Err(stop) => self.engine.queries[query].stop_if(Err(stop)),
                }
            }
            self.note_alarm(query);
        }
        self.derived[waiting..].reverse();
    }

    fn with<T>(&mut self, query: usize, act: impl FnOnce(&mut Query, Environment<'_>) -> T) -> T {
        let Engine { queries, knowledge, history, limits, keep, updates, generation, .. } =
            &mut *self.engine;
        let query = &mut queries[query];
        let environment = Environment {
            knowledge: knowledge.graph(),
            epoch: *updates << u32::BITS | u64::from(*generation),
            history: history.as_deref(),
            limits,
            keeps_events: *keep != Keep::Nothing,
            is_sorted: query.streams.is_empty(),
        };
        act(query, environment)
    }
}

//! Runs the queries that depend on each other one event at a time.
//!
//! All of them see an event under the same knowledge. Then their results come out, and their
//! updates run, in the order of the queries. Then each result that is read, and each change, is an
//! event in its turn, before anything later.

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
    results: Results,
}

impl<'a> Turns<'a> {
    pub fn new(engine: &'a mut Engine, network: &'a Network) -> Self {
        Self { engine, network, due: Moment::START.into(), results: Vec::new() }
    }

    pub fn into_results(self) -> Results {
        self.results
    }

    /// Takes a batch, and lets time pass up to the engine's clock.
    pub fn run(&mut self, batch: &mut [Prepared]) {
        let Some(ordered) = &self.network.ordered else { return };
        for (index, prepared) in (0..).zip(batch) {
            let moment = Phase::Events.at(prepared.end);
            self.ring_until(moment);
            self.due = Due { moment, index };
            let late = ordered
                .deferred
                .as_ref()
                .zip(prepared.event.take_if(|_| ordered.deferred.is_some()));
            let late = late.map(|(stage, event)| {
                stage.run(Arc::unwrap_or_clone(event), true, false, &self.engine.knowledge)
            });
            self.deliver([
                &prepared.arrivals[..],
                late.as_ref().map_or(&[], |late| &late.arrivals),
            ]);
            if let Some(late) = late {
                prepared.event = late.event;
                prepared.notices = late.notices.or(prepared.notices.take());
            }
        }
        self.ring_until(self.engine.clock);
    }

    /// The end of the input. A query closes when all that feed it have.
    pub fn close(&mut self) {
        self.due = Moment::END.into();
        let network = self.network;
        self.ring_while(Operator::last_alarm, Phase::Closes.at(Time::MAX));
        for &query in network
            .independent
            .iter()
            .chain(network.ordered.iter().flat_map(|ordered| &ordered.upstream_first))
        {
            self.with(query, |query, environment| query.ring(environment, Moment::END));
            self.report(&[query]);
        }
    }

    fn members(&self) -> &'a [usize] {
        self.network.ordered.as_ref().map_or(&[], |ordered| &ordered.members)
    }

    fn ring_until(&mut self, clock: Moment) {
        self.ring_while(|operator| operator.alarm(), clock);
    }

    fn ring_while(&mut self, alarm: fn(&mut Operator) -> Moment, clock: Moment) {
        let members = self.members();
        while let Some(moment) = members
            .iter()
            .map(|&query| alarm(&mut self.engine.queries[query].operator))
            .min()
            .filter(|&moment| moment <= clock)
        {
            self.due = self.due.max(moment.into());
            let backlog = self.engine.limits.check_backlog(self.results.len());
            for &query in members {
                if self.engine.queries[query].operator.alarm() == moment {
                    self.with(query, |query, environment| query.ring(environment, moment));
                    self.engine.queries[query].stop_if(backlog.clone());
                }
            }
            self.report(members);
        }
    }

    fn deliver(&mut self, arrivals: [&[Arrival]; 2]) {
        for &number in self.members() {
            let own =
                arrivals.into_iter().flatten().filter(|arrival| arrival.query as usize == number);
            self.with(number, |query, environment| query.take(environment, own));
        }
        if arrivals.iter().any(|arrivals| !arrivals.is_empty()) {
            self.report(self.members());
        }
    }

    /// Recurses as deep as the longest chain of queries.
    fn report(&mut self, queries: &[usize]) {
        let ordered = self.network.ordered.as_ref();
        let mut derived = Vec::<Event>::new();
        for &query in queries {
            while let Some(found) = self.with(query, Query::next_result) {
                derived.extend(
                    ordered.filter(|ordered| ordered.is_read[query]).map(|_| found.to_event()),
                );
                if self.engine.queries[query].is_update() {
                    let announces = ordered.is_some_and(|ordered| ordered.changes_are_read);
                    let applied = update::apply(self.engine, &found, announces)
                        .map(|change| derived.extend(change));
                    self.engine.queries[query].stop_if(applied);
                }
                self.results.push((self.due, found));
            }
        }
        for (event, ordered) in derived.into_iter().zip(ordered.into_iter().cycle()) {
            let prepared = ordered.derived.run(event, false, false, &self.engine.knowledge);
            self.engine.notices.add(prepared.notices.into_iter().flatten());
            self.deliver([&prepared.arrivals, &[]]);
        }
    }

    fn with<T>(&mut self, query: usize, act: impl FnOnce(&mut Query, Environment<'_>) -> T) -> T {
        let Engine { queries, knowledge, history, limits, keep, updates, generation, .. } =
            &mut *self.engine;
        let query = &mut queries[query];
        let environment = Environment {
            knowledge: knowledge.graph(),
            epoch: *updates + u64::from(*generation),
            history: history.as_deref(),
            limits,
            keeps_events: *keep != Keep::Nothing,
            is_sorted: query.streams.is_empty(),
        };
        act(query, environment)
    }
}

//! Hands a batch, or the passing of time, to the queries, and puts their results in order.

use rayon::prelude::*;

use super::operator::Environment;
use super::ordered::Turns;
use super::query::Query;
use super::{Engine, Keep, Prepared};
use crate::matcher::Indexed;
use crate::results::{Due, Match, Moment, Phase, Stretch};

impl Engine {
    pub(super) fn process(&mut self, mut batch: Vec<Prepared>, is_pool_busy: bool) {
        let Some(last) = batch.last() else { return };
        self.clock = Phase::Events.at(last.end);
        self.events += batch.len() as u64;
        self.run(&mut batch, is_pool_busy);
        for prepared in &mut batch {
            if let Some(notices) = prepared.notices.take() {
                self.notices.add(notices);
            }
            if self.keep == Keep::All {
                self.kept.extend(prepared.event.take());
            }
        }
    }

    pub(super) fn tick(&mut self, moment: Moment) {
        if moment > self.clock {
            self.clock = moment;
            self.run(&mut [], false);
        }
    }

    /// At the end of the input the clock stands still, so all is done in turn.
    pub(super) fn close(&mut self) {
        let network = self.network();
        let mut turns = Turns::new(self, &network);
        turns.close();
        let results = turns.into_results();
        self.results.push_back(results.into_iter());
    }

    /// Runs every query on a batch, and up to the clock.
    fn run(&mut self, batch: &mut [Prepared], is_pool_busy: bool) {
        let network = self.network();
        let mut arrivals: Vec<Vec<Indexed<'_>>> = vec![Vec::new(); self.queries.len()];
        for (index, prepared) in (0..).zip(&*batch) {
            prepared
                .arrivals
                .iter()
                .for_each(|arrival| arrivals[arrival.query as usize].push((index, arrival)));
        }
        let environment = Environment {
            knowledge: network.preparer.knowledge.graph(),
            epoch: self.generation.into(),
            history: self.history.as_deref(),
            limits: &self.limits,
            keeps_events: self.keep != Keep::Nothing,
            is_sorted: true,
        };
        let stretch = Stretch { events: batch.len(), clock: self.clock, is_pool_busy };
        let work =
            |(number, query): (usize, &mut Query)| match network.independent.binary_search(&number)
            {
                Ok(_) => query.process(environment, &arrivals[number], stretch),
                Err(_) => Vec::new(),
            };
        let is_shared =
            network.independent.len().min(rayon::current_num_threads()) > 1 && batch.len() > 64;
        let mut lists: Vec<_> = match is_shared {
            true => self.queries.par_iter_mut().enumerate().map(work).collect(),
            false => self.queries.iter_mut().enumerate().map(work).collect(),
        };

        if network.ordered.is_some() {
            let mut turns = Turns::new(self, &network);
            turns.run(batch);
            lists.push(turns.into_results());
        }
        let results = crate::results::merge(lists, |_, _| std::cmp::Ordering::Equal);
        if !results.is_empty() {
            self.results.push_back(results.into_iter());
        }
    }
}

/// Results with when they fell due.
pub(super) type Results = Vec<(Due, Match)>;

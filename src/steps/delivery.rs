//! Puts the solutions of one event into arrivals: one for each query and key.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Arrival, Arrivals, Progress, Reader, route};
use crate::model::Event;
use crate::plan::Row;
use crate::rewrite::SubQuery;

/// Up to this many arrivals of one event are searched one by one.
const FEW: usize = 8;

/// Where each query and route has its arrival, after the first [`FEW`].
pub(super) type Places = HashMap<(u32, Option<u64>), usize>;

/// A step of a query.
pub(super) struct Recipient {
    query: u32,
    step: usize,
    /// How many of its columns are the route's, unless its solutions concern every key.
    routing: Option<usize>,
    needs_name: bool,
    reader: Arc<Reader>,
}

pub(super) struct Delivery<'a> {
    event: &'a Event,
    arrivals: &'a mut Arrivals,
    places: &'a mut Places,
}

impl Recipient {
    pub fn new(query: usize, step: usize, reader: &Arc<Reader>) -> Self {
        let intake = &reader.intake;
        Self {
            query: query as u32,
            step,
            routing: intake.subqueries[step].routed.then_some(intake.routing),
            needs_name: intake.needs_name[step],
            reader: Arc::clone(reader),
        }
    }

    #[inline]
    pub fn subquery(&self) -> &SubQuery {
        &self.reader.intake.subqueries[self.step]
    }

    #[inline]
    pub fn progress(&self) -> &Progress {
        &self.reader.progress[self.step]
    }
}

impl<'a> Delivery<'a> {
    /// There must be no arrivals yet.
    #[inline]
    pub fn new(event: &'a Event, arrivals: &'a mut Arrivals, places: &'a mut Places) -> Self {
        places.clear();
        Self { event, arrivals, places }
    }

    #[inline(always)]
    pub fn add<'b>(&mut self, recipient: &Recipient, solutions: impl Iterator<Item = &'b Row>) {
        let (event, mut is_first) = (self.event, true);
        for solution in solutions {
            let route = match recipient.routing.map(|columns| route(&solution[..columns])) {
                // A solution with no key is in no partition.
                Some(None) => continue,
                route => route.flatten(),
            };
            let arrival = self.arrival(recipient, route);
            if recipient.needs_name && arrival.name.is_none() {
                arrival.name = Some(event.name.clone());
            }
            arrival.add(recipient.step, std::mem::take(&mut is_first), solution);
        }
    }

    /// Tells a query that a step had too many solutions.
    #[cold]
    pub fn refuse(&mut self, recipient: &Recipient) {
        self.arrival(recipient, None);
        let own = self.arrivals.iter_mut().filter(|arrival| arrival.query == recipient.query);
        own.for_each(|arrival| arrival.is_excessive = true);
    }

    #[inline(always)]
    fn arrival(&mut self, recipient: &Recipient, route: Option<u64>) -> &mut Arrival {
        let (query, count) = (recipient.query, self.arrivals.len());
        let place = if count == 0 { 0 } else { self.place(query, route) };
        if place == count {
            let digest = self.arrivals.first().map_or_else(|| self.event.digest(), |it| it.digest);
            let intake = &recipient.reader.intake;
            self.arrivals.push(Arrival::new(query, route, self.event, digest, intake));
        }
        &mut self.arrivals[place]
    }

    /// Where the arrival for a query and a route is, or is to go.
    fn place(&mut self, query: u32, route: Option<u64>) -> usize {
        let (count, mut few) = (self.arrivals.len(), self.arrivals.iter().take(FEW));
        match few.position(|arrival| (arrival.query, arrival.route) == (query, route)) {
            Some(place) => place,
            None if count < FEW => count,
            None => *self.places.entry((query, route)).or_insert(count),
        }
    }
}

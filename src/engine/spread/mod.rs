//! One engine's work, spread over the processes of a cluster.
//!
//! Each process has an engine with all the queries, and is given only the arrivals of the key groups
//! that it holds. It numbers the events that it is given by itself: a run compares positions only
//! within its group, where their order is the stream's.

mod holdings;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::holdings::Holdings;
use super::operator::Operator;
use super::{Engine, Keep, Notice, Prepared, Preparer};
use crate::model::{Event, Time};
use crate::read::source::Seat;
use crate::results::{Match, Moment, Phase};
use crate::steps::{Arrival, Arrivals};

/// The process that runs the queries that take events in turn, and so has the knowledge's updates.
const FIRST: usize = 0;

/// Which process holds what.
pub(crate) struct Placement {
    seat: Seat,
    /// By query and key group, the process.
    holders: Vec<Vec<usize>>,
    /// Whether [`FIRST`] must see each event whole, under the knowledge as it is then.
    defers: bool,
    keeps_all: bool,
    generation: u32,
}

/// What one process needs of an event that another has read.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Portion {
    arrivals: Arrivals,
    whole: Option<Box<Whole>>,
}

/// The event itself, which travels once however many arrivals hold it.
#[derive(Default, Serialize, Deserialize)]
struct Whole {
    event: Option<Arc<Event>>,
    /// The indexes of the arrivals that hold it.
    holders: Vec<u32>,
    notices: Option<Box<[Notice]>>,
}

impl Portion {
    #[inline]
    fn add(&mut self, mut arrival: Arrival) {
        if let Some(event) = arrival.event.take() {
            let whole = self.whole.get_or_insert_default();
            whole.event = Some(event);
            whole.holders.push(self.arrivals.len() as u32);
        }
        self.arrivals.push(arrival);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.arrivals.is_empty() && self.whole.is_none()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.arrivals.clear();
        self.whole = None;
    }
}

impl Placement {
    /// Makes of a portion what the engine takes.
    #[inline]
    pub fn receive(&self, end: Time, Portion { mut arrivals, whole }: Portion) -> Prepared {
        let Whole { event, holders, notices } = whole.map(|whole| *whole).unwrap_or_default();
        for holder in holders {
            arrivals.get_mut(holder as usize).into_iter().for_each(|it| it.event = event.clone());
        }
        // Otherwise the process that read it keeps it.
        let event = event.filter(|_| self.defers && self.seat.index == FIRST);
        Prepared { end, generation: self.generation, arrivals, event, notices }
    }

    /// Whether the engine has anything to do with what is left of an event.
    #[inline]
    pub fn is_of_use(&self, prepared: &Prepared) -> bool {
        !prepared.arrivals.is_empty() || prepared.notices.is_some() || self.is_held(prepared)
    }

    /// Whether the event will be among [`Engine::kept_events`].
    pub fn is_kept(&self, prepared: &Prepared) -> bool {
        self.keeps_all && prepared.event.is_some()
    }

    fn is_held(&self, prepared: &Prepared) -> bool {
        (self.defers || self.keeps_all) && prepared.event.is_some()
    }
}

impl Engine {
    /// Key groups go round the processes, each query's from where the last one's stopped.
    pub(crate) fn placement(&mut self, seat: Seat) -> Placement {
        let network = self.network();
        let mut round = (0..seat.of).cycle();
        let holders = self.queries.iter().enumerate().map(|(number, query)| {
            let groups = match &query.operator {
                Operator::Pattern(_, matcher) => matcher.groups(),
                Operator::Window(..) => 1,
            };
            match network.independent.contains(&number) {
                true => round.by_ref().take(groups).collect(),
                false => vec![FIRST; groups],
            }
        });
        Placement {
            seat,
            holders: holders.collect(),
            defers: network.preparer.defers,
            keeps_all: self.keep == Keep::All,
            generation: self.generation,
        }
    }

    /// Moves what other processes need of an event into their portions, which must be empty, and
    /// calls `concerns` at least once with each of those processes.
    #[inline]
    pub(crate) fn divide(
        &self,
        placement: &Placement,
        prepared: &mut Prepared,
        portions: &mut [Portion],
        mut concerns: impl FnMut(usize),
    ) {
        let own = placement.seat.index;
        let holders = |arrival: &Arrival| {
            let all = &placement.holders[arrival.query as usize];
            match &self.queries[arrival.query as usize].operator {
                Operator::Pattern(_, matcher) => &all[matcher.groups_of(arrival)],
                Operator::Window(..) => &all[..],
            }
        };
        if prepared.arrivals.iter().any(|arrival| holders(arrival) != [own]) {
            for mut arrival in std::mem::take(&mut prepared.arrivals) {
                let mut give = |process: usize, arrival| match process == own {
                    true => prepared.arrivals.push(arrival),
                    false => {
                        portions[process].add(arrival);
                        concerns(process);
                    }
                };
                let Some((&first, others)) = holders(&arrival).split_first() else { continue };
                for &process in others.iter().take(placement.seat.of - 1) {
                    if process != first {
                        give(process, arrival.clone());
                        arrival.fits.iter_mut().for_each(|fit| fit.is_first = false);
                    }
                }
                give(first, arrival);
            }
        }
        if placement.defers && own != FIRST && prepared.event.is_some() {
            let whole = portions[FIRST].whole.get_or_insert_default();
            (whole.event, whole.notices) = (prepared.event.take(), prepared.notices.take());
            concerns(FIRST);
        }
    }

    /// Moves the clock as an event at `time` does that concerns only other processes.
    pub(crate) fn pass_event(&mut self, time: Time) {
        self.tick(Phase::Events.at(time));
    }

    /// Takes the results so far, each with when it fell due.
    pub(crate) fn due_results(&mut self) -> impl Iterator<Item = (Moment, Match)> + use<> {
        let results = std::mem::take(&mut self.results);
        results.into_iter().flatten().map(|(due, found)| (due.moment, found))
    }

    /// Sets the count of input events, which no one engine of a cluster sees all of.
    pub(crate) fn set_events(&mut self, events: u64) {
        self.events = events;
    }

    /// A hash of what each query may use.
    pub(crate) fn limits_digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(format!("{:?}", self.limits).as_bytes())
    }
}

impl Preparer {
    /// What is left of an event that no query is to see.
    pub(crate) fn nothing(&self, end: Time) -> Prepared {
        let (generation, arrivals) = (self.generation, Arrivals::new());
        Prepared { end, generation, arrivals, event: None, notices: None }
    }
}

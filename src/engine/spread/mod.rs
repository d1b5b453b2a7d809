//! One engine's work, spread over the processes of a cluster.
//!
//! Each process has an engine with all the queries, and is given only the arrivals of the key groups
//! that it holds. It numbers the events that it is given by itself: a run compares positions only
//! within its group, where their order is the stream's.

mod halt;
mod holdings;
mod portion;

pub(crate) use self::halt::Halt;
pub(crate) use self::holdings::Holdings;
pub(crate) use self::portion::Portion;
use super::operator::Operator;
use super::{Engine, Keep, Prepared, Preparer};
use crate::model::Time;
use crate::read::source::Seat;
use crate::results::{Match, Moment, Phase};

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

impl Placement {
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
    /// Makes enough key groups for so many processes. It must have had no event.
    pub(crate) fn regroup(&mut self, processes: usize) {
        for query in &mut self.queries {
            if let Operator::Pattern(_, matcher) = &mut query.operator {
                matcher.regroup(processes);
            }
        }
    }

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
        Prepared::nothing(end, self.generation)
    }
}

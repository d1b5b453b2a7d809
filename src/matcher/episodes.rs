//! Keeps `SEQ(Step+)` with `SKIP PAST LAST EVENT` linear in the length of an episode.
//!
//! Every event of an episode starts a run, and all of them take the same events from then on. When
//! the oldest is reported, the rest are skipped. So while a key's runs move in step, later ones are
//! not started: their events are logged. The log is thrown away if a reported match covers it, and
//! otherwise, as when the Tail drops the match, played back to start the runs after all.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::Context;
use super::run::Values;
use super::runs::general_bucket;
use super::shard::Shard;
use super::trail::Id;
use crate::limits::{Stop, Usage};
use crate::rewrite::Program;
use crate::steps::Arrival;

/// Moves the buckets of the runs that a playback starts away from the key's other runs.
const ASIDE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Episodes {
    /// By route.
    logs: HashMap<u64, Log>,
    logged: usize,
    /// The routes whose logs must be looked at once the due matches are reported.
    #[serde(skip)]
    unsettled: Vec<u64>,
    /// What to add to a route to get its buckets.
    #[serde(skip)]
    pub shift: u64,
    #[serde(skip)]
    pub has_ended: bool,
}

#[derive(Serialize, Deserialize)]
struct Log {
    key: Values,
    /// Each event that would have started a run, with its position.
    starts: Vec<(u64, Arrival)>,
    /// The event after those, which the key's runs did not all take.
    last: Option<(u64, Arrival)>,
}

impl Episodes {
    pub const BYTES_EACH: usize = size_of::<(u64, Arrival)>();

    pub fn len(&self) -> usize {
        self.logged
    }

    /// A run of this route has ended by its deadline, or by the end of the input.
    pub fn stir(&mut self, route: u64) {
        self.unsettled.extend(self.logs.contains_key(&route).then_some(route));
    }

    pub fn stir_all(&mut self) {
        self.has_ended = true;
        self.unsettled.extend(self.logs.keys());
        self.unsettled.sort_unstable();
    }

    /// A match that ends at the position `last` has been reported, which skips the runs begun by then.
    pub fn skip(&mut self, route: u64, key: &[Option<crate::model::Term>], last: u64) {
        let is_covered = |log: &Log| {
            log.starts.last().is_some_and(|&(start, _)| start <= last) && *log.key == *key
        };
        if self.logs.get(&route).is_some_and(is_covered) {
            self.take(route);
        }
    }

    fn take(&mut self, route: u64) -> Option<Log> {
        self.logs.remove(&route).inspect(|log| self.logged -= log.starts.len())
    }
}

impl Shard {
    /// Logs an event that has been offered to the runs of its key, and says whether that stands in
    /// for starting a run. `were` is how many runs there were, if the event is one to start a run.
    pub(super) fn postpones(
        &mut self,
        program: &Program,
        position: u64,
        route: u64,
        arrival: &Arrival,
        were: Option<usize>,
    ) -> bool {
        let runs = || self.open_of(program, route).map(|id| &self.runs[id]);
        let took_it = |trail| self.trails.get(trail).is_some_and(|last| last.position == position);
        let are_in_step = arrival.fits.iter().all(|fit| fit.count == 1)
            && self.scratch.twins.is_empty()
            && Some(runs().count()) == were
            && runs().all(|run| took_it(run.trail));
        let leader = runs().find(|run| run.held != Id::NONE).filter(|_| are_in_step);
        let Some(key) = leader.map(|run| Values::from(&run.values[..program.routing])) else {
            if let Some(log) = self.episodes.logs.get_mut(&route) {
                log.last = Some((position, arrival.clone()));
                self.episodes.unsettled.push(route);
            }
            return false;
        };
        self.episodes
            .logs
            .entry(route)
            .or_insert(Log { key, starts: Vec::new(), last: None })
            .starts
            .push((position, arrival.clone()));
        self.episodes.logged += 1;
        true
    }

    fn open_of(&self, program: &Program, route: u64) -> impl Iterator<Item = usize> {
        let route = route.wrapping_add(self.episodes.shift);
        (0..program.classes.len())
            .flat_map(move |class| self.runs.in_bucket(general_bucket(class, route)))
    }

    pub(super) fn count_open(&self, program: &Program, route: u64) -> usize {
        self.open_of(program, route).count()
    }

    /// Plays back the logs that no match has covered and no run still leads, until a match is due.
    pub(super) fn settle_episodes(&mut self, context: &Context<'_>) {
        while self.due.is_empty()
            && let Some(route) = self.episodes.unsettled.pop()
        {
            let is_led =
                self.open_of(context.program, route).any(|id| self.runs[id].held != Id::NONE);
            if self.episodes.logs.get(&route).is_some_and(|log| log.last.is_some() || !is_led)
                && let Some(log) = self.episodes.take(route)
            {
                // A limit that this passes is noticed at the next event.
                let _ = self.play_back(context, route, &log);
            }
        }
    }

    fn play_back(&mut self, context: &Context<'_>, route: u64, log: &Log) -> Result<(), Stop> {
        self.episodes.shift = ASIDE;
        let events = log
            .starts
            .iter()
            .map(|event| (event, true))
            .chain(log.last.iter().map(|event| (event, false)));
        let played = events.into_iter().try_for_each(|((position, arrival), starts)| {
            self.advance(context, *position, route, arrival, starts, Usage::default())
        });
        let started: Vec<_> = self.open_of(context.program, route).collect();
        self.episodes.shift = 0;
        for id in started {
            match self.episodes.has_ended {
                true => self.end_open(id),
                false => self.runs.refile(
                    id,
                    general_bucket(context.program.class_of[self.runs[id].state as usize], route),
                ),
            }
        }
        if self.episodes.has_ended {
            self.episodes.stir(route);
        }
        played
    }
}

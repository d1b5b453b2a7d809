//! Keeps repetitions linear when many runs of a key would take the same events.
//!
//! Most of those runs are skipped or never finish. So where [`Postponing`] allows, later runs are
//! not started: the key's events are logged instead. The deadline, or a match under `SKIP`, strikes
//! starts off the log. Those that may still give a match are played back, the oldest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::Context;
use super::advance::Current;
use super::runs::RunId;
use super::shard::Shard;
use super::trail::Id;
use crate::limits::{Stop, Usage};
use crate::model::Time;
use crate::plan::Row;
use crate::rewrite::automaton::START;
use crate::rewrite::{Postponing, Program};
use crate::steps::Arrival;

/// Fewer runs than this cost less than a log.
const CROWD: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Postponed {
    /// By route.
    logs: HashMap<u64, Log>,
    logged: usize,
    starts: usize,
    /// The logs that may have to be played back: the position of the first start, and the route.
    #[serde(skip)]
    unsettled: BinaryHeap<Reverse<(u64, u64)>>,
    #[serde(skip)]
    pub has_ended: bool,
    /// A limit that a playback passed, until the query is stopped for it.
    pub stop: Option<Stop>,
}

/// It begins with a start.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Log {
    events: VecDeque<Logged>,
    /// Whether its last event ends the wait, so that all of it must be skipped or played back.
    is_closed: bool,
    /// The next playback has two to this power of starts, so that all of them need few passes.
    playbacks: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Logged {
    position: u64,
    starts: bool,
    arrival: Arrival,
}

impl Logged {
    /// Whether a run that it started would be past its deadline.
    fn is_past(&self, program: &Program, now: Time) -> bool {
        self.arrival.interval.start + program.limit(&[]) < now
    }
}

impl Postponed {
    pub const BYTES_EACH: usize = size_of::<Logged>();

    #[inline]
    pub fn len(&self) -> usize {
        self.logged
    }

    #[inline]
    pub fn is_unsettled(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// How many runs wait to be started.
    #[inline]
    pub fn starts(&self) -> usize {
        self.starts
    }

    /// The state and the key that each of those would have after its first event.
    pub fn runs<'a>(
        &'a self,
        program: &'a Program,
        now: Time,
    ) -> impl Iterator<Item = (usize, &'a Row)> {
        let events = self.logs.values().flat_map(|log| &log.events);
        events.filter(move |event| event.starts && !event.is_past(program, now)).filter_map(
            |Logged { arrival, .. }| {
                program.automaton.moves_from(START).find_map(|first| {
                    let solution = arrival.solutions(arrival.fit(first.step)?).next()?;
                    Some((first.to, &solution[..program.routing]))
                })
            },
        )
    }

    /// The position of the oldest start.
    pub fn oldest(&self) -> Option<u64> {
        self.logs.values().filter_map(|log| Some(log.events.front()?.position)).min()
    }

    /// Has a route's log looked at, when its first start is the next that could be reported.
    pub fn stir(&mut self, route: u64) {
        let first = self.logs.get(&route).and_then(|log| log.events.front());
        self.unsettled.extend(first.map(|first| Reverse((first.position, route))));
    }

    /// At the end of the input, only a run that has all it needs already can be a match.
    pub fn close(&mut self, program: &Program) {
        self.has_ended = true;
        for route in Vec::from_iter(self.logs.keys().copied()) {
            match program.postponing {
                Postponing::InStep => self.stir(route),
                _ => self.strike(route, |_| true),
            }
        }
    }

    /// A match of `key` that ends at the position `last` has been reported.
    #[inline]
    pub fn skip(&mut self, route: u64, key: &Row, last: u64) {
        self.strike(route, |Logged { position, arrival, .. }| {
            let mut solutions = arrival.fits.iter().flat_map(|&fit| arrival.solutions(fit));
            *position <= last && solutions.all(|solution| solution.starts_with(key))
        });
    }

    /// Forgets the starts whose runs would be past their deadline.
    pub fn expire(&mut self, program: &Program, now: Time) {
        for route in Vec::from_iter(self.logs.keys().copied()) {
            self.strike(route, |start| start.is_past(program, now));
        }
    }

    /// Forgets a log's first starts for as long as they are over.
    fn strike(&mut self, route: u64, mut is_over: impl FnMut(&Logged) -> bool) {
        let Some(log) = self.logs.get_mut(&route) else { return };
        while let Some(struck) = log.events.pop_front_if(|event| !event.starts || is_over(event)) {
            self.logged -= 1;
            self.starts -= usize::from(struck.starts);
        }
        if log.events.is_empty() {
            self.logs.remove(&route);
        }
    }

    fn log(
        &mut self,
        &Current { position, route, arrival, .. }: &Current<'_>,
        starts: bool,
        closes: bool,
    ) {
        let log = self.logs.entry(route).or_default();
        log.events.push_back(Logged { position, starts, arrival: arrival.clone() });
        log.is_closed = closes;
        self.logged += 1;
        self.starts += usize::from(starts);
        if closes {
            self.stir(route);
        }
    }
}

impl Shard {
    /// What [`Self::postpones`] must know of the time before the event.
    pub(super) fn count_in_step(&mut self, &Current { context, route, .. }: &Current<'_>) -> usize {
        match context.program.postponing {
            Postponing::InStep => self.open_of(context.program, route, usize::MAX),
            _ => 0,
        }
    }

    /// Logs an event that has been offered to the runs of its key, if any run of that key waits, and
    /// says whether that stands in for starting one.
    pub(super) fn postpones(&mut self, current: &Current<'_>, were: usize) -> bool {
        let Current { context: Context { program, .. }, route, arrival, .. } = *current;
        let has_log = self.postponed.logs.contains_key(&route);
        let (starts, closes) = match program.postponing {
            Postponing::Until(closing) => {
                let closes = arrival.fits.iter().any(|fit| closing.contains(fit.step.into()));
                let starts = current.fits_a_first_step()
                    && (has_log || !closes && self.open_of(program, route, CROWD) >= CROWD);
                (starts, closes)
            }
            _ => {
                let are_in_step = self.are_in_step(current, were);
                (are_in_step, !are_in_step)
            }
        };
        if has_log || starts {
            self.postponed.log(current, starts, closes);
        }
        starts
    }

    /// Whether the key's runs, of which there `were` so many, all took the event, and one holds a match.
    fn are_in_step(&mut self, current: &Current<'_>, were: usize) -> bool {
        let are = self.count_in_step(current);
        let took_it = |&id: &RunId| {
            self.trails
                .get(self.runs[id].trail)
                .is_some_and(|last| last.position == current.position)
        };
        current.arrival.fits.iter().all(|fit| fit.count == 1)
            && self.scratch.twins.is_empty()
            && are == were
            && self.scratch.found.iter().all(took_it)
            && self.is_led()
    }

    /// Whether one of the runs just found holds a match.
    fn is_led(&self) -> bool {
        self.scratch.found.iter().any(|&id| self.runs[id].held != Id::NONE)
    }

    /// Goes on with the first unsettled log, unless the next due match starts before it, and says
    /// whether there was one.
    #[inline]
    pub(super) fn settle_a_log(&mut self, context: &Context<'_>) -> bool {
        let Some(&Reverse((position, route))) = self.postponed.unsettled.peek() else {
            return false;
        };
        if self.due.last().is_some_and(|next| self.runs[next.run].first < position) {
            return false;
        }
        self.postponed.unsettled.pop();
        let Some(log) = self.postponed.logs.get(&route) else { return true };
        let (is_closed, first) = (log.is_closed, log.events.front().map(|first| first.position));
        if first == Some(position) {
            self.open_of(context.program, route, usize::MAX);
            if !is_closed && self.is_led() {
                return true;
            }
            if let Err(stop) = self.play_back(context, route) {
                self.postponed.stop = Some(stop);
            }
        }
        self.postponed.stir(route);
        true
    }

    /// Starts the log's next runs, apart from those that have seen its events already.
    fn play_back(&mut self, context: &Context<'_>, route: u64) -> Result<(), Stop> {
        let Some(mut log) = self.postponed.logs.remove(&route) else { return Ok(()) };
        let others = std::mem::take(&mut self.buckets);
        // Without SKIP, no match spares the later starts.
        let mut starts = if context.program.skips { 1 << log.playbacks } else { usize::MAX };
        let mut played = Ok(());
        for event in &mut log.events {
            let may_start = starts > 0 && std::mem::take(&mut event.starts);
            starts -= usize::from(may_start);
            self.postponed.starts -= usize::from(may_start);
            let current =
                Current { context, position: event.position, route, arrival: &event.arrival };
            played = self.play(&current, may_start, Usage::default());
            if played.is_err() || starts == 0 && self.buckets.len() == 0 {
                break;
            }
        }
        if self.postponed.has_ended {
            self.buckets.all(&self.runs).into_iter().for_each(|id| self.end(id));
        }
        let started = std::mem::replace(&mut self.buckets, others);
        self.buckets.absorb(&mut self.runs, started);
        log.playbacks += u32::from(log.is_closed && starts == 0);
        self.postponed.logs.insert(route, log);
        self.postponed.strike(route, |_| played.is_err());
        played
    }
}

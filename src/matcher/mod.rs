//! The stateful stage of a pattern query: runs, by key.
//!
//! Keys are spread over a fixed number of [`Shard`]s that share nothing, so a batch is matched in
//! parallel, and the state does not depend on the number of threads. Within a shard:
//!
//! - [`runs`] holds the runs, [`buckets`] files the open ones, and [`lookup`] finds those that an event can change;
//! - [`ways`] finds how a run can take an event, and [`advance`] applies the strategy;
//! - [`start`] opens new runs, and [`twins`] keeps one of those that have become equal;
//! - [`sightings`] remembers the events that may reject a match, and [`negation`] asks whether one does;
//! - [`candidates`] holds the matches that may still grow or be rejected;
//! - [`postponed`] puts off the runs of a crowded key, which may never be needed;
//! - [`report`] orders the matches that fall due, and applies `SKIP` and the Tail.

mod advance;
mod batch;
mod buckets;
mod candidates;
#[cfg(feature = "cluster")]
mod groups;
mod lookup;
mod negation;
mod postponed;
mod report;
mod run;
mod runs;
mod shard;
mod sightings;
mod start;
mod tally;
mod trail;
mod tree;
mod twins;
mod ways;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::batch::{Batch, Outcome};
use self::shard::Shard;
pub use self::shard::{Context, History};
pub use self::tally::{StepTally, Tally};
use crate::limits::{Limits, Stop, Usage};
use crate::model::{Time, binary};
use crate::plan::Row;
use crate::results::{Due, Match, Moment, Phase, Stretch};
use crate::rewrite::Program;
use crate::steps::Arrival;

/// Enough to keep a large machine busy, and few enough that an idle query costs little.
const SHARDS: usize = 32;
/// Below this many arrivals, waking other threads costs more than it saves.
const WORTH_SHARING: usize = 256;

/// Up to this many runs tried for each arrival, matching is a small part of the work.
const LIGHT: u64 = 6;

/// An arrival, and the index of its event in the batch.
pub type Indexed<'a> = (u32, &'a Arrival);

#[derive(Clone, Serialize, Deserialize)]
pub struct Matcher {
    /// Each is made when its first event comes.
    shards: Vec<Option<Box<Shard>>>,
    /// A lower bound on the earliest alarm of any shard.
    alarm: Moment,
    /// The shards that have matches to report, when events come one by one.
    #[serde(skip)]
    stirred: Vec<usize>,
    usage: Usage,
    /// Whether the last batch was [`LIGHT`].
    #[serde(skip)]
    is_light: bool,
}

impl Matcher {
    pub fn new(is_keyed: bool) -> Self {
        let shards = (0..if is_keyed { SHARDS } else { 1 }).map(|_| None).collect();
        Self {
            shards,
            alarm: Moment::END,
            stirred: Vec::new(),
            usage: Usage::default(),
            is_light: false,
        }
    }

    /// Reads what was saved. Only the runs were, and not their index.
    pub fn load(program: &Program, bytes: &[u8]) -> Result<Self, binary::DecodeError> {
        let mut matcher: Self = postcard::from_bytes(bytes)?;
        matcher.shards.iter_mut().flatten().for_each(|shard| shard.file_all(program));
        Ok(matcher)
    }

    /// Matches a batch whose first event has the position `base`, and rings the alarms up to `clock`.
    /// Gives the matches in order; if a limit is passed, those before that.
    pub fn process(
        &mut self,
        context: &Context<'_>,
        arrivals: &[Indexed<'_>],
        base: u64,
        Stretch { clock, is_pool_busy, .. }: Stretch,
    ) -> (Vec<(Due, Match)>, Option<Stop>) {
        let (shards, has_alarms) = (self.shards.len(), self.alarm <= clock);
        if arrivals.is_empty() && !has_alarms {
            return (Vec::new(), None);
        }
        let batch = Batch { context, base, clock, has_alarms, shards, total: self.usage };
        let tasks = match (arrivals.len() >= WORTH_SHARING, is_pool_busy && self.is_light) {
            (false, _) => 1,
            // Light matching needs less time than reading does, and is quicker in fewer caches.
            (true, true) => rayon::current_num_threads().div_ceil(2),
            (true, false) => rayon::current_num_threads(),
        };
        let Outcome { mut results, stop, used_before, used, alarm, offers } =
            match tasks.min(shards) {
                1 => batch.process(0, &mut self.shards, arrivals),
                tasks => Outcome::of_all(self.share(&batch, arrivals, shards.div_ceil(tasks))),
            };
        self.alarm = if has_alarms { alarm } else { alarm.min(self.alarm) };
        self.usage = self.usage + used - used_before;
        self.is_light = offers <= LIGHT * arrivals.len() as u64;
        match stop {
            Some((at, stop)) => {
                results.retain(|&(due, _)| due < at);
                (results, Some(stop))
            }
            None => (results, context.limits.check(self.usage, || self.busiest_key(context)).err()),
        }
    }

    /// Each task takes `size` shards, and goes through their events in stream order, which is how they
    /// lie in memory.
    fn share(&mut self, batch: &Batch<'_>, arrivals: &[Indexed<'_>], size: usize) -> Vec<Outcome> {
        let (shards, expected) =
            (self.shards.len(), arrivals.len() * size / self.shards.len() * 9 / 8);
        let mut routed: Vec<_> =
            self.shards.chunks(size).map(|_| Vec::with_capacity(expected)).collect();
        for &(index, arrival) in arrivals {
            let wanted = shards_of(arrival, shards);
            let tasks = &mut routed[wanted.start / size..wanted.end.div_ceil(size)];
            tasks.iter_mut().for_each(|task| task.push((index, arrival)));
        }
        (self.shards.par_chunks_mut(size).zip(&routed).enumerate())
            .map(|(task, (shards, arrivals))| batch.process(task * size, shards, arrivals))
            .collect()
    }

    /// Takes one event. Its matches come from [`Self::next_match`].
    pub fn take(
        &mut self,
        context: &Context<'_>,
        position: u64,
        arrival: &Arrival,
    ) -> Result<(), Stop> {
        for index in shards_of(arrival, self.shards.len()) {
            self.with(index, context, |shard, elsewhere| {
                shard.take(context, position, arrival, elsewhere)
            })?;
            self.stirred.push(index);
        }
        Ok(())
    }

    /// No later than the next moment at which time alone changes something.
    pub fn alarm(&self) -> Moment {
        self.alarm
    }

    /// Lets a moment pass, or with [`Moment::END`] ends every run.
    pub fn ring(&mut self, context: &Context<'_>, moment: Moment) -> Result<(), Stop> {
        for (index, shard) in self.shards.iter_mut().enumerate() {
            match shard {
                Some(shard) if moment == Moment::END => shard.close(context)?,
                Some(shard) if shard.alarm() <= moment && moment.phase == Phase::Deadlines => {
                    shard.ring(context, moment.time)?
                }
                _ => continue,
            }
            self.stirred.push(index);
        }
        self.recount();
        Ok(())
    }

    /// The next of the matches that have fallen due. Its Tail sees the knowledge as it is now.
    pub fn next_match(&mut self, context: &Context<'_>) -> Option<Match> {
        loop {
            let mut stirred = std::mem::take(&mut self.stirred);
            stirred.retain(|&index| self.with(index, context, |shard, _| shard.sort_due(context)));
            self.stirred = stirred;
            let heads = self
                .stirred
                .iter()
                .filter_map(|&index| Some((index, self.shards[index].as_ref()?.first_due()?)));
            let (index, _) = heads.min_by(|(_, a), (_, b)| Match::precedence(*a, *b))?;
            if let Some(found) = self.with(index, context, |shard, _| shard.report(context)) {
                return Some(found);
            }
        }
    }

    /// Acts on one shard, which is told what the others use, and keeps the totals true.
    #[inline]
    fn with<T>(
        &mut self,
        index: usize,
        context: &Context<'_>,
        act: impl FnOnce(&mut Shard, Usage) -> T,
    ) -> T {
        let shard = self.shards[index].get_or_insert_with(|| Shard::new(context.program).into());
        let elsewhere = self.usage - shard.usage();
        let outcome = act(shard, elsewhere);
        self.usage = elsewhere + shard.usage();
        self.alarm = self.alarm.min(shard.alarm());
        outcome
    }

    pub fn memory(&self) -> usize {
        self.usage.bytes
    }

    pub fn tally(&self) -> Tally {
        self.live().fold(Tally::default(), |all, shard| all.merged(&shard.tally))
    }

    /// How many runs wait in each state of the automaton, at a time.
    pub fn open_runs<'a>(
        &'a self,
        program: &'a Program,
        now: Time,
    ) -> impl Iterator<Item = (usize, &'a Row)> {
        self.live()
            .flat_map(move |shard| shard.open_runs(now).chain(shard.postponed.runs(program, now)))
    }

    fn live(&self) -> impl Iterator<Item = &Shard> {
        self.shards.iter().flatten().map(Box::as_ref)
    }

    fn recount(&mut self) {
        self.alarm = self.live().map(Shard::alarm).min().unwrap_or(Moment::END);
        self.usage = self.live().map(Shard::usage).fold(Usage::default(), |all, usage| all + usage);
    }

    fn busiest_key(&self, context: &Context<'_>) -> String {
        self.live()
            .max_by_key(|shard| shard.usage().bytes)
            .map(|shard| shard.busiest_key(context.program))
            .unwrap_or_default()
    }
}

/// Which of so many shards an arrival concerns.
#[inline]
fn shards_of(arrival: &Arrival, shards: usize) -> std::ops::Range<usize> {
    // The low bits of a route pick buckets within the shard.
    let only = arrival.route.map(|route| (route >> 32) as usize & (shards - 1));
    only.map_or(0..shards, |only| only..only + 1)
}

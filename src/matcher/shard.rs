//! The state of one group of keys, and the passing of time in it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use slab::Slab;

use super::advance::{Current, Scratch};
use super::batch::Visit;
use super::buckets::Buckets;
use super::candidates::Candidate;
use super::postponed::Postponed;
use super::report::{Finished, Reported};
use super::run::{Head, Run};
use super::runs::Runs;
use super::sightings::Sightings;
use super::tally::StepTally;
use super::trail::{Link, Trails};
use super::{Limits, Stop, Tally};
use crate::limits::Usage;
use crate::model::{Graph, Time};
use crate::plan::{Row, Source};
use crate::results::{Moment, Phase};
use crate::rewrite::{Postponing, Program};
use crate::steps::Arrival;

/// What `GRAPH fyke:archive` reads in a Tail.
pub trait History: Send + Sync {
    /// Calls `read` with the archive's default graph, as far as the events that ended before `horizon`.
    fn before(&self, horizon: Time, read: &mut dyn FnMut(Source<'_>));
}

/// What a matcher reads and never changes.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub program: &'a Program,
    pub knowledge: &'a Graph,
    /// Set only if the Tail reads the archive.
    pub history: Option<&'a dyn History>,
    pub limits: &'a Limits,
    /// Whether matches hold the events that they took.
    pub keeps_events: bool,
    /// Whether events come in the order of their ends. Another query's held matches come late.
    pub is_sorted: bool,
}

/// Slabs reuse their indexes, so an alarm is checked against what it finds when it rings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Alarm {
    /// The deadline of a run that a held match waits for.
    Run(u32),
    /// The end of the gap after a candidate's last event.
    Candidate(u32),
}

/// A sweep comes when the state has doubled and grown by this much, so it costs O(1) an event.
const SWEEP_SLACK: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Shard {
    /// The open runs, and those of candidates and of due matches.
    pub runs: Runs,
    #[serde(skip)]
    pub buckets: Buckets,
    pub trails: Trails,
    pub candidates: Slab<Candidate>,
    pub alarms: BinaryHeap<Reverse<(Time, Alarm)>>,
    pub sightings: Sightings,
    pub reported: Reported,
    pub postponed: Postponed,
    pub tally: Tally,
    run_bytes: usize,
    sweep_above: usize,
    /// The matches that have fallen due and wait for their Tail.
    #[serde(skip)]
    pub due: Vec<Finished>,
    #[serde(skip)]
    pub scratch: Scratch,
    #[serde(skip)]
    pub visit: Option<Visit>,
    /// How often an event has been offered to a run, since the last batch.
    #[serde(skip)]
    pub offers: u64,
}

impl Shard {
    pub fn new(program: &Program) -> Self {
        Self {
            tally: Tally {
                steps: vec![StepTally::default(); program.steps.len()],
                ..Tally::default()
            },
            runs: Runs::new(program),
            run_bytes: Runs::bytes_each(program),
            sweep_above: SWEEP_SLACK,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn take(
        &mut self,
        context: &Context<'_>,
        position: u64,
        arrival: &Arrival,
        elsewhere: Usage,
    ) -> Result<(), Stop> {
        self.postponed.has_ended = false;
        if arrival.is_excessive {
            return Err(Stop::Solutions);
        }
        if context.program.has_negations {
            self.sightings.record(context.program, position, arrival);
        }
        if let Some(route) = arrival.route {
            self.advance(&Current { context, position, route, arrival }, elsewhere)?;
        }
        if self.size() > self.sweep_above {
            self.sweep(context.program, position, arrival.interval.end);
        }
        self.check(context, position, arrival.interval.end, elsewhere)
    }

    #[inline]
    pub fn alarm(&self) -> Moment {
        self.alarms.peek().map_or(Moment::END, |&Reverse((time, _))| Phase::Deadlines.at(time))
    }

    pub fn ring(&mut self, context: &Context<'_>, now: Time) -> Result<(), Stop> {
        while let Some(&Reverse((time, alarm))) = self.alarms.peek()
            && time <= now
        {
            self.alarms.pop();
            match alarm {
                Alarm::Run(id)
                    if self.runs.open(id as usize).is_some_and(|run| run.deadline <= time) =>
                {
                    self.postponed.stir(self.runs[id as usize].route);
                    self.end(id as usize)
                }
                Alarm::Run(_) => {}
                Alarm::Candidate(id) => self.decide(context, id as usize, time),
            }
        }
        self.check_due(context)
    }

    /// The end of the input: no run can grow, and no absence can be proved.
    pub fn close(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        self.alarms.clear();
        self.give_up_candidates(context);
        self.end_where(|_| true);
        self.postponed.close(context.program);
        self.sightings = Sightings::default();
        debug_assert!(self.candidates.is_empty(), "a held match outlived its runs");
        debug_assert!(!self.due.is_empty() || self.trails.len() == 0, "a trail outlived its runs");
        self.check_due(context)
    }

    /// Frees what can no longer matter. A run that no held match waits for has no alarm, because
    /// nobody sees it end: it goes here, or when an event finds it past its deadline.
    fn sweep(&mut self, program: &Program, position: u64, now: Time) {
        self.end_where(|run| run.deadline < now && run.held.get().is_none());
        if let Postponing::Until(_) = program.postponing {
            self.postponed.expire(program, now);
        }
        let (mut oldest, mut earliest) = (self.postponed.oldest().unwrap_or(position), now);
        for (_, run) in self.runs.iter() {
            oldest = oldest.min(run.first);
            if run.deadline < Time::MAX {
                earliest = earliest.min(run.deadline - program.limit(run.values));
            }
        }
        self.sightings.forget(program, oldest, earliest);
        self.reported.forget(oldest);
        self.alarms.retain(|&Reverse((time, alarm))| match alarm {
            Alarm::Run(id) => self.runs.open(id as usize).is_some_and(|run| run.deadline == time),
            Alarm::Candidate(id) => self
                .candidates
                .get(id as usize)
                .is_some_and(|candidate| candidate.is_undecided_until(time)),
        });
        self.sweep_above = 2 * self.size() + self.runs.capacity() / 8 + SWEEP_SLACK;
    }

    fn end_where(&mut self, ends: impl Fn(&Head) -> bool) {
        let ended: Vec<_> = self
            .runs
            .iter()
            .filter(|(_, run)| run.is_open && ends(run))
            .map(|(id, _)| id)
            .collect();
        ended.into_iter().for_each(|id| self.end(id));
    }

    #[inline]
    fn size(&self) -> usize {
        self.runs.len()
            + self.sightings.len()
            + self.reported.len()
            + self.alarms.len()
            + self.postponed.len()
    }

    #[inline]
    pub fn usage(&self) -> Usage {
        let bytes = self.runs.len() * self.run_bytes
            + self.buckets.len() * Buckets::BYTES_EACH
            + self.trails.len() * size_of::<Link>()
            + self.sightings.len() * Sightings::BYTES_EACH
            + self.postponed.len() * Postponed::BYTES_EACH;
        Usage { runs: self.runs.len() - self.due.len() + self.postponed.starts(), bytes }
    }

    #[inline(always)]
    pub fn check(
        &mut self,
        context: &Context<'_>,
        position: u64,
        now: Time,
        elsewhere: Usage,
    ) -> Result<(), Stop> {
        if context.limits.check(elsewhere + self.usage(), String::new).is_err() {
            self.make_room(context, position, now, elsewhere)?;
        }
        self.check_due(context)
    }

    #[cold]
    fn make_room(
        &mut self,
        context: &Context<'_>,
        position: u64,
        now: Time,
        elsewhere: Usage,
    ) -> Result<(), Stop> {
        self.sweep(context.program, position, now);
        context.limits.check(elsewhere + self.usage(), || self.busiest_key(context.program))
    }

    #[inline(always)]
    pub fn check_due(&self, context: &Context<'_>) -> Result<(), Stop> {
        match self.postponed.stop.is_none() && self.due.len() <= context.limits.matches_per_event {
            true => Ok(()),
            false => self.check_due_by_key(context),
        }
    }

    #[cold]
    fn check_due_by_key(&self, context: &Context<'_>) -> Result<(), Stop> {
        self.postponed.stop.clone().map_or(Ok(()), Err)?;
        let limit = context.limits.matches_per_event;
        let (count, run) =
            busiest(self.due.iter().map(|finished| self.runs.get(finished.run))).unzip();
        match run {
            Some(run) if count > Some(limit) => {
                Err(Stop::Matches { limit, key: run.describe_key(context.program) })
            }
            _ => Ok(()),
        }
    }

    pub fn busiest_key(&self, program: &Program) -> String {
        let runs = self.runs.iter().map(|(_, run)| run);
        busiest(runs).map_or(" in remembered events".into(), |(_, run)| run.describe_key(program))
    }

    /// The state and the values of each run that is open, or waits for an absence.
    pub fn open_runs(&self, now: Time) -> impl Iterator<Item = (usize, &Row)> {
        let open = self
            .runs
            .iter()
            .map(|(_, run)| run)
            .filter(move |run| run.is_open && run.deadline >= now);
        let waiting = self
            .candidates
            .iter()
            .filter(|(_, candidate)| candidate.is_undecided())
            .map(|(_, candidate)| self.runs.get(candidate.run));
        open.chain(waiting).map(|run| (run.state as usize, run.values))
    }
}

/// One run of the key that has the most, and how many that is.
fn busiest<'a>(runs: impl Iterator<Item = Run<'a>>) -> Option<(usize, Run<'a>)> {
    let mut counts = HashMap::new();
    runs.for_each(|run| counts.entry(run.route).or_insert((0, run)).0 += 1);
    counts.into_values().max_by_key(|&(count, run)| (count, run.route))
}

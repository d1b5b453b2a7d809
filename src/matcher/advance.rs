//! What an event does to the runs of its key: the three strategies.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::run::Run;
use super::runs::{self, Bucket};
use super::shard::{Alarm, Shard};
use super::trail::{Id, Link};
use super::ways::{self, Way};
use super::{Context, Stop};
use crate::language::syntax::Strategy;
use crate::limits::Usage;
use crate::model::{Term, Time, mix};
use crate::plan::{Dataset, MORE, Source};
use crate::rewrite::automaton::START;
use crate::rewrite::{Activation, Program, Within};
use crate::steps::Arrival;

/// Buffers that a shard uses again for each event.
#[derive(Default)]
pub(super) struct Scratch {
    pub row: Vec<Option<Term>>,
    /// How many of the shard's due matches are known to be in order.
    pub sorted: usize,
    /// How often an event has been offered to a run.
    pub offers: u64,
    buckets: Vec<Bucket>,
    touched: Vec<usize>,
    ways: Vec<Way>,
    /// Grown runs that may have become equal to one another.
    pub twins: Vec<Run>,
}

/// The event at hand.
#[derive(Clone, Copy)]
struct Current<'a> {
    context: &'a Context<'a>,
    position: u64,
    route: u64,
    arrival: &'a Arrival,
}

impl Shard {
    #[inline]
    pub(super) fn advance(
        &mut self,
        context: &Context<'_>,
        position: u64,
        route: u64,
        arrival: &Arrival,
        may_start: bool,
        elsewhere: Usage,
    ) -> Result<(), Stop> {
        let current = Current { context, position, route, arrival };
        // The runs are listed first, so that none takes the event twice.
        let were = (context.program.has_episodes && may_start)
            .then(|| self.count_open(context.program, route));
        self.find_runs(context.program, route, arrival);
        self.scratch.offers += self.scratch.touched.len() as u64;
        for index in 0..self.scratch.touched.len() {
            self.offer(current, self.scratch.touched[index])?;
            // One event can multiply runs without bound, so it is cut short far past the limit.
            if (self.runs.len() + self.scratch.twins.len() + self.due.len()) / 2
                > context.limits.runs.max(context.limits.matches_per_event)
            {
                self.settle_twins(current)?;
                self.check(context, position, Time::MIN, elsewhere)?;
            }
        }
        let is_postponed = context.program.has_episodes
            && self.postpones(context.program, position, route, arrival, were);
        if may_start && !is_postponed {
            self.start(current)?;
        }
        self.settle_twins(current)
    }

    #[inline]
    fn find_runs(&mut self, program: &Program, route: u64, arrival: &Arrival) {
        let (key_route, route) = (route, route.wrapping_add(self.episodes.shift));
        let Scratch { buckets, touched, .. } = &mut self.scratch;
        buckets.clear();
        touched.clear();
        if program.counts_partition {
            buckets.push(runs::general_bucket(0, route));
        }
        for &fit in &arrival.fits {
            for lookup in
                program.steps.get(usize::from(fit.step)).into_iter().flat_map(|step| &step.lookups)
            {
                buckets.push(runs::general_bucket(lookup.class, route));
                for solution in arrival.solutions(fit).filter(|_| !lookup.columns.is_empty()) {
                    let values = lookup.columns.iter().map(|&column| &solution[column]);
                    match runs::bucket(lookup.class, &program.classes[lookup.class], route, values)
                    {
                        Some(bucket) => buckets.push(bucket),
                        None => {
                            return touched.extend(
                                self.runs
                                    .iter()
                                    .filter(|(_, run)| run.route == key_route)
                                    .map(|(id, _)| id),
                            );
                        }
                    }
                }
            }
        }
        if buckets.len() > 1 {
            buckets.sort_unstable();
            buckets.dedup();
        }
        buckets.iter().for_each(|&bucket| touched.extend(self.runs.in_bucket(bucket)));
    }

    #[inline]
    fn offer(&mut self, current: Current<'_>, id: usize) -> Result<(), Stop> {
        let (program, arrival) = (current.context.program, current.arrival);
        let run = &mut self.runs[id];
        if run.deadline < arrival.interval.end && run.held == Id::NONE {
            self.end_open(id);
            return Ok(());
        }
        if program.counts_partition {
            let mut keys =
                arrival.fit(program.steps.len()).into_iter().flat_map(|fit| arrival.solutions(fit));
            if !keys.any(|key| *key == run.values[..program.routing]) {
                return Ok(());
            }
            run.span += 1;
        }
        ways::find(
            current.context,
            run,
            arrival,
            &mut self.scratch.row,
            &mut self.scratch.ways,
            &mut self.tally,
        );

        let passes_over = match program.strategy {
            Strategy::Next => self.scratch.ways.is_empty(),
            Strategy::Strict => false,
            Strategy::Any => true,
        };
        if passes_over && program.within_events.is_none_or(|most| run.span < most) {
            while let Some(way) = self.scratch.ways.pop() {
                let fork = self.fork(self.runs[id].clone());
                self.grow(current, fork, way, None)?;
            }
            return Ok(());
        }
        self.tally.broken += u64::from(self.scratch.ways.is_empty());
        let run = self.runs.remove(id);
        self.grow_all(current, run, Some(id))
    }

    /// Grows a run by each way found for it, or ends it if there is none.
    #[inline]
    fn grow_all(&mut self, current: Current<'_>, run: Run, was: Option<usize>) -> Result<(), Stop> {
        while let Some(way) = self.scratch.ways.pop() {
            if self.scratch.ways.is_empty() {
                return self.grow(current, run, way, was);
            }
            let fork = self.fork(run.clone());
            self.grow(current, fork, way, None)?;
        }
        self.end(run);
        Ok(())
    }

    #[inline]
    fn start(&mut self, current: Current<'_>) -> Result<(), Stop> {
        let Current { context, arrival, .. } = current;
        let program = context.program;
        if program.automaton.moves_from(START).all(|first| arrival.fit(first.step).is_none()) {
            return Ok(());
        }
        let blank = Run::new(program, current.route, current.position);
        let start = |this: &mut Self, run: Run| {
            ways::find(
                context,
                &run,
                arrival,
                &mut this.scratch.row,
                &mut this.scratch.ways,
                &mut this.tally,
            );
            this.grow_all(current, run, None)
        };
        let Some(activation) = &program.activation else { return start(self, blank) };
        let seeds = activate(current, activation, &blank);
        self.tally.inactive += u64::from(seeds.is_empty());
        seeds.into_iter().try_for_each(|seed| match program.within {
            Within::Parameter(slot)
                if seed.values[slot].as_ref().and_then(Term::as_duration).is_none() =>
            {
                Err(Stop::NotADuration(seed.values[slot].clone()))
            }
            _ => start(self, seed),
        })
    }

    /// `was` is where the run has just been removed from, if it is not a fork.
    #[inline]
    fn grow(
        &mut self,
        current: Current<'_>,
        mut run: Run,
        way: Way,
        was: Option<usize>,
    ) -> Result<(), Stop> {
        let Current { context: Context { program, .. }, position, arrival, .. } = current;
        let (by_move, automaton) = (way.by_move, &program.automaton);
        let alarm = was.filter(|_| run.held != Id::NONE && run.deadline == way.deadline);
        let gap = self.trails.get(run.trail).map_or(Id::NONE, |last| {
            match automaton.moves[last.by_move as usize].negations.is_empty() {
                true => last.gap,
                false => run.trail,
            }
        });
        let Arrival { interval, digest, .. } = *arrival;
        let event = arrival.event.as_ref().filter(|_| current.context.keeps_events).cloned();
        run.trail = self.trails.push(Link {
            before: run.trail,
            gap,
            owners: 1,
            by_move: by_move as u32,
            position,
            interval,
            digest,
            event,
        });
        way.apply(program, &program.attempts[program.attempt_of[by_move]], &mut run, arrival);
        self.tally.steps[automaton.moves[by_move].step].taken += 1;
        if run.has_twins || program.is_ambiguous {
            self.scratch.twins.push(run);
            return Ok(());
        }
        self.settle(current.context, run, alarm)
    }

    /// Keeps one of each set of equal runs, or their number would double with every event.
    #[inline]
    fn settle_twins(&mut self, current: Current<'_>) -> Result<(), Stop> {
        if self.scratch.twins.is_empty() {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for mut run in std::mem::take(&mut self.scratch.twins) {
            if self.is_match(current.context, &run)? {
                self.supersede(run.held.take());
            }
            let moves = &current.context.program.automaton.moves;
            let trail = self.trails.backwards(run.trail).fold(0, |state, link| {
                let taken = &moves[link.by_move as usize];
                mix(
                    mix(state, link.position),
                    if taken.negations.is_empty() {
                        taken.step as u64
                    } else {
                        !u64::from(link.by_move)
                    },
                )
            });
            match seen.insert(
                postcard::to_allocvec(&(run.state, run.held, trail, &run.values, &run.returns))
                    .ok(),
            ) {
                true => self.settle(current.context, run, None)?,
                false => self.end(run),
            }
        }
        Ok(())
    }

    /// Files a run that has just grown. `alarm` is an index under which its deadline is already set.
    #[inline]
    fn settle(
        &mut self,
        context: &Context<'_>,
        run: Run,
        alarm: Option<usize>,
    ) -> Result<(), Stop> {
        let Some(run) = self.conclude(context, run)? else { return Ok(()) };
        let program = context.program;
        let (id, route) =
            (program.class_of[run.state as usize], run.route.wrapping_add(self.episodes.shift));
        let values =
            program.classes[id].equalities.iter().map(|equality| &run.values[equality.slot]);
        let bucket = runs::bucket(id, &program.classes[id], route, values)
            .unwrap_or(runs::general_bucket(id, route));
        let (deadline, is_awaited) = (run.deadline, run.held != Id::NONE);
        let id = self.runs.insert(bucket, run);
        if is_awaited && alarm != Some(id) {
            self.alarms.push(Reverse((deadline, Alarm::Run(id as u32))));
        }
        Ok(())
    }
}

/// A run for each solution of `ACTIVE WHEN`, which is asked with the event's key.
fn activate(
    Current { context, arrival, .. }: Current<'_>,
    activation: &Activation,
    blank: &Run,
) -> Vec<Run> {
    let graphs = [Source::Graph(context.knowledge); 2];
    let (mut row, mut seeds, routing) =
        (activation.plan.row(), Vec::new(), context.program.routing);
    let (mut keys, mut parameters) = (HashSet::new(), HashSet::new());
    for key in arrival
        .fits
        .iter()
        .flat_map(|&fit| arrival.solutions(fit))
        .map(|solution| &solution[..routing])
        .filter(|&key| keys.insert(key))
    {
        row[..routing].clone_from_slice(key);
        let _ =
            activation.plan.run(&Dataset::new(&graphs, arrival.interval.end), &mut row, |row| {
                let mut seed = blank.clone();
                seed.values[..routing].clone_from_slice(key);
                activation
                    .parameters
                    .iter()
                    .for_each(|&(from, slot)| seed.values[slot].clone_from(&row[from]));
                if parameters.insert(seed.values.clone()) {
                    seeds.push(seed);
                }
                MORE
            });
    }
    let has_twins = seeds.len() > 1;
    seeds.iter_mut().for_each(|seed| seed.has_twins = has_twins);
    seeds
}

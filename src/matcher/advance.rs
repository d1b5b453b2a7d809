//! What an event does to the runs of its key: the three strategies.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::buckets::{self, Bucket};
use super::run::Head;
use super::runs::RunId;
use super::shard::{Alarm, Shard};
use super::trail::{Id, Link};
use super::ways::{Way, Ways};
use super::{Context, Stop};
use crate::language::syntax::Strategy;
use crate::limits::Usage;
use crate::model::binary;
use crate::model::{Term, Time, mix};
use crate::plan::{Dataset, MORE, Source};
use crate::rewrite::{Activation, Postponing, Program, Within};
use crate::steps::Arrival;

/// Buffers that a shard uses again for each event.
#[derive(Default)]
pub(super) struct Scratch {
    pub row: Vec<Option<Term>>,
    /// How many of the shard's due matches are known to be in order.
    pub sorted: usize,
    /// Each with the event's reach in it.
    buckets: Vec<(Bucket, f64)>,
    pub found: Vec<RunId>,
    ways: Ways,
    /// Grown runs that may have become equal to one another.
    pub twins: Vec<RunId>,
}

/// The event at hand.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    pub context: &'a Context<'a>,
    pub position: u64,
    pub route: u64,
    pub arrival: &'a Arrival,
}

impl Current<'_> {
    #[inline]
    pub fn fits_a_first_step(&self) -> bool {
        let first = self.context.program.first_steps;
        self.arrival.fits.iter().any(|fit| first.contains(fit.step.into()))
    }
}

impl Shard {
    #[inline]
    pub(super) fn advance(&mut self, current: &Current<'_>, elsewhere: Usage) -> Result<(), Stop> {
        if current.context.program.postponing == Postponing::Never {
            return self.play(current, true, elsewhere);
        }
        let were = self.count_in_step(current);
        self.offer_to_all(current, elsewhere)?;
        if !self.postpones(current, were) {
            self.start(current)?;
        }
        self.settle_twins(current.context)
    }

    /// Like [`Self::advance`], with no thought of postponing.
    #[inline]
    pub(super) fn play(
        &mut self,
        current: &Current<'_>,
        may_start: bool,
        elsewhere: Usage,
    ) -> Result<(), Stop> {
        self.offer_to_all(current, elsewhere)?;
        if may_start {
            self.start(current)?;
        }
        self.settle_twins(current.context)
    }

    #[inline]
    fn offer_to_all(&mut self, current: &Current<'_>, elsewhere: Usage) -> Result<(), Stop> {
        let limits = current.context.limits;
        // The runs are listed first, so that none takes the event twice.
        self.find_runs(current.context.program, current.route, current.arrival);
        self.offers += self.scratch.found.len() as u64;
        for index in 0..self.scratch.found.len() {
            self.offer(current, self.scratch.found[index])?;
            // One event can multiply runs without bound, so it is cut short far past the limit.
            if self.runs.len() / 2 > limits.runs.max(limits.matches_per_event) {
                self.settle_twins(current.context)?;
                self.check(current.context, current.position, Time::MIN, elsewhere)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn find_runs(&mut self, program: &Program, route: u64, arrival: &Arrival) {
        let Scratch { buckets, found, .. } = &mut self.scratch;
        buckets.clear();
        found.clear();
        if program.counts_partition {
            buckets.push((buckets::general(0, route), f64::INFINITY));
        }
        for &fit in &arrival.fits {
            let Some(step) = program.steps.get(usize::from(fit.step)) else { continue };
            for lookup in &step.lookups {
                // Until the guard has refused a run there is nothing to save, and the message for a
                // query without matches needs that one.
                let has_refused = || self.tally.steps[usize::from(fit.step)].refused.is_some();
                let reach = lookup.reach.filter(|_| has_refused()).map_or(f64::INFINITY, |reach| {
                    arrival
                        .solutions(fit)
                        .map(|row| reach.of(row))
                        .fold(f64::NEG_INFINITY, f64::max)
                });
                buckets.push((buckets::general(lookup.class, route), reach));
                for solution in arrival.solutions(fit).filter(|_| !lookup.columns.is_empty()) {
                    let (id, values) =
                        (lookup.class, lookup.columns.iter().map(|&at| &solution[at]));
                    let Some(bucket) = buckets::of_values(id, &program.classes[id], route, values)
                    else {
                        *found = self.buckets.all(&self.runs);
                        return found.retain(|&id| self.runs[id].route == route);
                    };
                    buckets.push((bucket, reach));
                }
            }
        }
        if buckets.len() > 1 {
            buckets.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            buckets.dedup_by_key(|&mut (bucket, _)| bucket);
        }
        for &(bucket, reach) in &*buckets {
            self.buckets.find(&self.runs, bucket, reach, usize::MAX, found);
        }
    }

    #[inline]
    fn offer(&mut self, current: &Current<'_>, id: RunId) -> Result<(), Stop> {
        let (program, arrival) = (current.context.program, current.arrival);
        let run = self.runs.get_mut(id);
        if run.head.deadline < arrival.interval.end && run.head.held == Id::NONE {
            self.end(id);
            return Ok(());
        }
        if program.counts_partition {
            let mut keys =
                arrival.fit(program.steps.len()).into_iter().flat_map(|fit| arrival.solutions(fit));
            if !keys.any(|key| *key == run.values[..program.routing]) {
                return Ok(());
            }
            run.head.span += 1;
        }
        let Scratch { ways, row, .. } = &mut self.scratch;
        ways.find(current.context, run.shared(), arrival, row, &mut self.tally);

        let passes_over = match program.strategy {
            Strategy::Next => ways.is_empty(),
            Strategy::Strict => false,
            Strategy::Any => true,
        };
        let stays = passes_over && program.within_events.is_none_or(|most| run.head.span < most);
        self.tally.broken += u64::from(!stays && ways.is_empty());
        self.grow_all(current, id, stays)
    }

    /// Grows a run by each way found for it. Unless it `stays`, it takes the last way itself, or ends.
    #[inline]
    fn grow_all(&mut self, current: &Current<'_>, id: RunId, stays: bool) -> Result<(), Stop> {
        while let Some(way) = self.scratch.ways.pop() {
            let is_last = !stays && self.scratch.ways.is_empty();
            let grower = if is_last { id } else { self.fork(id) };
            self.grow(current, grower, &way)?;
            if is_last {
                return Ok(());
            }
        }
        if !stays {
            self.end(id);
        }
        Ok(())
    }

    #[inline]
    fn start(&mut self, current: &Current<'_>) -> Result<(), Stop> {
        if !current.fits_a_first_step() {
            return Ok(());
        }
        let program = current.context.program;
        let Some(activation) = &program.activation else { return self.start_with(current, None) };
        let seeds = activate(current, activation);
        self.tally.inactive += u64::from(seeds.is_empty());
        let has_twins = seeds.len() > 1;
        seeds.into_iter().try_for_each(|seed| match program.within {
            Within::Parameter(slot)
                if seed[slot].as_ref().and_then(Term::as_duration).is_none() =>
            {
                Err(Stop::NotADuration(seed[slot].clone()))
            }
            _ => self.start_with(current, Some((&seed, has_twins))),
        })
    }

    /// A seed is the values that `ACTIVE WHEN` gave, and whether it gave others too.
    #[inline]
    fn start_with(
        &mut self,
        current: &Current<'_>,
        seed: Option<(&[Option<Term>], bool)>,
    ) -> Result<(), Stop> {
        let Current { context, position, route, arrival } = *current;
        let id = self.runs.add(Head::new(route, position), &context.program.returns);
        let run = self.runs.get_mut(id);
        if let Some((values, has_twins)) = seed {
            run.values.clone_from_slice(values);
            run.head.has_twins = has_twins;
        }
        let Scratch { ways, row, .. } = &mut self.scratch;
        ways.find(context, run.shared(), arrival, row, &mut self.tally);
        self.grow_all(current, id, false)
    }

    fn grow(&mut self, current: &Current<'_>, id: RunId, way: &Way) -> Result<(), Stop> {
        let Current { context, position, arrival, .. } = *current;
        let (program, run) = (context.program, self.runs.get_mut(id));
        let (head, moves) = (&mut *run.head, &program.automaton.moves);
        let has_alarm = head.is_open && head.held != Id::NONE && head.deadline == way.deadline;
        let gap = match self.trails.get(head.trail).filter(|_| program.has_negations) {
            Some(last) if moves[last.by_move as usize].negations.is_empty() => last.gap,
            Some(_) => head.trail,
            None => Id::NONE,
        };
        let Arrival { interval, digest, .. } = *arrival;
        let event = arrival.event.as_ref().filter(|_| context.keeps_events).cloned();
        let (before, owners, by_move) = (head.trail, Link::ONE_OWNER, way.by_move as u32);
        head.trail = self.trails.push(Link {
            before,
            gap,
            owners,
            by_move,
            position,
            interval,
            digest,
            event,
        });
        self.scratch.ways.apply(way, program, run, arrival);
        self.tally.steps[moves[way.by_move].step].taken += 1;
        if self.runs[id].has_twins || program.is_ambiguous {
            self.buckets.close(&mut self.runs, id);
            self.scratch.twins.push(id);
            return Ok(());
        }
        self.settle(context, id, has_alarm)
    }

    #[inline]
    fn settle_twins(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        if self.scratch.twins.is_empty() { Ok(()) } else { self.keep_distinct(context) }
    }

    /// Keeps one of each set of equal runs, or their number would double with every event.
    fn keep_distinct(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        let (mut seen, moves) = (HashSet::new(), &context.program.automaton.moves);
        for id in std::mem::take(&mut self.scratch.twins) {
            if self.is_match(context, id)? {
                let held = self.runs[id].held.take();
                self.supersede(held);
            }
            let run = self.runs.get(id);
            let trail = self.trails.backwards(run.trail).fold(0, |state, link| {
                let taken = &moves[link.by_move as usize];
                let how = if taken.negations.is_empty() {
                    taken.step as u64
                } else {
                    !u64::from(link.by_move)
                };
                mix(mix(state, link.position), how)
            });
            let whole = binary::encode(&(run.state, run.held, trail, run.values, run.returns));
            match seen.insert(whole) {
                true => self.settle(context, id, false)?,
                false => self.end(id),
            }
        }
        Ok(())
    }

    /// Files a run that has just grown. `has_alarm` says that its deadline is already set.
    #[inline]
    fn settle(&mut self, context: &Context<'_>, id: RunId, has_alarm: bool) -> Result<(), Stop> {
        if !self.conclude(context, id)? {
            return Ok(());
        }
        let (program, run) = (context.program, self.runs.get(id));
        let number = program.class_of[run.state as usize];
        let class = &program.classes[number];
        let values = class.equalities.iter().map(|equality| &run.values[equality.slot]);
        let bucket = buckets::of_values(number, class, run.route, values)
            .unwrap_or(buckets::general(number, run.route));
        if run.held != Id::NONE && !has_alarm {
            self.alarms.push(Reverse((run.deadline, Alarm::Run(id as u32))));
        }
        let rank = class.rank.map_or(0., |rank| rank.of(run.values));
        self.buckets.file(&mut self.runs, id, bucket, rank);
        Ok(())
    }
}

/// The values of a run for each solution of `ACTIVE WHEN`, which is asked with the event's key.
fn activate(
    &Current { context, arrival, .. }: &Current<'_>,
    activation: &Activation,
) -> indexmap::IndexSet<Vec<Option<Term>>> {
    let (graphs, routing) = ([Source::Graph(context.knowledge); 2], context.program.routing);
    let dataset = Dataset::new(&graphs, arrival.interval.end);
    let (mut row, mut keys, mut seeds) =
        (activation.plan.row(), HashSet::new(), indexmap::IndexSet::new());
    let solutions = arrival.fits.iter().flat_map(|&fit| arrival.solutions(fit));
    for key in solutions.map(|solution| &solution[..routing]).filter(|&key| keys.insert(key)) {
        row[..routing].clone_from_slice(key);
        let _ = activation.plan.run(&dataset, &mut row, |row| {
            let mut seed = key.to_vec();
            seed.resize(context.program.variables.len(), None);
            activation
                .parameters
                .iter()
                .for_each(|&(from, slot)| seed[slot].clone_from(&row[from]));
            seeds.insert(seed);
            MORE
        });
    }
    seeds
}

//! What an event does to the runs of its key: the three strategies.

use std::cmp::Reverse;

use super::lookup::Wanted;
use super::runs::RunId;
use super::shard::{Alarm, Shard};
use super::trail::{Id, Link};
use super::ways::{Way, Ways};
use super::{Context, Stop};
use crate::language::syntax::Strategy;
use crate::limits::Usage;
use crate::model::{Term, Time};
use crate::rewrite::Postponing;
use crate::steps::Arrival;

/// Buffers that a shard uses again for each event.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    pub row: Vec<Option<Term>>,
    /// How many of the shard's due matches are known to be in order.
    pub sorted: usize,
    pub wanted: Vec<Wanted>,
    pub found: Vec<RunId>,
    pub ways: Ways,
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
    pub(super) fn grow_all(
        &mut self,
        current: &Current<'_>,
        id: RunId,
        stays: bool,
    ) -> Result<(), Stop> {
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

    /// Files a run that has just grown. `has_alarm` says that its deadline is already set.
    #[inline]
    pub(super) fn settle(
        &mut self,
        context: &Context<'_>,
        id: RunId,
        has_alarm: bool,
    ) -> Result<(), Stop> {
        if !self.conclude(context, id)? {
            return Ok(());
        }
        let run = &self.runs[id];
        if run.held != Id::NONE && !has_alarm {
            self.alarms.push(Reverse((run.deadline, Alarm::Run(id as u32))));
        }
        self.file(context.program, id);
        Ok(())
    }
}

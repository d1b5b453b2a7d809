//! Negation. A negated step is judged under a match's final values, so its events are remembered
//! for as long as some run may finish with a gap that holds them.

use std::collections::VecDeque;
use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::buckets::{self, Bucket};
use super::run::{Head, Run, Trial};
use super::runs::RunId;
use super::shard::Shard;
use super::ways::holds;
use super::{Context, Stop};
use crate::model::{Duration, Term, Time};
use crate::rewrite::automaton::{Negation, START, StepId};
use crate::rewrite::{Program, Within};
use crate::steps::Arrival;

/// How many events are kept in any case for a negation at the start of a sequence whose reach
/// cannot be known in advance.
const SPARE: usize = 4096;

/// The events that fitted a negated step's sub-query, in buckets like the runs'.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sightings {
    buckets: HashMap<Bucket, VecDeque<Sighting>>,
    count: usize,
    /// The latest end of an event that has been forgotten.
    forgotten: Time,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sighting {
    position: u64,
    arrival: Arrival,
}

/// Where a negation stands in a match.
struct Gap {
    positions: Range<u64>,
    /// Inclusive bounds on the end of an event.
    ends: (Time, Time),
}

impl Default for Sightings {
    fn default() -> Self {
        Self { buckets: HashMap::new(), count: 0, forgotten: Time::MIN }
    }
}

impl Sightings {
    pub const BYTES_EACH: usize = 2 * size_of::<Sighting>();

    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn record(&mut self, program: &Program, position: u64, arrival: &Arrival) {
        for &fit in &arrival.fits {
            let Some(negated) =
                program.steps.get(usize::from(fit.step)).and_then(|step| step.negated.as_ref())
            else {
                continue;
            };
            let (class, route) = (negated.lookup.class, arrival.route.unwrap_or(0));
            for solution in arrival.solutions(fit) {
                let bucket = buckets::of_sides(
                    class,
                    &program.classes[class],
                    route,
                    &negated.lookup.sides,
                    solution,
                )
                .unwrap_or(buckets::general(class, route));
                let sightings =
                    self.buckets.entry(bucket).or_insert_with(|| VecDeque::with_capacity(1));
                if sightings.back().is_none_or(|last| last.position < position) {
                    sightings.push_back(Sighting { position, arrival: arrival.clone() });
                    self.count += 1;
                }
            }
        }
    }

    /// Forgets the events that no gap can hold, given the first position and the earliest start of
    /// any run.
    pub fn forget(&mut self, program: &Program, mut oldest: u64, earliest: Time) {
        let leading: Vec<_> =
            program.automaton.moves_from(START).flat_map(|first| &first.negations).collect();
        let limit = match program.within {
            Within::Fixed(limit) => limit,
            Within::Unlimited | Within::Parameter(_) => Duration::ZERO,
        };
        let horizon = leading
            .iter()
            .map(|negation| earliest - limit - negation.within.unwrap_or_default())
            .min()
            .unwrap_or(Time::MAX);
        if !leading.is_empty() && !matches!(program.within, Within::Fixed(_)) {
            let mut positions: Vec<_> =
                self.buckets.values().flatten().map(|sighting| sighting.position).collect();
            let Some(excess) = positions.len().checked_sub(SPARE) else { return };
            oldest = oldest.min(*positions.select_nth_unstable(excess).1);
        }
        self.buckets.retain(|_, sightings| {
            while let Some(first) = sightings.pop_front_if(|first| {
                first.position < oldest && first.arrival.interval.end < horizon
            }) {
                self.forgotten = self.forgotten.max(first.arrival.interval.end);
                self.count -= 1;
            }
            !sightings.is_empty()
        });
    }

    /// Whether some event in a gap fits a step under a run's values.
    fn any_fits(
        &self,
        context: &Context<'_>,
        step: StepId,
        gap: &Gap,
        run: Run<'_>,
        row: &mut Vec<Option<Term>>,
    ) -> bool {
        let (program, definition) = (context.program, &context.program.steps[step]);
        let Some(negated) = &definition.negated else { return false };
        let mut fits = |arrival: &Arrival| {
            let mut solutions =
                arrival.fit(step).into_iter().flat_map(|fit| arrival.solutions(fit));
            solutions.any(|solution| {
                let trial = Trial { arrival, solution };
                run.disagreement(&definition.joins, solution).is_none()
                    && negated
                        .guard
                        .as_ref()
                        .is_none_or(|guard| holds(context, guard, run, trial, row))
            })
        };
        let search = |sightings: &VecDeque<Sighting>| {
            let [from, to] = [gap.positions.start, gap.positions.end]
                .map(|bound| sightings.partition_point(|sighting| sighting.position < bound));
            let mut within = sightings.range(from..to.max(from)).map(|sighting| &sighting.arrival);
            let mut rejects = |arrival: &Arrival| {
                (gap.ends.0..=gap.ends.1).contains(&arrival.interval.end) && fits(arrival)
            };
            // Start from the end that the gap's time limit is measured from, and stop where it runs out.
            match gap.positions.start {
                0 => within
                    .rev()
                    .take_while(|arrival| arrival.interval.end >= gap.ends.0 || !context.is_sorted)
                    .any(rejects),
                _ => within
                    .by_ref()
                    .take_while(|arrival| arrival.interval.end <= gap.ends.1 || !context.is_sorted)
                    .any(&mut rejects),
            }
        };

        let (id, route) = (negated.lookup.class, if definition.routed { run.route } else { 0 });
        let (class, general) = (&program.classes[id], buckets::general(id, route));
        match buckets::of_run(id, class, route, run.values) {
            Some(own) => [Some(own), (own != general).then_some(general)]
                .iter()
                .flatten()
                .filter_map(|bucket| self.buckets.get(bucket))
                .any(search),
            None => self.buckets.values().any(search),
        }
    }
}

impl Head {
    /// Where the gap of a negation after the last event ends.
    pub(super) fn gap_end(&self, negation: &Negation) -> Time {
        negation.within.map_or(self.deadline, |within| self.floor + within)
    }
}

impl Shard {
    /// The negated step, before or between a run's events, that rejects it.
    #[inline]
    pub(super) fn rejecter_within(
        &mut self,
        context: &Context<'_>,
        id: RunId,
    ) -> Result<Option<StepId>, Stop> {
        let (program, run) = (context.program, self.runs.get(id));
        for link in
            std::iter::successors(self.trails.get(run.trail), |link| self.trails.get(link.gap))
        {
            for negation in &program.automaton.moves[link.by_move as usize].negations {
                let gap = match self.trails.get(link.before) {
                    Some(before) => {
                        let latest = negation
                            .within
                            .map_or(Time::MAX, |within| before.interval.end + within);
                        Gap {
                            positions: before.position + 1..link.position,
                            ends: (Time::MIN, latest),
                        }
                    }
                    None => {
                        let earliest = negation.within.map_or_else(
                            || run.floor - program.limit(run.values),
                            |within| link.interval.start - within,
                        );
                        Gap { positions: 0..link.position, ends: (earliest, Time::MAX) }
                    }
                };
                if self.sightings.any_fits(context, negation.step, &gap, run, &mut self.scratch.row)
                {
                    return Ok(Some(negation.step));
                }
                if gap.positions.start == 0
                    && gap.ends.0 <= self.sightings.forgotten
                    && self.sightings.forgotten > Time::MIN
                {
                    return Err(Stop::Forgotten(link.interval.end - gap.ends.0));
                }
            }
        }
        Ok(None)
    }

    /// The negated step, after a candidate's last event, that rejects it.
    pub(super) fn rejecter_after(
        &mut self,
        context: &Context<'_>,
        candidate: usize,
    ) -> Option<StepId> {
        let run = self.runs.get(self.candidates[candidate].run);
        let last = self.trails.get(run.trail)?;
        let mut trailing =
            context.program.automaton.states[run.state as usize].accepts.iter().flatten();
        let rejecter = trailing.find(|negation| {
            let gap = Gap {
                positions: last.position + 1..u64::MAX,
                ends: (Time::MIN, run.gap_end(negation)),
            };
            self.sightings.any_fits(context, negation.step, &gap, run, &mut self.scratch.row)
        });
        Some(rejecter?.step)
    }
}

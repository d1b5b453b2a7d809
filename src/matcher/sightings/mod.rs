//! The events that fitted a negated step. They are remembered for as long as some run may finish
//! with a gap that holds them.

mod series;

use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use self::series::{Series, Sighting};
use super::Context;
use super::buckets::{self, Bucket};
use super::run::{Run, Trial};
use super::ways::holds;
use crate::model::{Duration, Term, Time};
use crate::rewrite::automaton::{START, StepId};
use crate::rewrite::{Program, Rank, Within};
use crate::steps::Arrival;

/// How many events are kept in any case for a negation at the start of a sequence whose reach
/// cannot be known in advance.
const SPARE: usize = 4096;

/// The events that fitted a negated step's sub-query, in buckets like the runs'.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sightings {
    buckets: HashMap<Bucket, Series>,
    count: usize,
    /// The latest end of an event that has been forgotten.
    forgotten: Time,
}

/// Where a negation stands in a match.
pub(super) struct Gap {
    pub positions: Range<u64>,
    /// Inclusive bounds on the end of an event.
    pub ends: (Time, Time),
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
                let series = self.buckets.entry(bucket).or_default();
                self.count += usize::from(series.push(program, position, arrival));
            }
        }
    }

    /// Works out again what a snapshot leaves out.
    pub fn summarise(&mut self, program: &Program) {
        self.buckets.values_mut().for_each(|series| series.summarise(program));
    }

    pub fn has_forgotten_since(&self, time: Time) -> bool {
        time <= self.forgotten && self.forgotten > Time::MIN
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
            let mut positions: Vec<_> = self.buckets.values().flat_map(Series::positions).collect();
            let Some(excess) = positions.len().checked_sub(SPARE) else { return };
            oldest = oldest.min(*positions.select_nth_unstable(excess).1);
        }
        self.buckets.retain(|_, series| {
            while let Some(first) = series.pop_front_if(|first| {
                first.position < oldest && first.arrival.interval.end < horizon
            }) {
                self.forgotten = self.forgotten.max(first.arrival.interval.end);
                self.count -= 1;
            }
            !series.is_empty()
        });
    }

    /// Whether some event in a gap fits a step under a run's values.
    pub fn any_fits(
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

        let (id, route) = (negated.lookup.class, if definition.routed { run.route } else { 0 });
        let (class, general) = (&program.classes[id], buckets::general(id, route));
        let rank = Rank::of(class.ranked_by.as_ref(), run.values);
        let search = |series: &Series| series.within(gap, rank, context.is_sorted).any(&mut fits);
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

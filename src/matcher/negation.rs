//! Negation. A negated step is judged under a match's final values, against the events that were
//! remembered in its gap.

use super::run::Head;
use super::runs::RunId;
use super::shard::Shard;
use super::sightings::Gap;
use super::{Context, Stop};
use crate::model::Time;
use crate::rewrite::automaton::{Negation, StepId};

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
                if gap.positions.start == 0 && self.sightings.has_forgotten_since(gap.ends.0) {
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

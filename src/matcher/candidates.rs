//! Matches that cannot be reported yet: they may still grow, or an event may still reject them.
//!
//! A candidate counts its dependants: the runs and candidates whose nearest candidate it is. It is
//! reported when the last of them has ended, unless one became a match first.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::report::Finished;
use super::run::Run;
use super::shard::{Alarm, Shard};
use super::trail::Id;
use super::{Context, Stop};
use crate::model::Time;

#[derive(Serialize, Deserialize)]
pub(super) struct Candidate {
    pub run: Run,
    /// Where the match ends: with its last event, or with the gap after that.
    end: Time,
    verdict: Verdict,
    dependants: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Verdict {
    Undecided,
    Confirmed,
    Dropped,
}

impl Candidate {
    pub fn is_undecided(&self) -> bool {
        self.verdict == Verdict::Undecided
    }

    pub fn is_undecided_until(&self, time: Time) -> bool {
        self.is_undecided() && self.end == time
    }
}

impl Shard {
    /// Counts a cloned run's shares in its trail and its held match.
    #[inline]
    pub(super) fn fork(&mut self, clone: Run) -> Run {
        self.trails.share(clone.trail);
        if let Some(id) = clone.held.get() {
            self.candidates[id].dependants += 1;
        }
        clone
    }

    #[inline]
    pub(super) fn end(&mut self, run: Run) {
        self.trails.release(run.trail);
        self.release(run.held);
    }

    #[inline]
    pub(super) fn end_open(&mut self, id: usize) {
        let run = self.runs.remove(id);
        self.end(run);
    }

    /// Whether a run has all it needs, with no negation that has rejected it or still could.
    pub(super) fn is_match(&mut self, context: &Context<'_>, run: &Run) -> Result<bool, Stop> {
        let accepts = &context.program.automaton.states[run.state as usize].accepts;
        Ok(accepts.as_ref().is_some_and(Vec::is_empty)
            && self.rejecter_within(context, run)?.is_none())
    }

    /// Makes a match of a run that has just grown, if it has all it needs. Gives the run back if it
    /// can grow further.
    #[inline]
    pub(super) fn conclude(
        &mut self,
        context: &Context<'_>,
        mut run: Run,
    ) -> Result<Option<Run>, Stop> {
        let program = context.program;
        let state = &program.automaton.states[run.state as usize];
        let can_grow =
            !state.moves.is_empty() && program.within_events.is_none_or(|most| run.span < most);
        let mut accepts = state.accepts.as_deref();
        if accepts.is_some()
            && let Some(step) = self.rejecter_within(context, &run)?
        {
            self.tally.steps[step].rejected += 1;
            accepts = None;
        }
        let Some(trailing) = accepts else {
            if can_grow {
                return Ok(Some(run));
            }
            self.end(run);
            return Ok(None);
        };

        if trailing.is_empty() {
            self.supersede(run.held.take());
        }
        let end = trailing.iter().map(|negation| run.gap_end(negation)).max().unwrap_or(run.floor);
        let mut growing = can_grow.then(|| self.fork(run.clone()));
        let is_held = can_grow && !program.reports_each;
        if trailing.is_empty() && !is_held {
            self.due.push(Finished::new(run, end));
            return Ok(growing);
        }
        let verdict = if trailing.is_empty() { Verdict::Confirmed } else { Verdict::Undecided };
        let id =
            self.candidates.insert(Candidate { run, end, verdict, dependants: is_held.into() });
        if verdict == Verdict::Undecided {
            self.alarms.push(Reverse((end, Alarm::Candidate(id as u32))));
        }
        if let Some(growing) = growing.as_mut().filter(|_| is_held) {
            self.release(std::mem::replace(&mut growing.held, Id::new(id)));
        }
        Ok(growing)
    }

    /// The gap after a candidate's last event has passed.
    pub(super) fn decide(&mut self, context: &Context<'_>, id: usize, now: Time) {
        if !self.candidates.get(id).is_some_and(|candidate| candidate.is_undecided_until(now)) {
            return;
        }
        if let Some(step) = self.rejecter_after(context, id) {
            self.tally.steps[step].rejected += 1;
            return self.rule(id, Verdict::Dropped);
        }
        let grown_from = self.candidates[id].run.held.take();
        self.supersede(grown_from);
        self.rule(id, Verdict::Confirmed);
    }

    /// Drops the candidates that wait for an absence, since the input has ended.
    pub(super) fn give_up_candidates(&mut self, context: &Context<'_>) {
        let undecided: Vec<_> = self
            .candidates
            .iter()
            .filter(|(_, candidate)| candidate.is_undecided())
            .map(|(id, _)| id)
            .collect();
        for id in undecided {
            self.tally.undecided += u64::from(self.rejecter_after(context, id).is_none());
            self.rule(id, Verdict::Dropped);
        }
    }

    fn rule(&mut self, id: usize, verdict: Verdict) {
        self.candidates[id].verdict = verdict;
        self.candidates[id].dependants += 1;
        self.release(Id::new(id));
    }

    /// A dependant has become a match, so the candidate and all that it grew from are dropped.
    #[inline]
    pub(super) fn supersede(&mut self, mut held: Id) {
        while let Some(id) = held.get() {
            self.candidates[id].verdict = Verdict::Dropped;
            held = self.candidates[id].run.held.take();
            self.release(Id::new(id));
        }
    }

    /// A dependant has ended.
    #[inline]
    fn release(&mut self, mut held: Id) {
        while let Some(id) = held.get() {
            let candidate = &mut self.candidates[id];
            candidate.dependants -= 1;
            if candidate.dependants > 0 || candidate.is_undecided() {
                return;
            }
            let Candidate { mut run, end, verdict, .. } = self.candidates.remove(id);
            held = run.held.take();
            match verdict {
                Verdict::Confirmed => self.due.push(Finished::new(run, end)),
                _ => self.trails.release(run.trail),
            }
        }
    }
}

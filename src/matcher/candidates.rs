//! Matches that cannot be reported yet: they may still grow, or an event may still reject them.
//!
//! A candidate counts its dependants: the runs and candidates whose nearest candidate it is. It is
//! reported when the last of them has ended, unless one became a match first.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::report::Finished;
use super::runs::RunId;
use super::shard::{Alarm, Shard};
use super::trail::Id;
use super::{Context, Stop};
use crate::model::Time;
use crate::rewrite::Program;
use crate::rewrite::automaton::Negation;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub run: RunId,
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
    /// A copy of a run that is not open, with its own shares in the trail and the held match.
    #[inline]
    pub(super) fn fork(&mut self, id: RunId) -> RunId {
        let run = &self.runs[id];
        self.trails.share(run.trail);
        if let Some(held) = run.held.get() {
            self.candidates[held].dependants += 1;
        }
        self.runs.copy(id)
    }

    pub(super) fn end(&mut self, id: RunId) {
        self.buckets.close(&mut self.runs, id);
        let held = self.runs[id].held;
        self.discard(id);
        self.release(held);
    }

    #[inline]
    pub(super) fn discard(&mut self, id: RunId) {
        self.trails.release(self.runs[id].trail);
        self.runs.remove(id);
    }

    /// Whether a run has all it needs, with no negation that has rejected it or still could.
    pub(super) fn is_match(&mut self, context: &Context<'_>, id: RunId) -> Result<bool, Stop> {
        let accepts = &context.program.automaton.states[self.runs[id].state as usize].accepts;
        Ok(accepts.as_ref().is_some_and(Vec::is_empty)
            && self.rejecter_within(context, id)?.is_none())
    }

    /// Makes a match of a run that has just grown, if it has all it needs. Says whether the run is
    /// still there, to grow further.
    #[inline]
    pub(super) fn conclude(&mut self, context: &Context<'_>, id: RunId) -> Result<bool, Stop> {
        let (program, run) = (context.program, &self.runs[id]);
        let state = &program.automaton.states[run.state as usize];
        let can_grow =
            !state.moves.is_empty() && program.within_events.is_none_or(|most| run.span < most);
        let mut accepts = state.accepts.as_deref();
        if accepts.is_some()
            && program.has_negations
            && let Some(step) = self.rejecter_within(context, id)?
        {
            self.tally.steps[step].rejected += 1;
            accepts = None;
        }
        match accepts {
            Some(trailing) => self.accept(program, id, trailing, can_grow),
            None if can_grow => {}
            None => self.end(id),
        }
        Ok(can_grow)
    }

    /// Makes a due match or a candidate of a run, or of a copy if the run can grow.
    fn accept(&mut self, program: &Program, id: RunId, trailing: &[Negation], can_grow: bool) {
        if trailing.is_empty() {
            let held = self.runs[id].held.take();
            self.supersede(held);
        }
        let head = &self.runs[id];
        let end =
            trailing.iter().map(|negation| head.gap_end(negation)).max().unwrap_or(head.floor);
        let run = if can_grow { self.fork(id) } else { id };
        self.buckets.close(&mut self.runs, run);
        let is_held = can_grow && !program.reports_each;
        if trailing.is_empty() && !is_held {
            return self.due.push(Finished::new(run, end));
        }
        let verdict = if trailing.is_empty() { Verdict::Confirmed } else { Verdict::Undecided };
        let candidate =
            self.candidates.insert(Candidate { run, end, verdict, dependants: is_held.into() });
        if verdict == Verdict::Undecided {
            self.alarms.push(Reverse((end, Alarm::Candidate(candidate as u32))));
        }
        if is_held {
            let earlier = std::mem::replace(&mut self.runs[id].held, Id::new(candidate));
            self.release(earlier);
        }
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
        let grown_from = self.runs[self.candidates[id].run].held.take();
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
            held = self.runs[self.candidates[id].run].held.take();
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
            let Candidate { run, end, verdict, .. } = self.candidates.remove(id);
            held = self.runs[run].held.take();
            match verdict {
                Verdict::Confirmed => self.due.push(Finished::new(run, end)),
                _ => self.discard(run),
            }
        }
    }
}

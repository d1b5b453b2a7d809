//! Finds the sequences whose later runs need not be started at once.

use super::automaton::Steps;
use super::{KNOWLEDGE, Origin, Program, Within};
use crate::plan::Slot;

/// When a key's later runs may wait, because they are likely to be skipped or never to finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponing {
    Never,
    /// While the key's runs all take the same events, as in `SEQ(A+)` under `SKIP`.
    InStep,
    /// Until an event fits one of these steps, which alone finish a match, as in `SEQ(A, B+, C)`.
    Until(Steps),
}

impl Program {
    /// Sets [`Self::postponing`].
    pub(super) fn postpone(&mut self, has_windows: bool) {
        self.postponing = Postponing::of(self, has_windows);
        if self.postponing == Postponing::InStep {
            // Runs in step have one rank, and must all be offered each event.
            let lookups = self.steps.iter_mut().flat_map(|step| &mut step.lookups);
            lookups.for_each(|lookup| lookup.reach = None);
        }
    }
}

impl Postponing {
    fn of(program: &Program, has_windows: bool) -> Self {
        // A run that starts late must find all as it was, and be skipped by its key's route alone.
        let can_be_played_back = !program.has_negations
            && program.activation.is_none()
            && program.key.len() == program.routing
            && program.guards().all(|guard| guard.plan.reads(KNOWLEDGE).next().is_none());
        match can_be_played_back {
            true if !has_windows && moves_in_step(program) => Self::InStep,
            true => closing_steps(program).map_or(Self::Never, Self::Until),
            false => Self::Never,
        }
    }
}

/// Whether the sequence is one step repeated without end, and two runs of a key that have taken the
/// same event are sure to take the same events after it.
fn moves_in_step(program: &Program) -> bool {
    let Program { automaton, attempts, .. } = program;
    let is_renewed = |slot: Slot| {
        slot < program.routing
            || attempts
                .iter()
                .all(|attempt| attempt.exports.iter().any(|export| export.slot == slot))
    };
    let is_alike = |origin: &Origin| match *origin {
        Origin::Run(slot) | Origin::Joined(slot, _) => is_renewed(slot),
        Origin::Returned(_) | Origin::Start(_) => false,
        Origin::Column(_) | Origin::End | Origin::Name => true,
    };
    program.steps.len() == 1
        && program.skips
        && !program.reports_each
        && program.within_events.is_none()
        && automaton.states.iter().all(|state| state.moves.len() == 1)
        && automaton
            .moves
            .iter()
            .enumerate()
            .any(|(id, each)| automaton.states[each.to].moves == [id])
        && program.classes.iter().all(|class| class.equalities.is_empty())
        && program.guards().all(|guard| guard.inputs.iter().all(is_alike))
}

/// The steps that finish a match, if the sequence has a loop and no match can grow.
fn closing_steps(program: &Program) -> Option<Steps> {
    let automaton = &program.automaton;
    let has_loop = (0..automaton.states.len())
        .any(|from| automaton.moves_from(from).any(|each| each.to <= from));
    let are_final =
        automaton.states.iter().all(|state| state.accepts.is_none() || state.moves.is_empty());
    let closing = automaton.moves.iter().filter(|each| automaton.states[each.to].accepts.is_some());
    (has_loop && are_final && matches!(program.within, Within::Fixed(_)))
        .then(|| closing.map(|each| each.step).collect())
}

//! The sequence as a position automaton: a state for each place where a run can stand.
//!
//! There are no empty moves. A negation is no state either: it labels the moves that cross its gap,
//! or the acceptance, and is tested once a run has all it needs.

mod build;
mod steps;

pub use self::steps::Steps;
use crate::model::Duration;

pub type StateId = usize;
pub type MoveId = usize;
pub type StepId = usize;

/// Where a run stands before its first event.
pub const START: StateId = 0;

#[derive(Debug)]
pub struct Automaton {
    pub states: Vec<State>,
    pub moves: Vec<Move>,
}

#[derive(Debug, Default)]
pub struct State {
    pub moves: Vec<MoveId>,
    /// If a run here has all it needs: the negations after its last event.
    pub accepts: Option<Vec<Negation>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub step: StepId,
    pub to: StateId,
    /// The negations between the run's last event and this one.
    pub negations: Vec<Negation>,
    /// In an `AND`, the siblings that the run has taken, and those it must still take.
    pub taken: Steps,
    pub pending: Steps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Negation {
    pub step: StepId,
    pub within: Option<Duration>,
}

impl Automaton {
    pub fn moves_from(&self, state: StateId) -> impl Iterator<Item = &Move> {
        self.states[state].moves.iter().map(|&id| &self.moves[id])
    }

    /// The steps that a run in a state can take next.
    pub fn awaited(&self, state: StateId) -> Steps {
        self.moves_from(state).map(|each| each.step).collect()
    }

    pub fn negations(&self) -> impl Iterator<Item = &Negation> {
        let trailing = self.states.iter().filter_map(|state| state.accepts.as_ref());
        self.moves.iter().map(|each| &each.negations).chain(trailing).flatten()
    }

    pub fn takes_several_events(&self) -> bool {
        self.states[START + 1..].iter().any(|state| !state.moves.is_empty())
    }

    /// Whether two runs can take the same events in the same steps by different moves.
    pub fn is_ambiguous(&self) -> bool {
        (0..self.states.len())
            .any(|state| self.awaited(state).len() < self.states[state].moves.len())
    }

    /// For each state, the steps that some run there has taken.
    pub fn may_have_taken(&self) -> Vec<Steps> {
        self.propagate(|a, b| a | b)
    }

    /// For each state, the steps that every run there has taken.
    pub fn must_have_taken(&self) -> Vec<Steps> {
        self.propagate(|a, b| a & b)
    }

    fn propagate(&self, meet: impl Fn(Steps, Steps) -> Steps) -> Vec<Steps> {
        let mut taken = vec![None; self.states.len()];
        taken[START] = Some(Steps::NONE);
        let mut pending = vec![START];
        while let Some(state) = pending.pop() {
            for each in self.moves_from(state) {
                let arriving = taken[state].unwrap_or_default() | Steps::only(each.step);
                let met = Some(taken[each.to].map_or(arriving, |known| meet(known, arriving)));
                if std::mem::replace(&mut taken[each.to], met) != met {
                    pending.push(each.to);
                }
            }
        }
        taken.into_iter().map(Option::unwrap_or_default).collect()
    }
}

//! Counts of what became of runs, for the summary and for the message when there is no match.

use serde::{Deserialize, Serialize};

use crate::model::Term;
use crate::plan::Slot;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub steps: Vec<StepTally>,
    /// Events that could have started a run, had `ACTIVE WHEN` had a solution.
    pub inactive: u64,
    /// Matches for which the Tail had no solution.
    pub dropped: u64,
    /// Runs that only the absence of an event kept from being matches when the input ended.
    pub undecided: u64,
    /// Runs that `STRICT` ended.
    pub broken: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepTally {
    /// How often a run took an event by this step.
    pub taken: u64,
    /// How many matches this step rejected, as a negation.
    pub rejected: u64,
    /// Events that came too early or too late for a run that waited for them.
    pub mistimed: u64,
    /// A fixed variable on which a run and an event disagreed.
    pub disagreed: Option<Slot>,
    /// The first time that a guard failed: its attempt, and its inputs then.
    pub refused: Option<(usize, Vec<Option<Term>>)>,
}

impl Tally {
    pub(super) fn merged(mut self, other: &Self) -> Self {
        self.steps.resize(other.steps.len(), StepTally::default());
        for (all, step) in self.steps.iter_mut().zip(&other.steps) {
            all.taken += step.taken;
            all.rejected += step.rejected;
            all.mistimed += step.mistimed;
            all.disagreed = all.disagreed.or(step.disagreed);
            all.refused = all.refused.take().or_else(|| step.refused.clone());
        }
        Self {
            steps: self.steps,
            inactive: self.inactive + other.inactive,
            dropped: self.dropped + other.dropped,
            undecided: self.undecided + other.undecided,
            broken: self.broken + other.broken,
        }
    }
}

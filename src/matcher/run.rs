//! A match in progress.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::trail::Id;
use crate::model::{Term, Time};
use crate::plan::{Accumulator, Row};
use crate::rewrite::automaton::START;
use crate::rewrite::{Origin, Program};
use crate::steps::Arrival;

pub(super) type Values = SmallVec<[Option<Term>; 4]>;

/// Cloning a run does not count its shares; `Shard::fork` does.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    pub state: u32,
    /// How many events of its partition it spans, if the query counts them.
    pub span: u32,
    /// Its last event.
    pub trail: Id,
    /// The nearest held match that it grew from.
    pub held: Id,
    /// Whether it, or a run that it grew from, had a twin that differed only in its values.
    pub has_twins: bool,
    pub route: u64,
    /// The position of its first event.
    pub first: u64,
    /// The earliest that its next event may start.
    pub floor: Time,
    pub deadline: Time,
    pub values: Values,
    pub returns: Box<[Accumulator]>,
}

/// The event being tried, with one of its solutions.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub arrival: &'a Arrival,
    pub solution: &'a Row,
}

#[inline]
fn blanks(count: usize) -> Values {
    let mut values = Values::from_buf([const { None }; 4]);
    if count <= values.len() {
        values.truncate(count)
    } else {
        values.resize(count, None)
    }
    values
}

impl Run {
    /// A run that has taken nothing yet.
    #[inline]
    pub fn new(program: &Program, route: u64, first: u64) -> Self {
        Self {
            state: START as u32,
            span: 1,
            trail: Id::NONE,
            held: Id::NONE,
            has_twins: false,
            route,
            first,
            floor: Time::MIN,
            deadline: Time::MAX,
            values: blanks(program.variables.len()),
            returns: if program.returns.is_empty() {
                Box::default()
            } else {
                program.returns.iter().map(|aggregate| aggregate.start()).collect()
            },
        }
    }

    #[inline]
    pub fn value(
        &self,
        origin: Origin,
        program: &Program,
        trial: Option<Trial<'_>>,
    ) -> Option<Term> {
        match origin {
            Origin::Run(slot) => self.values[slot].clone(),
            Origin::Returned(index) => program.returns[index].returned(&self.returns[index]),
            Origin::Column(column) => trial?.solution[column].clone(),
            Origin::Joined(slot, column) => {
                self.values[slot].as_ref().or(trial?.solution[column].as_ref()).cloned()
            }
            Origin::Start(slot) => slot
                .and_then(|slot| self.values[slot].clone())
                .or(Some(trial?.arrival.interval.start.into())),
            Origin::End => Some(trial?.arrival.interval.end.into()),
            Origin::Name => trial?.arrival.name.clone(),
        }
    }

    /// Makes `row` the input of a plan of some width.
    #[inline]
    pub fn fill(
        &self,
        row: &mut Vec<Option<Term>>,
        inputs: &[Origin],
        width: usize,
        program: &Program,
        trial: Option<Trial<'_>>,
    ) {
        row.clear();
        inputs.iter().for_each(|&origin| row.push(self.value(origin, program, trial)));
        (inputs.len()..width).for_each(|_| row.push(None));
    }

    /// Like [`Self::fill`] for a run that is over, whose values are moved. No origin may come twice.
    #[inline]
    pub fn drain(
        &mut self,
        row: &mut Vec<Option<Term>>,
        inputs: &[Origin],
        width: usize,
        program: &Program,
    ) {
        row.clear();
        for &origin in inputs {
            row.push(if let Origin::Run(slot) = origin {
                self.values[slot].take()
            } else {
                self.value(origin, program, None)
            });
        }
        (inputs.len()..width).for_each(|_| row.push(None));
    }

    /// The slot of a fixed variable on which the run and a solution differ.
    #[inline]
    pub fn disagreement(&self, joins: &[(usize, usize)], solution: &Row) -> Option<usize> {
        let differs = |&&(column, slot): &&(usize, usize)| matches!((&self.values[slot], &solution[column]), (Some(a), Some(b)) if a != b);
        joins.iter().find(differs).map(|&(_, slot)| slot)
    }

    /// The key, for a message.
    pub fn describe_key(&self, program: &Program) -> String {
        let parts = program.key.iter().filter_map(|&slot| {
            Some(format!("{} = {}", program.variables[slot], self.values[slot].as_ref()?))
        });
        match parts.collect::<Vec<_>>() {
            parts if parts.is_empty() => " under its one key".into(),
            parts => format!(" for {}", parts.join(", ")),
        }
    }
}

//! A match in progress.

use serde::{Deserialize, Serialize};

use super::trail::Id;
use super::tree::Filing;
use crate::model::{Term, Time};
use crate::plan::{Accumulator, Row};
use crate::rewrite::automaton::START;
use crate::rewrite::{Origin, Program};
use crate::steps::Arrival;

/// The part of a run that has the same size in every query.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Head {
    pub state: u32,
    /// How many events of its partition it spans, if the query counts them.
    pub span: u32,
    /// Its last event.
    pub trail: Id,
    /// The nearest held match that it grew from.
    pub held: Id,
    /// Whether it, or a run that it grew from, had a twin that differed only in its values.
    pub has_twins: bool,
    /// Whether it waits for events, and so has a `filing`.
    pub is_open: bool,
    pub route: u64,
    /// The position of its first event.
    pub first: u64,
    /// The earliest that its next event may start.
    pub floor: Time,
    pub deadline: Time,
    #[serde(skip)]
    pub filing: Filing,
}

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub head: &'a Head,
    pub values: &'a Row,
    pub returns: &'a [Accumulator],
}

pub(super) struct RunMut<'a> {
    pub head: &'a mut Head,
    pub values: &'a mut Row,
    pub returns: &'a mut [Accumulator],
}

/// The event being tried, with one of its solutions.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub arrival: &'a Arrival,
    pub solution: &'a Row,
}

impl Head {
    /// A run that has taken nothing yet.
    #[inline]
    pub fn new(route: u64, first: u64) -> Self {
        Self {
            state: START as u32,
            span: 1,
            trail: Id::NONE,
            held: Id::NONE,
            has_twins: false,
            is_open: false,
            route,
            first,
            floor: Time::MIN,
            deadline: Time::MAX,
            filing: Filing::default(),
        }
    }
}

impl std::ops::Deref for Run<'_> {
    type Target = Head;

    #[inline]
    fn deref(&self) -> &Head {
        self.head
    }
}

impl Run<'_> {
    #[inline(always)]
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

    /// The slot of a fixed variable on which the run and a solution differ.
    #[inline]
    pub fn disagreement(&self, joins: &[(usize, usize)], solution: &Row) -> Option<usize> {
        let differs = |&&(column, slot): &&(usize, usize)| {
            self.values[slot].as_ref().zip(solution[column].as_ref()).is_some_and(|(a, b)| a != b)
        };
        joins.iter().find(differs).map(|&(_, slot)| slot)
    }

    /// The key, for a message.
    pub fn describe_key(&self, program: &Program) -> String {
        let printer = crate::language::Printer { prefixes: &program.shape.prefixes };
        let parts = program.key.iter().filter_map(|&slot| {
            let value = printer.inline(self.values[slot].as_ref()?);
            Some(format!("{} = {value}", program.variables[slot]))
        });
        match parts.collect::<Vec<_>>() {
            parts if parts.is_empty() => " under its one key".into(),
            parts => format!(" for {}", parts.join(", ")),
        }
    }
}

impl RunMut<'_> {
    #[inline]
    pub fn shared(&self) -> Run<'_> {
        Run { head: self.head, values: self.values, returns: self.returns }
    }

    /// Like [`Run::fill`] for a run that is over, whose values are moved. No origin may come twice.
    #[inline]
    pub fn drain(
        self,
        row: &mut Vec<Option<Term>>,
        inputs: &[Origin],
        width: usize,
        program: &Program,
    ) {
        row.clear();
        for &origin in inputs {
            row.push(match origin {
                Origin::Run(slot) => self.values[slot].take(),
                _ => self.shared().value(origin, program, None),
            });
        }
        (inputs.len()..width).for_each(|_| row.push(None));
    }
}

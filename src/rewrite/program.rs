//! What the rewriter makes. None of it changes while a query runs.

use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use super::automaton::{Automaton, Steps};
use super::{Postponing, Reach, Side};
use crate::language::syntax::Strategy;
use crate::model::{Duration, Term};
use crate::plan::{Aggregate, Plan, Row, Slot};
use crate::results::{Projection, Shape};

/// The graphs of a step's dataset. A Tail has the knowledge in both places, and then the archive.
pub const EVENT: usize = 0;
pub const KNOWLEDGE: usize = 1;
pub const ARCHIVE: usize = 2;

/// The stateless half of a query: what it asks of each event.
#[derive(Debug)]
pub struct Intake {
    /// One for each step; then, if the query counts its partition's events, the partition pattern.
    pub subqueries: Vec<SubQuery>,
    /// How many variables of the key decide which matcher gets a solution.
    pub routing: usize,
    /// The streams that set a deadline of their own.
    pub windows: Vec<(Term, Duration)>,
    /// For each sub-query, whether the name of an event that fits it is needed.
    pub needs_name: Vec<bool>,
    /// Whether some guard reads the event's triples.
    pub needs_graph: bool,
}

/// One event in, solutions out.
#[derive(Debug)]
pub struct SubQuery {
    pub pattern: GraphPattern,
    pub plan: Plan,
    /// The variables that the matcher needs, and their slots in the plan.
    pub variables: Vec<Variable>,
    pub columns: Vec<Slot>,
    /// Whether the columns begin with the routing variables. If not, every matcher gets the solutions.
    pub routed: bool,
    /// None means every input stream.
    pub streams: Vec<Term>,
}

/// The stateful half of a pattern query.
#[derive(Debug)]
pub struct Program {
    pub shape: Arc<Shape>,
    pub automaton: Automaton,
    /// The steps that can start a run.
    pub first_steps: Steps,
    pub has_negations: bool,
    pub is_ambiguous: bool,
    pub reads_archive: bool,
    pub strategy: Strategy,
    pub reports_each: bool,
    pub skips: bool,
    pub postponing: Postponing,
    pub within: Within,
    pub within_events: Option<u32>,
    /// Whether every event of a partition affects all its runs, as under `STRICT`.
    pub counts_partition: bool,
    pub steps: Vec<Step>,
    pub attempts: Vec<Attempt>,
    /// For each move of the automaton, an index into `attempts`.
    pub attempt_of: Vec<usize>,
    pub classes: Vec<Class>,
    /// For each state of the automaton, an index into `classes`.
    pub class_of: Vec<usize>,
    /// The variable in each slot of a run. The routing variables come first.
    pub variables: Vec<Variable>,
    pub routing: usize,
    pub key: Vec<Slot>,
    /// The values that tell apart two matches with the same events in the same steps.
    pub identity: Vec<Origin>,
    pub returns: Vec<Aggregate>,
    pub activation: Option<Activation>,
    pub projection: (Projection, Vec<Origin>),
}

#[derive(Clone, Copy, Debug)]
pub enum Within {
    Unlimited,
    Fixed(Duration),
    Parameter(Slot),
}

/// `ACTIVE WHEN`. The plan's first slots are the routing variables.
#[derive(Debug)]
pub struct Activation {
    pub plan: Plan,
    /// Each parameter's slot in the plan and in a run.
    pub parameters: Vec<(Slot, Slot)>,
}

#[derive(Debug)]
pub struct Step {
    pub routed: bool,
    /// The fixed variables: each one's column and its slot in a run.
    pub joins: Vec<(usize, Slot)>,
    /// Where a run keeps `START`, `END` and `EVENT` of this step, if something asks for them.
    pub start: Option<Slot>,
    pub end: Option<Slot>,
    pub name: Option<Slot>,
    /// This step's part of [`Program::returns`].
    pub returns: std::ops::Range<usize>,
    /// Where to find the runs that wait for this step.
    pub lookups: Vec<Lookup>,
    pub negated: Option<Negated>,
}

/// What a step needs in order to be negated.
#[derive(Debug)]
pub struct Negated {
    pub guard: Option<Guard>,
    /// Where to file its events, so that a match finds those that may reject it.
    pub lookup: Lookup,
}

/// How a run tries to take a solution of a step's sub-query.
#[derive(Debug)]
pub struct Attempt {
    pub guard: Option<Guard>,
    /// Where the values are in the guard's rows, or with no guard in the solution.
    pub exports: Vec<Export>,
    /// Likewise, the arguments of each of the step's `RETURN`s.
    pub arguments: Vec<Vec<usize>>,
    /// Conditions of siblings in an `AND` that waited for this step, to test on the grown run.
    pub checks: Vec<Guard>,
}

/// A value that the run keeps. Solutions that differ on one are separate ways to take the event.
#[derive(Debug)]
pub struct Export {
    pub from: usize,
    pub slot: Slot,
    /// A fixed variable keeps its value when a solution leaves it unbound.
    pub fixed: bool,
}

/// The part of a step that depends on the run.
#[derive(Debug)]
pub struct Guard {
    pub pattern: GraphPattern,
    pub plan: Plan,
    /// What goes in the plan's first slots.
    pub inputs: Vec<Origin>,
}

/// Where a guard or a Tail gets a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Run(Slot),
    /// The result so far of one of [`Program::returns`].
    Returned(usize),
    Column(usize),
    /// The run's value, or if it has none the solution's.
    Joined(Slot, usize),
    /// The run's value, or if it has none the start of the event being tried.
    Start(Option<Slot>),
    /// The end of the event being tried.
    End,
    /// The name of the event being tried.
    Name,
}

/// Runs that wait for the same steps, filed under the values that those steps must equal.
#[derive(Debug)]
pub struct Class {
    pub equalities: Vec<Equality>,
    /// The side that gives the runs their [`Rank`](super::Rank).
    pub ranked_by: Option<Side>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Equality {
    /// The run's side.
    pub side: Side,
    /// `=` compares values, so that 1 equals 1.0; a join compares terms.
    pub by_value: bool,
}

/// A class, and for each of its equalities the event's side.
#[derive(Debug)]
pub struct Lookup {
    pub class: usize,
    pub sides: Vec<Side>,
    /// Which ranks this step's conditions leave, if they say.
    pub reach: Option<Reach>,
}

impl Attempt {
    pub fn guards(&self) -> impl Iterator<Item = &Guard> {
        self.guard.iter().chain(&self.checks)
    }
}

impl Program {
    /// The time limit of a run with these values.
    #[inline]
    pub fn limit(&self, values: &Row) -> Duration {
        match self.within {
            Within::Unlimited => Duration::MAX,
            Within::Fixed(limit) => limit,
            Within::Parameter(slot) => {
                values[slot].as_ref().and_then(Term::as_duration).unwrap_or_default()
            }
        }
    }

    pub fn guards(&self) -> impl Iterator<Item = &Guard> {
        let positive = self.attempts.iter().flat_map(Attempt::guards);
        positive.chain(self.steps.iter().filter_map(|step| step.negated.as_ref()?.guard.as_ref()))
    }

    /// What the guards, `ACTIVE WHEN` and the Tail read of the knowledge.
    pub fn reads_knowledge(&self) -> impl Iterator<Item = &crate::plan::Pattern> {
        let of_knowledge = self
            .activation
            .iter()
            .map(|activation| &activation.plan)
            .chain([&self.projection.0.plan]);
        let by_guards = self.guards().flat_map(|guard| guard.plan.reads(KNOWLEDGE));
        by_guards
            .chain(of_knowledge.flat_map(|plan| plan.reads(EVENT).chain(plan.reads(KNOWLEDGE))))
    }

    pub(super) fn needs_name(&self, step: usize) -> bool {
        self.steps.get(step).is_some_and(|step| step.name.is_some())
            || self.guards().any(|guard| guard.inputs.contains(&Origin::Name))
    }
}

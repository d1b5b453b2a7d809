//! A small typed model of pattern queries and events. Times are whole seconds.

use std::collections::BTreeSet;

/// One observation in an event's graph.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub kind: i64,
    pub key: i64,
    pub group: i64,
    pub value: i64,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub start: i64,
    pub end: i64,
    pub stream: usize,
    pub readings: Vec<Reading>,
}

/// A part of a sequence. Steps are indexes into [`Pattern::steps`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Step(usize),
    Not(Negation),
    And(Vec<usize>),
    Or(Vec<Item>),
    Seq(Vec<Item>),
    Repeat { item: Box<Item>, min: u32, max: Option<u32> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Negation {
    pub step: usize,
    pub within: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Key,
    Group,
    /// The value of the reading that a step took.
    Value(usize),
    /// What a step returns: the sum of its values.
    Sum(usize),
}

/// A `FILTER` of a step.
#[derive(Clone, Copy, Debug)]
pub enum Guard {
    /// The step's value is at least this.
    AtLeast(i64),
    /// Twice the step's value, less another's, is more than a margin.
    Exceeds(Variable, i64),
    /// The step's value is at least its `PREV`.
    Rises,
    /// The step's value differs from another step's variable.
    Differs(Variable),
    /// The step's value is at most another step's variable, or that is unbound.
    AtMost(Variable),
    /// The step's event ends at most so long after another step's first starts.
    Near { other: usize, seconds: i64 },
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: Option<i64>,
    /// The one stream that it reads.
    pub on: Option<usize>,
    pub binds_key: bool,
    pub binds_group: bool,
    pub guards: Vec<Guard>,
    pub returns: bool,
    /// Whether its value is a column.
    pub is_selected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// No `PARTITION BY`: the key is what all positive steps join on, if anything.
    Implicit,
    /// `PARTITION BY ?key`
    Listed,
    /// `PARTITION BY ?key { ... }`
    Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Next,
    Strict,
    Any,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub sequence: Item,
    /// Only those that the sequence names are written out.
    pub steps: Vec<Step>,
    /// The `WINDOW` of each stream that the query names; empty if it reads them all.
    pub streams: Vec<Option<i64>>,
    pub within: Option<i64>,
    pub within_events: Option<usize>,
    pub partition: Partition,
    pub selection: Selection,
    pub skips: bool,
    pub reports_each: bool,
    /// The Tail drops a match in which this step has this value.
    pub tail: Option<(usize, i64)>,
}

impl Item {
    /// Each mention of a step, positive or negated as asked.
    pub fn mentions(&self, negated: bool) -> Vec<usize> {
        match self {
            Self::Step(step) if !negated => vec![*step],
            Self::And(steps) if !negated => steps.clone(),
            Self::Not(negation) if negated => vec![negation.step],
            Self::Or(items) | Self::Seq(items) => {
                items.iter().flat_map(|item| item.mentions(negated)).collect()
            }
            Self::Repeat { item, .. } => item.mentions(negated),
            _ => Vec::new(),
        }
    }
}

impl Guard {
    /// The other step that it uses.
    pub fn other(self) -> Option<usize> {
        match self {
            Self::Differs(Variable::Value(other) | Variable::Sum(other))
            | Self::Exceeds(Variable::Value(other) | Variable::Sum(other), _)
            | Self::AtMost(Variable::Value(other) | Variable::Sum(other))
            | Self::Near { other, .. } => Some(other),
            _ => None,
        }
    }
}

impl Pattern {
    pub fn positive(&self) -> BTreeSet<usize> {
        self.sequence.mentions(false).into_iter().collect()
    }

    pub fn defined(&self) -> BTreeSet<usize> {
        self.positive().into_iter().chain(self.sequence.mentions(true)).collect()
    }

    /// Whether a step's pattern binds the key or the group.
    pub fn binds(&self, step: usize, variable: Variable) -> bool {
        match variable {
            Variable::Key => self.steps[step].binds_key,
            _ => self.steps[step].binds_group,
        }
    }

    /// The variables on which steps join.
    pub fn fixed(&self) -> Vec<Variable> {
        let is_fixed = |variable: &Variable| {
            *variable == Variable::Key && self.partition != Partition::Implicit
                || self.defined().iter().filter(|step| self.binds(**step, *variable)).count() > 1
        };
        [Variable::Key, Variable::Group].into_iter().filter(is_fixed).collect()
    }

    pub fn key(&self) -> Vec<Variable> {
        if self.partition != Partition::Implicit {
            return vec![Variable::Key];
        }
        let mut key = self.fixed();
        key.retain(|variable| self.positive().iter().all(|step| self.binds(*step, *variable)));
        key
    }

    /// The variables of the `SELECT` head.
    pub fn columns(&self) -> Vec<Variable> {
        let mut columns = self.fixed();
        columns.retain(|variable| self.positive().iter().any(|step| self.binds(*step, *variable)));
        for step in self.positive() {
            columns.extend(self.steps[step].is_selected.then_some(Variable::Value(step)));
            columns.extend(self.steps[step].returns.then_some(Variable::Sum(step)));
        }
        columns
    }

    /// The variables that are used outside the steps that bind them.
    pub fn shared(&self) -> BTreeSet<Variable> {
        let guards = self.defined().into_iter().flat_map(|step| &self.steps[step].guards);
        let guarded = guards.filter_map(|guard| match guard {
            Guard::Differs(variable) | Guard::Exceeds(variable, _) | Guard::AtMost(variable) => {
                Some(*variable)
            }
            _ => None,
        });
        let in_tail = self.tail.map(|(step, _)| Variable::Value(step));
        guarded.chain(in_tail).chain(self.columns()).chain(self.fixed()).collect()
    }
}

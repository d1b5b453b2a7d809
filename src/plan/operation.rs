//! The compiled form of a pattern.

use super::expression::Expression;
use super::path::Path;
use super::table::{Group, Select};
use super::values::Values;
use super::{Pattern, Slot};
use crate::model::Term;

/// Operations that run in turn, each once for every solution of those before it.
pub(super) type Block = Vec<Operation>;

#[derive(Clone, Debug)]
pub(super) enum Argument {
    Constant(Term),
    Slot(Slot),
}

/// A `graph` is an index into [`Dataset::graphs`](super::Dataset::graphs).
#[derive(Debug)]
pub(super) enum Operation {
    Triple {
        graph: usize,
        pattern: [Argument; 3],
    },
    /// `free` says that both ends are variables, so a path of no length must stay in the graph.
    Path {
        graph: usize,
        subject: Argument,
        path: Path,
        object: Argument,
        free: bool,
    },
    /// Matches the parts of the triple term in a slot.
    Unpack(Slot, [Argument; 3]),
    /// The condition as written is kept for messages.
    Filter(Expression, Box<spargebra::algebra::Expression>),
    /// Joins a slot with an expression's value; an error leaves the slot as it is.
    Bind(Slot, Expression),
    Values(Values),
    Table {
        graph: usize,
        slots: Vec<Slot>,
    },
    Union(Vec<Block>),
    Optional(Block),
    /// `shared` pairs the right side's own slots with the left's. `overlaps` says that the sides
    /// are sure to have a variable in common besides.
    Minus {
        right: Block,
        shared: Vec<(Slot, Slot)>,
        overlaps: bool,
    },
    /// Runs `body` with each named member of a graph in that graph's place.
    Member {
        graph: usize,
        name: Argument,
        body: Block,
    },
    Group(Box<Group>),
    Select(Box<Select>),
}

impl Operation {
    /// The triples that a triple pattern or a path may read, each with its graph.
    pub(super) fn reads(&self) -> Vec<(usize, Pattern)> {
        match self {
            Self::Triple { graph, pattern } => {
                vec![(*graph, pattern.each_ref().map(Argument::constant))]
            }
            Self::Path { graph, path, free, .. } => path
                .predicates(*free)
                .into_iter()
                .map(|predicate| (*graph, [None, predicate, None]))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Argument {
    pub(super) fn constant(&self) -> Option<Term> {
        match self {
            Self::Constant(term) => Some(term.clone()),
            Self::Slot(_) => None,
        }
    }

    #[inline]
    pub(super) fn get<'a>(&'a self, row: &'a super::Row) -> Option<&'a Term> {
        match self {
            Self::Constant(term) => Some(term),
            Self::Slot(slot) => row[*slot].as_ref(),
        }
    }

    #[inline]
    pub(super) fn slot(&self) -> Option<Slot> {
        match self {
            Self::Constant(_) => None,
            Self::Slot(slot) => Some(*slot),
        }
    }
}

//! What the rewriter makes of a window query.

use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use crate::language::syntax::{Emit, Extent};
use crate::plan::{Aggregate, Pattern, Plan, Slot, Template};
use crate::results::{Action, Shape};

/// Its plans read these graphs: none; each window; what stands outside any `WINDOW`; the knowledge;
/// the core's table. Their first slots are the key, then each window's start and end.
#[derive(Debug)]
pub struct WindowProgram {
    pub shape: Arc<Shape>,
    pub windows: Vec<WindowSpec>,
    pub emit: Emit,
    pub reports_empty: bool,
    /// Whether the same contents always give the same rows: it reads neither time nor knowledge.
    pub is_steady: bool,
    pub keys: Vec<Variable>,
    pub pattern: GraphPattern,
    /// The body, with a table in place of its core.
    pub plan: Plan,
    /// The slots of the plan that make a row of the result, which `action` then reads.
    pub outputs: Vec<Option<Slot>>,
    pub action: Action,
    pub core: Option<Core>,
}

#[derive(Debug)]
pub struct WindowSpec {
    pub extent: Extent,
    /// A window with no name is part of the default graph, as in C-SPARQL.
    pub is_named: bool,
    /// Whether each key has its own.
    pub is_keyed: bool,
    /// What the query reads of it. Other triples stay out of its graph.
    pub reads: Vec<Pattern>,
    /// Whether that includes `fyke:start` or `fyke:end`.
    pub reads_times: bool,
}

/// The part of the body whose solutions are collected into a table, for the rest to read.
#[derive(Debug)]
pub struct Core {
    pub whole: Reading,
    pub collection: Collection,
    pub method: Method,
    /// Whether the window is read by triple patterns that all have one subject. Then, as long as no
    /// subject is shared, each event can be evaluated alone, and `method` is not needed.
    pub is_star: bool,
    pub reads_knowledge: bool,
    /// Whether the rest of the body reads the windows too.
    pub leaves_more_to_read: bool,
    /// Whether the rest of the body would give the table's rows as they are.
    pub is_result: bool,
}

/// The rows that a table has.
#[derive(Debug)]
pub enum Collection {
    /// One for each group: its key, then these aggregates.
    Groups(Arc<[Aggregate]>),
    /// One for each solution.
    All,
    /// The same, without repeats.
    Distinct,
    /// At least those that `ORDER BY` and `LIMIT` can pick.
    Best(Arc<Ranking>),
}

/// A plan that gives the first `count` rows of a table, in the query's order.
#[derive(Debug)]
pub struct Ranking {
    pub plan: Plan,
    pub outputs: Vec<Option<Slot>>,
    pub count: usize,
}

/// A plan whose solutions are collected. A variable that it does not have has no slot.
#[derive(Debug)]
pub struct Reading {
    pub plan: Plan,
    /// A group's key, or else the whole row.
    pub columns: Vec<Option<Slot>>,
    /// For each aggregate.
    pub arguments: Vec<Vec<Option<Slot>>>,
    /// The window's triples that a solution rests on.
    pub support: Template,
}

#[derive(Debug)]
pub enum Method {
    /// Evaluated in full at each close, for this reason.
    Afresh(&'static str),
    /// Each solution comes from one event, and is collected once, when that enters the window.
    ByEvent,
    /// Each triple that enters the window is joined with those already there.
    ByTriple { deltas: Vec<Delta>, by_star: ByStar },
}

/// A quicker join, for as long as no two events share a subject. Then each event is first matched
/// alone, and only the triples of its solutions enter the window.
#[derive(Debug)]
pub struct ByStar {
    pub stars: Vec<Star>,
    pub deltas: Vec<Delta>,
}

/// The triple patterns of one subject, with the conditions on them alone, over one graph.
#[derive(Debug)]
pub struct Star {
    pub plan: Plan,
    /// What a solution puts in the window. Where they can be, the predicates are the star's own, so
    /// that a look-up for a rare star does not pass over the triples of a common one.
    pub triples: Template,
}

/// The solutions in which a new triple matches one triple pattern.
#[derive(Debug)]
pub struct Delta {
    pub pattern: Pattern,
    /// The slot that each position of the triple goes in.
    pub seeds: [Option<Slot>; 3],
    /// The other patterns.
    pub rest: Reading,
}

impl WindowProgram {
    pub(super) fn plans(&self) -> impl Iterator<Item = &Plan> {
        std::iter::once(&self.plan).chain(self.core.iter().map(|core| &core.whole.plan))
    }

    /// Whether it has windows by key beside windows that all keys share.
    pub fn shares_windows(&self) -> bool {
        !self.keys.is_empty() && self.windows.iter().any(|spec| !spec.is_keyed)
    }

    /// What the query reads of the knowledge.
    pub fn reads_knowledge(&self) -> impl Iterator<Item = &Pattern> {
        self.plans().flat_map(|plan| knowledge_reads(plan, self.windows.len()))
    }
}

/// The number of the graph that stands outside any `WINDOW`, in a query with so many windows.
pub(super) fn outside(windows: usize) -> usize {
    1 + windows
}

pub(super) fn knowledge_reads(plan: &Plan, windows: usize) -> impl Iterator<Item = &Pattern> {
    plan.reads(outside(windows)).chain(plan.reads(outside(windows) + 1))
}

//! What the rewriter makes of a window query.

use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use crate::language::syntax::{Emit, Extent};
use crate::plan::{Aggregate, Pattern, Plan, Slot, Template};
use crate::results::{Action, Shape};

/// Its plans read these graphs: none; each window; what stands outside any `WINDOW`; the knowledge;
/// the table of groups. Their first slots are the key, then each window's start and end.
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
    /// The body, with the table of groups in place of the aggregation.
    pub plan: Plan,
    /// The slots of the plan that make a row of the result, which `action` then reads.
    pub outputs: Vec<Option<Slot>>,
    pub action: Action,
    pub grouping: Option<Grouping>,
    /// Whether each row is one solution of a star (see [`Grouping::is_star`]) over a sliding window.
    pub is_listing: bool,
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

/// The aggregation over the windows.
#[derive(Debug)]
pub struct Grouping {
    pub aggregates: Vec<Aggregate>,
    pub whole: Reading,
    pub method: Method,
    /// Whether the window is read by triple patterns that all have one subject. Then, as long as no
    /// subject is shared, each event can be evaluated alone, and `method` is not needed.
    pub is_star: bool,
    pub reads_knowledge: bool,
    /// Whether the rest of the body reads the windows too.
    pub leaves_more_to_read: bool,
}

/// A plan whose solutions are aggregated.
#[derive(Debug)]
pub struct Reading {
    pub plan: Plan,
    pub keys: Vec<Slot>,
    /// For each aggregate.
    pub arguments: Vec<Vec<Slot>>,
    /// The window's triples that a solution rests on.
    pub support: Template,
}

#[derive(Debug)]
pub enum Method {
    /// Evaluated in full at each close, for this reason.
    Afresh(&'static str),
    /// Each solution comes from one event, and is aggregated once, when that enters the window.
    ByEvent,
    /// Each triple that enters the window is joined with those already there.
    ByTriple(Vec<Delta>),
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
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        std::iter::once(&self.plan).chain(self.grouping.iter().map(|grouping| &grouping.whole.plan))
    }

    /// Whether it has windows by key beside windows that all keys share.
    pub fn shares_windows(&self) -> bool {
        !self.keys.is_empty() && self.windows.iter().any(|spec| !spec.is_keyed)
    }

    /// What the query reads of the knowledge.
    pub fn reads_knowledge(&self) -> impl Iterator<Item = &Pattern> {
        let outside = 1 + self.windows.len();
        self.plans().flat_map(move |plan| plan.reads(outside).chain(plan.reads(outside + 1)))
    }
}

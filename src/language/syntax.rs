//! The syntax tree of a query.

use oxiri::Iri;
use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};
use spargebra::term::TriplePattern;

use super::{Relation, Span};
use crate::model::{Duration, Term};

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A piece of SPARQL. Its algebra has no spans, so the spots that messages need come along.
#[derive(Clone, Debug)]
pub struct Fragment<T> {
    pub algebra: T,
    pub spots: Spots,
}

#[derive(Clone, Debug, Default)]
pub struct Spots {
    pub whole: Span,
    /// Every variable, those that stand for a [`Reference`](super::Reference) too.
    pub variables: Vec<Spanned<Variable>>,
    pub iris: Vec<Spanned<String>>,
    pub relations: Vec<Spanned<(Relation, String, String)>>,
}

impl Spots {
    /// Where a variable first stands.
    pub fn find(&self, variable: &Variable) -> Option<&Span> {
        self.variables.iter().find(|spot| spot.value == *variable).map(|spot| &spot.span)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Prologue {
    pub base: Option<Iri<String>>,
    pub prefixes: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Query {
    /// A hash of the tokens, which comments and layout do not change.
    pub digest: u64,
    pub prologue: Prologue,
    pub name: Term,
    pub head: Spanned<Head>,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    Pattern(Box<Pattern>),
    Windowed(Box<Windowed>),
}

#[derive(Debug)]
pub enum Head {
    SelectAll,
    Select(Vec<Column>),
    Construct(Fragment<Vec<TriplePattern>>),
    Update { delete: Fragment<Vec<TriplePattern>>, insert: Fragment<Vec<TriplePattern>> },
}

impl Head {
    pub fn templates(&self) -> Vec<&Fragment<Vec<TriplePattern>>> {
        match self {
            Self::SelectAll | Self::Select(_) => Vec::new(),
            Self::Construct(template) => vec![template],
            Self::Update { delete, insert } => vec![delete, insert],
        }
    }
}

#[derive(Debug)]
pub struct Column {
    pub name: Spanned<Variable>,
    pub value: Fragment<Expression>,
}

/// The clauses and the `WHERE` of a pattern query.
#[derive(Debug)]
pub struct Pattern {
    pub clauses: Clauses,
    pub sequence: Spanned<Item>,
    pub steps: Vec<Step>,
    pub tail: Fragment<GraphPattern>,
}

#[derive(Debug, Default)]
pub struct Clauses {
    pub streams: Vec<Stream>,
    pub within: Option<Spanned<Limit>>,
    pub within_events: Option<Spanned<u32>>,
    pub partition: Option<Partition>,
    pub strategy: Option<Spanned<Strategy>>,
    pub skip_past_last_event: bool,
    pub report: Option<Spanned<Report>>,
    pub active_when: Option<Fragment<GraphPattern>>,
}

#[derive(Debug)]
pub struct Stream {
    pub alias: Option<String>,
    pub iri: Spanned<Term>,
    pub window: Option<Duration>,
}

#[derive(Debug)]
pub enum Limit {
    Fixed(Duration),
    Parameter(Variable),
}

#[derive(Debug)]
pub struct Partition {
    pub keys: Vec<Spanned<Variable>>,
    pub pattern: Option<Fragment<GraphPattern>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Next,
    Strict,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Longest,
    Each,
}

pub type Name = Spanned<String>;

#[derive(Debug)]
pub enum Item {
    Step(Name),
    Not(Name, Option<Duration>),
    And(Vec<Name>),
    Or(Vec<Item>),
    Sequence(Vec<Item>),
    /// No `most` means no end.
    Repeated {
        item: Box<Item>,
        least: u32,
        most: Option<u32>,
    },
}

#[derive(Debug)]
pub struct Step {
    pub name: Name,
    pub on: Vec<Name>,
    /// What was written between the braces.
    pub body: Fragment<GraphPattern>,
    /// The partition pattern and the body together.
    pub whole: GraphPattern,
    pub returns: Vec<Return>,
}

#[derive(Debug)]
pub struct Return {
    pub name: Spanned<Variable>,
    pub aggregate: Fragment<AggregateExpression>,
}

/// The clauses and the body of a window query.
#[derive(Debug)]
pub struct Windowed {
    pub windows: Vec<Window>,
    pub emit: Emit,
    pub partition: Option<Partition>,
    pub reports_empty: bool,
    /// A whole `SELECT`. For a head with templates, it selects their variables.
    pub body: Fragment<GraphPattern>,
}

#[derive(Debug)]
pub struct Window {
    pub name: Option<Term>,
    pub stream: Spanned<Term>,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// At a close `t`, the events with `t - from <= end < t - to`.
    Time {
        from: Duration,
        to: Duration,
        step: Duration,
    },
    Count {
        size: u32,
        step: u32,
        of_triples: bool,
    },
    Session(Duration),
}

impl Extent {
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Time { .. })
    }
}

/// `RSTREAM`, `ISTREAM` or `DSTREAM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    All,
    New,
    Gone,
}

//! What a test file says.

use std::path::PathBuf;
use std::sync::Arc;

use crate::enrich::{Document, Entailment, Prefixes, Syntax};
use crate::model::{Event, Term, Time, Triple};

/// The names that `ENTAILMENT` and `--entailment` take.
pub(super) const ENTAILMENTS: [(&str, Entailment); 3] =
    [("none", Entailment::None), ("rdfs", Entailment::Rdfs), ("owl-rl", Entailment::OwlRl)];

pub(super) struct Script {
    pub prefixes: Prefixes,
    /// What stands before the first `TEST`.
    pub shared: Given,
    pub tests: Vec<Test>,
    /// The files and folders that it names.
    pub paths: Vec<PathBuf>,
}

pub(super) struct Test {
    pub name: String,
    pub line: usize,
    /// What all tests share, then what this one adds.
    pub given: Given,
    /// Each with its line.
    pub expectations: Vec<(usize, Expectation)>,
}

#[derive(Clone, Default)]
pub(super) struct Given {
    pub entailment: Option<Entailment>,
    pub knowledge: Vec<Material>,
    pub queries: Vec<Query>,
    pub inputs: Vec<Input>,
    pub until: Option<Time>,
}

#[derive(Clone)]
pub(super) enum Material {
    KnowledgePath(PathBuf),
    RulesPath(PathBuf),
    Triples(Vec<Triple>),
    Rules(Arc<Document>, Syntax),
}

#[derive(Clone)]
pub(super) enum Query {
    Path(PathBuf),
    Text(Arc<Document>),
}

#[derive(Clone)]
pub(super) enum Input {
    Event(Event),
    File { path: PathBuf, stream: Option<Term>, mapping: Option<PathBuf> },
}

pub(super) enum Expectation {
    Triples {
        place: Place,
        are_present: bool,
        triples: Vec<Triple>,
    },
    Inconsistent,
    /// Here and below, `query` may be left out if only one query gives final results.
    Count {
        query: Option<Term>,
        count: usize,
    },
    Rows {
        query: Option<Term>,
        columns: Vec<String>,
        rows: Vec<Vec<Option<Term>>>,
    },
}

/// Where triples are looked for.
pub(super) enum Place {
    /// In the knowledge before any event.
    Start,
    /// In the events of one of the test's inputs.
    Input(usize),
    /// In the results of a query.
    Output(Option<Term>),
    /// In the knowledge as updates have left it.
    End,
}

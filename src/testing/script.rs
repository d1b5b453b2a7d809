//! What a test file says.

use std::path::PathBuf;
use std::sync::Arc;

use crate::enrich::{Document, Entailment, Prefixes, Syntax};
use crate::model::{Event, Term, Time, Triple};

pub(super) struct Script {
    pub prefixes: Prefixes,
    /// What stands before the first `TEST` holds for all.
    pub shared: Given,
    pub tests: Vec<Test>,
    /// The files and folders that it names.
    pub paths: Vec<PathBuf>,
}

pub(super) struct Test {
    pub name: String,
    pub line: usize,
    pub given: Given,
    /// Each with its line.
    pub expectations: Vec<(usize, Expectation)>,
}

#[derive(Default)]
pub(super) struct Given {
    pub entailment: Option<Entailment>,
    pub knowledge: Vec<Material>,
    pub queries: Vec<Query>,
    pub inputs: Vec<Input>,
    pub until: Option<Time>,
}

pub(super) enum Material {
    KnowledgePath(PathBuf),
    RulesPath(PathBuf),
    Triples(Vec<Triple>),
    Rules(Arc<Document>, Syntax),
}

pub(super) enum Query {
    Path(PathBuf),
    Text(Arc<Document>),
}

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
    /// In the events of an input, counted from the first shared one.
    Input(usize),
    /// In the results of a query.
    Output(Option<Term>),
    /// In the knowledge as updates have left it.
    End,
}

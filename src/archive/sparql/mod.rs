//! SPARQL over an archive. The join engine runs the query, on views that `planner` sets up.

mod answer;
mod budget;
mod history;
mod planner;
mod projection;
mod read;
mod write;

use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use oxiri::Iri;
use oxrdf::{NamedNode, Variable};
use spargebra::algebra::GraphPattern;
use spargebra::term::TriplePattern;

#[cfg(feature = "server")]
pub(crate) use self::budget::Budget;
pub use self::budget::Limits;
pub use self::history::Past;
use self::planner::Planner;
use self::read::{Reader, Union};
use super::segment::Projection;
use super::{ArchiveError, Snapshot};
use crate::model::{Term, Time, Triple};
use crate::plan::{Functions, Plan, PlanError, STOP, Scope};
use crate::{Diagnostic, QueryText};

/// A SPARQL 1.1 query.
pub struct Query {
    form: Form,
    pattern: GraphPattern,
    template: Option<Vec<TriplePattern>>,
    from: Option<Clauses>,
    base: Option<Iri<String>>,
    functions: Functions,
    prefixes: Vec<(String, String)>,
}

/// The graphs of `FROM` and `FROM NAMED`.
struct Clauses {
    default: Vec<Term>,
    named: Option<Vec<Term>>,
}

/// What kind of answer a query has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// Rows, with these columns.
    Select(Vec<String>),
    /// One boolean.
    Ask,
    /// A graph, from `CONSTRUCT` or `DESCRIBE`.
    Graph,
}

/// A piece of a query's answer.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// A solution, in the order of the columns.
    Row(&'a [Option<Term>]),
    /// The answer to `ASK`.
    Boolean(bool),
    /// Some more triples of the graph.
    Triples(&'a [Triple]),
}

/// How much of the archive a query had to decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// The blocks that there are.
    pub blocks: usize,
    /// Those that it read.
    pub blocks_read: usize,
}

/// Why a query has no answer, or only the beginning of one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// It is not SPARQL, or is too large.
    #[error(transparent)]
    Syntax(#[from] Diagnostic),
    /// It calls what does not exist.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// It passed [`Limits::time`].
    #[error("the query was stopped at its time limit of {0:?}")]
    Time(Duration),
    /// It passed [`Limits::memory`].
    #[error("the query was stopped at its memory limit of {} MB", .0 / 1_000_000)]
    Memory(u64),
    /// The archive could not be read.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

impl Query {
    /// Reads a query that may call these functions. The prefix `fyke:` is declared already.
    pub fn parse(text: &QueryText, functions: &Functions) -> Result<Self, QueryError> {
        use spargebra::Query::{Ask, Construct, Describe, Select};
        let (query, prologue) = crate::language::parse_sparql(text, functions)?;
        let (form, template, pattern, dataset, base) = match query {
            Select { pattern, dataset, base_iri } => {
                let mut columns = Vec::new();
                pattern.on_in_scope_variable(|variable| columns.push(variable.as_str().into()));
                (Form::Select(columns), None, pattern, dataset, base_iri)
            }
            Ask { pattern, dataset, base_iri } => (Form::Ask, None, pattern, dataset, base_iri),
            Describe { pattern, dataset, base_iri } => {
                (Form::Graph, None, pattern, dataset, base_iri)
            }
            Construct { template, pattern, dataset, base_iri } => {
                (Form::Graph, Some(template), pattern, dataset, base_iri)
            }
        };
        Plan::compile(&pattern, Scope::new(functions))?;
        let query = Self {
            form,
            pattern,
            template,
            from: None,
            base,
            functions: functions.clone(),
            prefixes: prologue.prefixes,
        };
        let terms = |names: &[NamedNode]| names.iter().map(Term::from).collect();
        Ok(match dataset {
            Some(from) => {
                query.with_dataset(terms(&from.default), from.named.as_deref().map(terms))
            }
            None => query,
        })
    }

    /// The same query on the union of some graphs, as with `FROM`, and with only some or (`None`)
    /// all of the named graphs.
    #[must_use]
    pub fn with_dataset(self, default: Vec<Term>, mut named: Option<Vec<Term>>) -> Self {
        if let Some(named) = &mut named {
            named.sort();
            named.dedup();
        }
        Self { from: Some(Clauses { default, named }), ..self }
    }

    /// What kind of answer it has.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The prefixes that it declares, and their IRIs.
    pub fn prefixes(&self) -> &[(String, String)] {
        &self.prefixes
    }

    /// Hands the answer to `each` piece by piece, until that says to stop.
    pub fn run(
        &self,
        snapshot: &Snapshot,
        limits: Limits,
        mut each: impl FnMut(Answer<'_>) -> ControlFlow<()>,
    ) -> Result<Statistics, QueryError> {
        let describes = self.form == Form::Graph && self.template.is_none();
        let projection = if describes { Projection::All } else { projection::of(&self.pattern) };
        let reader = Reader::new(snapshot.blocks.clone(), projection, limits);
        let now = Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64);
        let planner = &mut Planner::new(self, &reader, now);
        let each = &mut |answer: Answer<'_>| {
            reader.budget.step()?;
            each(answer)
        };
        _ = match (&self.form, &self.template) {
            (Form::Select(columns), _) => {
                let columns: Vec<_> = columns.iter().map(Variable::new_unchecked).collect();
                answer::stream(planner, &self.pattern, &columns, &mut |row| each(Answer::Row(row)))
            }
            (Form::Ask, _) => {
                let mut found = false;
                _ = answer::stream(planner, &self.pattern, &[], &mut |_| {
                    found = true;
                    STOP
                });
                each(Answer::Boolean(found))
            }
            (Form::Graph, Some(template)) => {
                answer::construct(planner, &self.pattern, template, each)
            }
            (Form::Graph, None) => {
                let from = self.from.as_ref().map(|from| &from.default[..]);
                answer::describe(
                    planner,
                    &self.pattern,
                    &Union { from, ..Union::whole(&reader) },
                    each,
                )
            }
        };
        reader.budget.outcome()?;
        Ok(Statistics { blocks: reader.blocks.len(), blocks_read: reader.blocks_read() })
    }
}

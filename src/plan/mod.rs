//! The join engine: SPARQL graph patterns, compiled once to operations over rows of terms.
//!
//! Steps, Tails, rule bodies, mappings and windows all run on it. A plan is a nested loop that binds
//! the slots of one row, hands each solution to a callback and unbinds them again, so it allocates
//! only where SPARQL needs a table (`GROUP BY`, subselects, paths).

mod aggregate;
mod compile;
mod execute;
mod expression;
mod extraction;
mod functions;
mod inspect;
mod needs;
mod operation;
mod path;
mod source;
mod table;
mod template;
#[cfg(test)]
mod tests;
mod values;
pub mod variables;
mod watched;

use std::ops::ControlFlow;

use hashbrown::HashMap;
use oxiri::Iri;
use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

pub use self::aggregate::{Accumulator, Aggregate};
pub use self::extraction::Extraction;
pub use self::functions::Functions;
pub use self::inspect::Obstacle;
pub use self::needs::{Bound, Range};
use self::operation::Operation;
pub use self::source::{Dataset, Source, Triples};
pub use self::template::{Template, constants};
pub(crate) use self::watched::{Watch, Watched};
use crate::model::Term;

/// The index of a variable in a row.
pub type Slot = usize;
/// The values of a plan's variables; `None` is unbound.
pub type Row = [Option<Term>];
/// The constants of a triple pattern; `None` is anything.
pub type Pattern = [Option<Term>; 3];
/// What a callback returns: go on to the next solution, or stop.
pub type Flow = ControlFlow<()>;
/// Go on.
pub const MORE: Flow = ControlFlow::Continue(());
/// Stop.
pub const STOP: Flow = ControlFlow::Break(());

/// What a pattern is compiled against.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The functions and aggregates that it may call.
    pub functions: &'a Functions,
    /// The names of the dataset's graphs after the default graph, which is first. A join starts
    /// from the earliest graph that it can, so the smallest should come first.
    pub graphs: &'a [Term],
    /// Variables that the caller may set, and that are substituted at every depth as in `EXISTS`.
    /// They take the first slots, in this order.
    pub parameters: &'a [Variable],
    /// Variables that the caller may set as if the pattern began with a row of `VALUES`. They take
    /// the next slots, in this order.
    pub given: &'a [Variable],
    /// Parameters whose absence makes true any `FILTER` condition that mentions them.
    pub vacuous: &'a [Variable],
    /// Replaces each constant, for instance an alias by its representative.
    pub constants: Option<&'a dyn Fn(Term) -> Term>,
    /// The base for `IRI()`.
    pub base: Option<&'a Iri<String>>,
}

impl<'a> Scope<'a> {
    /// Only a default graph, and no variable set from outside.
    pub fn new(functions: &'a Functions) -> Self {
        Self {
            functions,
            graphs: &[],
            parameters: &[],
            given: &[],
            vacuous: &[],
            constants: None,
            base: None,
        }
    }
}

/// The start of the IRI of a function that gives a parameter's value.
const PARAMETER: &str = "urn:fyke:parameter:";

/// SPARQL for the value of a parameter, for where its parser would refuse a variable that the
/// pattern does not bind, as beside an aggregate.
pub fn parameter_call(parameter: &Variable) -> String {
    format!("<{PARAMETER}{}>()", parameter.as_str())
}

/// A pattern whose solutions are the [`Triples::rows`] of a named graph.
pub fn table(graph: oxrdf::NamedNode, variables: Vec<Variable>) -> GraphPattern {
    GraphPattern::Service {
        name: graph.into(),
        inner: Box::new(GraphPattern::Values { variables, bindings: Vec::new() }),
        silent: false,
    }
}

/// Why a pattern cannot be compiled.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// A call of an IRI that is neither built in nor registered.
    #[error("there is no function <{0}>")]
    UnknownFunction(String),
    /// A call with too many or too few arguments.
    #[error("<{name}> takes {expected} argument(s)")]
    Arity {
        /// The function's IRI.
        name: String,
        /// How many it takes.
        expected: usize,
    },
    /// A constant `REGEX` pattern that could never match.
    #[error("the regular expression {pattern:?} is not valid: {reason}")]
    Regex {
        /// The pattern.
        pattern: String,
        /// What is wrong with it or its flags.
        reason: String,
    },
    /// More triple patterns than nested loops can have.
    #[error(
        "a pattern may have {0} triples at most; list alternatives with VALUES, or put them in \
        the knowledge"
    )]
    TooLarge(usize),
    /// A `LATERAL` clause, which Oxigraph's parser accepts.
    #[error(
        "LATERAL is not part of SPARQL 1.1; join the patterns, or use a subselect with GROUP BY"
    )]
    Lateral,
    /// A `SERVICE` clause.
    #[error("SERVICE is not supported, because Fyke fetches nothing; load that data as knowledge")]
    Service,
}

/// A compiled graph pattern.
#[derive(Debug)]
pub struct Plan {
    operations: Vec<Operation>,
    slots: HashMap<Variable, Slot>,
    width: usize,
    reads: Vec<(usize, Pattern)>,
    library_calls: Vec<String>,
}

impl Plan {
    /// Compiles any SPARQL 1.1 graph pattern but `SERVICE`.
    pub fn compile(pattern: &GraphPattern, scope: Scope<'_>) -> Result<Self, PlanError> {
        compile::compile(pattern, scope)
    }

    /// Where solutions hold a variable, if the pattern has it.
    pub fn slot(&self, variable: &Variable) -> Option<Slot> {
        self.slots.get(variable).copied()
    }

    /// How long a row must be.
    pub fn width(&self) -> usize {
        self.width
    }

    /// A row with nothing bound.
    pub fn row(&self) -> Vec<Option<Term>> {
        vec![None; self.width]
    }

    /// Calls `each` with every solution that extends `row`, and leaves `row` as it was.
    /// Returns [`STOP`] if `each` did.
    #[inline]
    pub fn run(
        &self,
        dataset: &Dataset<'_>,
        row: &mut Row,
        mut each: impl FnMut(&Row) -> Flow,
    ) -> Flow {
        execute::run(&self.operations, dataset, row, &mut |row| each(row))
    }

    /// Whether some solution extends `row`.
    pub fn holds(&self, dataset: &Dataset<'_>, row: &mut Row) -> bool {
        execute::exists(&self.operations, dataset, row)
    }
}

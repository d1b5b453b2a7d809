//! A SPARQL `CONSTRUCT` in which the columns of a table are variables.

use std::sync::Arc;

use oxiri::Iri;
use oxrdf::Variable;
use spargebra::Query;
use spargebra::algebra::{Expression, Function, GraphPattern};
use spargebra::term::TriplePattern;

use super::casts::Locale;
use crate::language::check_size;
use crate::model::vocab;
use crate::plan::variables::{self, Node};
use crate::plan::{Plan, PlanError, Scope};

/// Turns each row of CSV or TSV, or each record of JSON, into an event.
///
/// ```
/// let mapping: fyke::read::Mapping = "
///     PREFIX sosa: <http://www.w3.org/ns/sosa/>
///     CONSTRUCT { [] sosa:resultTime ?time ; sosa:hasSimpleResult ?result }
///     WHERE { BIND(xsd:decimal(?temperature) AS ?result) }
/// ".parse()?;
/// # Ok::<(), fyke::read::MappingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mapping(pub(super) Arc<Parts>);

#[derive(Debug)]
pub(super) struct Parts {
    pub(super) template: Vec<TriplePattern>,
    pattern: GraphPattern,
    base: Option<Iri<String>>,
    /// The variables that columns give values to. They take the first slots of a plan.
    pub(super) inputs: Vec<Input>,
    /// The `BIND`s that must succeed whenever their variables have values.
    pub(super) computations: Vec<Computation>,
    /// Whether it makes literals with `STRDT`, which does not look at their text.
    pub(super) labels_datatypes: bool,
}

#[derive(Debug)]
pub(super) struct Input {
    pub(super) variable: Variable,
    /// Whether the mapping provides for there being no such column.
    pub(super) is_optional: bool,
    /// Whether a string function reads it, so that a JSON number must be given as text.
    pub(super) is_text: bool,
}

#[derive(Debug)]
pub(super) struct Computation {
    pub(super) result: Variable,
    pub(super) operands: Vec<Variable>,
}

/// Why some text is not a [`Mapping`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MappingError {
    /// It is not SPARQL, or passes the limits of a query.
    #[error("{0}")]
    Syntax(String),
    /// It is another kind of query.
    #[error("a mapping is a CONSTRUCT query: CONSTRUCT {{ triples }} WHERE {{ BIND(…) }}")]
    NotConstruct,
    /// It asks for something that a single row does not have.
    #[error("a mapping sees one row at a time, so {0} has no place in it")]
    NeedsMore(&'static str),
    /// A `BIND` reads the variable that it sets.
    #[error("BIND(… AS {0}) reads {0}; give the result a name that no column has")]
    Circular(Variable),
    /// It calls a function wrongly.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl std::str::FromStr for Mapping {
    type Err = MappingError;

    /// The prefixes `xsd:` and `fyke:` need not be declared.
    fn from_str(text: &str) -> Result<Self, MappingError> {
        check_size(text).map_err(|error| MappingError::Syntax(error.message().into()))?;
        let parser = Locale::default()
            .functions()
            .parser()
            .with_prefix("xsd", vocab::xsd::NAMESPACE)
            .unwrap_or_default();
        let query = parser.parse_query(text.trim_start_matches('\u{feff}'));
        let Query::Construct { template, mut pattern, base_iri, .. } =
            query.map_err(|error| MappingError::Syntax(error.to_string()))?
        else {
            return Err(MappingError::NotConstruct);
        };
        if let GraphPattern::Project { inner, .. } = pattern {
            pattern = *inner;
        }
        let nodes: Vec<_> = Node::from(&pattern).descendants().collect();
        nodes.iter().try_for_each(|&node| check(node))?;
        let is_strdt = |node: &Node<'_>| {
            matches!(node, Node::Expression(Expression::FunctionCall(Function::StrDt, _)))
        };
        let parts = Parts {
            inputs: inputs(&template, &nodes),
            computations: computations(&pattern),
            labels_datatypes: nodes.iter().any(is_strdt),
            template,
            base: base_iri,
            pattern,
        };
        parts.plan(Locale::default())?;
        Ok(Self(Arc::new(parts)))
    }
}

impl Parts {
    pub(super) fn plan(&self, locale: Locale) -> Result<Plan, PlanError> {
        let parameters: Vec<_> = self.inputs.iter().map(|input| input.variable.clone()).collect();
        let functions = locale.functions();
        Plan::compile(
            &self.pattern,
            Scope { parameters: &parameters, base: self.base.as_ref(), ..Scope::new(&functions) },
        )
    }
}

fn check(node: Node<'_>) -> Result<(), MappingError> {
    match node {
        Node::Pattern(GraphPattern::Bgp { patterns }) if patterns.is_empty() => Ok(()),
        Node::Pattern(GraphPattern::Bgp { .. } | GraphPattern::Path { .. }) => {
            Err(MappingError::NeedsMore("a triple pattern in WHERE"))
        }
        Node::Pattern(GraphPattern::Slice { .. }) => {
            Err(MappingError::NeedsMore("LIMIT or OFFSET"))
        }
        Node::Pattern(GraphPattern::Extend { variable, expression, .. })
            if variables::mentioned(expression).contains(variable) =>
        {
            Err(MappingError::Circular(variable.clone()))
        }
        _ => Ok(()),
    }
}

fn inputs(template: &[TriplePattern], nodes: &[Node<'_>]) -> Vec<Input> {
    let (mut results, mut optional, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    for &node in nodes {
        match node {
            Node::Pattern(GraphPattern::Extend { variable, .. }) => results.push(variable),
            Node::Pattern(GraphPattern::Values { variables, .. }) => {
                optional.extend(variables.iter().cloned())
            }
            Node::Expression(Expression::Bound(_) | Expression::Coalesce(_)) => {
                optional.extend(variables::mentioned(node))
            }
            // A variable with no value is SPARQL's way to give none.
            Node::Expression(Expression::If(_, then, otherwise)) => {
                optional.extend(
                    [then, otherwise]
                        .into_iter()
                        .flat_map(|branch| Node::from(&**branch).own_variables())
                        .cloned(),
                );
            }
            Node::Expression(Expression::FunctionCall(function, operands)) => {
                let operands = operands.iter().take(text_operands(function));
                texts.extend(operands.flat_map(|operand| Node::from(operand).own_variables()));
            }
            _ => {}
        }
    }
    let mut all: Vec<_> = template
        .iter()
        .flat_map(variables::of_triple)
        .chain(nodes.iter().flat_map(|node| node.own_variables()))
        .collect();
    all.sort_unstable();
    all.dedup();
    let input = |variable: &Variable| Input {
        variable: variable.clone(),
        is_optional: optional.contains(variable),
        is_text: texts.contains(&variable),
    };
    all.into_iter().filter(|variable| !results.contains(variable)).map(input).collect()
}

/// How many of a function's first operands must be strings.
fn text_operands(function: &Function) -> usize {
    use Function::*;
    match function {
        EncodeForUri | Iri | LCase | UCase | StrDt | StrLen | SubStr => 1,
        Md5 | Sha1 | Sha256 | Sha384 | Sha512 => 1,
        Concat | Regex | Replace | StrLang => usize::MAX,
        Contains | StrAfter | StrBefore | StrEnds | StrStarts => usize::MAX,
        _ => 0,
    }
}

/// The `BIND`s that every row goes through, but for those that provide for failure themselves.
fn computations(pattern: &GraphPattern) -> Vec<Computation> {
    let mut all = match pattern {
        GraphPattern::Extend { inner, .. }
        | GraphPattern::Filter { inner, .. }
        | GraphPattern::LeftJoin { left: inner, .. } => computations(inner),
        GraphPattern::Join { left, right } => {
            [left, right].into_iter().flat_map(|side| computations(side)).collect()
        }
        _ => Vec::new(),
    };
    if let GraphPattern::Extend { variable, expression, .. } = pattern
        && !matches!(expression, Expression::If(..) | Expression::Coalesce(_))
    {
        all.push(Computation {
            result: variable.clone(),
            operands: variables::mentioned(expression).into_iter().collect(),
        });
    }
    all
}

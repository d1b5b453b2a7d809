//! The graphs that a window query's patterns can read, and which of them a pattern does.

use oxrdf::{NamedNode, Variable};
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TriplePattern};

use crate::language::syntax::Windowed;
use crate::language::{Reference, Result};
use crate::model::{Term, vocab};
use crate::plan::variables::{self, Node};
use crate::plan::{self, Plan};
use crate::rewrite::Planner;

/// The names by which a plan finds the graphs that the query does not name. No query can write them.
const OUTSIDE: &str = "the default graph";
const TABLE: &str = "the table";

/// Compiles patterns over the graphs of a [`WindowProgram`](super::WindowProgram).
pub(super) struct Scope<'a> {
    pub planner: Planner<'a>,
    pub syntax: &'a Windowed,
    graphs: Vec<Term>,
    parameters: Vec<Variable>,
}

/// The pattern that stands in a body for its core.
pub(super) fn table(columns: Vec<Variable>) -> GraphPattern {
    plan::table(NamedNode::new_unchecked(TABLE), columns)
}

impl<'a> Scope<'a> {
    pub fn new(planner: Planner<'a>, syntax: &'a Windowed, keys: usize) -> Self {
        let bounds = (0..syntax.windows.len()).map(|window| window.to_string());
        let bounds = bounds.flat_map(|window| {
            [Reference::Start(&window).variable(), Reference::End(&window).variable()]
        });
        // A window with no name holds its place with a term that `GRAPH` cannot name.
        let windows =
            syntax.windows.iter().map(|window| window.name.clone().unwrap_or(false.into()));
        let others = [Term::iri(OUTSIDE), vocab::fyke::KNOWLEDGE.clone(), Term::iri(TABLE)];
        Self {
            planner,
            syntax,
            graphs: windows.chain(others).collect(),
            parameters: (0..keys).map(Reference::key).chain(bounds).collect(),
        }
    }

    /// Joins start from the earliest graph, so the windows come first and the default graph is named too.
    pub fn plan(&self, pattern: GraphPattern, seeds: &[Variable]) -> Result<Plan> {
        let pattern = GraphPattern::Graph {
            name: NamedNode::new_unchecked(OUTSIDE).into(),
            inner: Box::new(pattern),
        };
        self.planner.plan_over(
            &self.graphs,
            &pattern,
            &[&self.parameters, seeds].concat(),
            &[],
            &[&self.syntax.body.spots],
        )
    }

    pub fn reads_window(&self, pattern: &GraphPattern) -> bool {
        self.reads_window_under(pattern.into(), None)
    }

    /// The same, for a node under a `GRAPH` with this name.
    pub fn reads_window_under(&self, node: Node<'_>, graph: Option<&NamedNodePattern>) -> bool {
        match node {
            Node::Pattern(GraphPattern::Graph { name, inner }) => {
                self.is_event(name) || self.reads_window_under((&**inner).into(), Some(name))
            }
            Node::Pattern(GraphPattern::Bgp { patterns }) => {
                !patterns.is_empty() && self.is_window(graph)
            }
            Node::Pattern(GraphPattern::Path { .. }) => self.is_window(graph),
            _ => node.children().into_iter().any(|child| self.reads_window_under(child, graph)),
        }
    }

    /// The groups of triple patterns that read a window's graph as a whole.
    pub fn basic_patterns<'p>(
        &self,
        pattern: &'p mut GraphPattern,
        graph: Option<&NamedNodePattern>,
    ) -> Vec<&'p mut Vec<TriplePattern>> {
        match pattern {
            GraphPattern::Graph { name, .. } if self.is_event(name) => Vec::new(),
            GraphPattern::Graph { name, inner } => self.basic_patterns(inner, Some(name)),
            GraphPattern::Bgp { patterns } => {
                Vec::from_iter(self.is_window(graph).then_some(patterns))
            }
            _ => variables::operands_mut(pattern)
                .into_iter()
                .flat_map(|operand| self.basic_patterns(operand, graph))
                .collect(),
        }
    }

    /// Whether a `GRAPH` with this name ranges over single events.
    pub fn is_event(&self, name: &NamedNodePattern) -> bool {
        !matches!(name, NamedNodePattern::NamedNode(name) if self.graphs.contains(&name.into()))
    }

    /// Whether the triples under a `GRAPH` with this name, or under none, may be a window's.
    fn is_window(&self, name: Option<&NamedNodePattern>) -> bool {
        match name {
            Some(NamedNodePattern::NamedNode(name)) => {
                Some(name.as_str()) != vocab::fyke::KNOWLEDGE.as_iri()
            }
            Some(NamedNodePattern::Variable(_)) => true,
            None => self.syntax.windows.iter().any(|window| window.name.is_none()),
        }
    }
}

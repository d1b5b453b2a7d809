//! Decides how a core's solutions can be found as events enter, and compiles the plans for that.

use indexmap::IndexSet;
use oxrdf::{NamedNode, Variable};
use spargebra::algebra::{Expression, Function, GraphPattern};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::scope::Scope;
use super::{ByStar, Collection, Core, Delta, Method, Reading, Star, knowledge_reads};
use crate::language::Result;
use crate::language::syntax::Extent;
use crate::plan::variables::{self, Node, Variables};
use crate::plan::{self, Plan, Template};
use crate::rewrite::split;

/// Below this overlap, or in a smaller count window, evaluating each close in full is as quick.
const LEAST_OVERLAP: i64 = 3;
const LEAST_SIZE: u32 = 16;

/// A core before it is compiled.
pub(super) struct Draft<'a> {
    scope: &'a Scope<'a>,
    pattern: GraphPattern,
    /// Those of its triple patterns that read a window's graph as a whole.
    atoms: Vec<TriplePattern>,
    columns: Vec<Variable>,
    arguments: Vec<Vec<Variable>>,
}

impl<'a> Draft<'a> {
    /// `columns` and `arguments` are as in [`Reading`].
    pub fn new(
        mut pattern: GraphPattern,
        columns: Vec<Variable>,
        arguments: Vec<Vec<Variable>>,
        scope: &'a Scope<'a>,
    ) -> Self {
        let groups = scope.basic_patterns(&mut pattern, None).into_iter();
        let atoms = groups.flat_map(|patterns| patterns.iter().map(with_variables)).collect();
        Self { scope, pattern, atoms, columns, arguments }
    }

    /// See [`Core::is_star`].
    pub fn is_star(&self) -> bool {
        let Some(TriplePattern { subject, .. }) = self.atoms.first() else { return false };
        matches!(subject, TermPattern::Variable(_))
            && self.atoms.iter().all(|atom| atom.subject == *subject)
            && self.obstacle().is_none()
    }

    pub fn method(&self) -> Result<Method> {
        Ok(match self.obstacle() {
            Some(reason) => Method::Afresh(reason),
            None if self.atoms.is_empty() => Method::ByEvent,
            None => Method::ByTriple { deltas: self.deltas()?, by_star: self.by_star()? },
        })
    }

    pub fn finish(&self, collection: Collection, method: Method) -> Result<Core> {
        let whole = self.reading(self.pattern.clone(), &[])?;
        let reads_knowledge =
            knowledge_reads(&whole.plan, self.scope.syntax.windows.len()).next().is_some();
        Ok(Core {
            whole,
            collection,
            method,
            is_star: self.is_star(),
            reads_knowledge,
            leaves_more_to_read: false,
            is_result: false,
        })
    }

    /// Why a solution, once found, might not hold for just as long as its triples are in the window.
    fn obstacle(&self) -> Option<&'static str> {
        let Self { scope, pattern, atoms, .. } = self;
        let [window] = &scope.syntax.windows[..] else {
            return Some("the query has several windows");
        };
        let overlaps = match window.extent {
            Extent::Time { from, to, step } => (from.0 - to.0) / step.0 >= LEAST_OVERLAP,
            Extent::Count { size, step, .. } => {
                size >= LEAST_SIZE && i64::from(size / step) >= LEAST_OVERLAP
            }
            Extent::Session(_) => false,
        };
        let seeds_are_safe = variables::sensitive(pattern)
            .is_disjoint(&atoms.iter().flat_map(variables::of_triple).cloned().collect());
        let is_plain = |atom: &TriplePattern| {
            ![&atom.subject, &atom.object].iter().any(|term| matches!(term, TermPattern::Triple(_)))
        };
        match events_read(pattern, None, scope) {
            _ if !overlaps => Some("successive windows overlap little"),
            _ if changes_with_time(pattern) => {
                Some("what is aggregated depends on the time of the close")
            }
            Some(0) if !atoms.is_empty() && seeds_are_safe && atoms.iter().all(is_plain) => None,
            Some(1) if atoms.is_empty() => None,
            _ => Some(
                "the window is read by more than a join of triple patterns, or of one GRAPH ?e { }",
            ),
        }
    }

    fn by_star(&self) -> Result<ByStar> {
        let subjects = IndexSet::<_>::from_iter(self.atoms.iter().map(|atom| &atom.subject));
        let marked = self.marked(&subjects);
        let (conditions, mut stars) = (conditions(&self.pattern), Vec::new());
        for subject in subjects {
            let of_subject = |draft: &Self| {
                Vec::from_iter(draft.atoms.iter().filter(|it| it.subject == *subject).cloned())
            };
            let star = GraphPattern::Bgp { patterns: of_subject(self) };
            let bound = variables::in_scope(&star);
            let own = conditions.iter().filter(|&&it| variables::mentioned(it).is_subset(&bound));
            let plan = self.scope.plan(split::filter(star, own.map(|&it| it.clone())), &[])?;
            stars.push(Star { triples: self.template(&of_subject(&marked), &plan), plan });
        }
        Ok(ByStar { stars, deltas: marked.deltas()? })
    }

    /// A copy in which each subject has predicates of its own, unless a pattern can match the
    /// knowledge or any predicate.
    fn marked(&self, subjects: &IndexSet<&TermPattern>) -> Self {
        let is_fixed = |it: &TriplePattern| matches!(it.predicate, NamedNodePattern::NamedNode(_));
        let can_mark =
            self.scope.syntax.windows[0].name.is_some() && self.atoms.iter().all(is_fixed);
        let mut pattern = self.pattern.clone();
        let triples = self.scope.basic_patterns(&mut pattern, None).into_iter().flatten();
        for (triple, atom) in triples.zip(&self.atoms).filter(|_| can_mark) {
            let star = subjects.get_index_of(&atom.subject).unwrap_or_default();
            if let NamedNodePattern::NamedNode(predicate) = &mut triple.predicate {
                *predicate =
                    NamedNode::new_unchecked(format!("STAR·{star}·{}", predicate.as_str()));
            }
        }
        Self::new(pattern, self.columns.clone(), self.arguments.clone(), self.scope)
    }

    fn deltas(&self) -> Result<Vec<Delta>> {
        (0..self.atoms.len()).map(|index| self.delta(index)).collect()
    }

    fn delta(&self, index: usize) -> Result<Delta> {
        let (atom, mut rest, mut place) = (&self.atoms[index], self.pattern.clone(), index);
        // What a MINUS removes depends on which variables its left side has, so that must stay whole.
        let is_minus = |node| matches!(node, Node::Pattern(GraphPattern::Minus { .. }));
        if !Node::from(&self.pattern).descendants().any(is_minus) {
            for patterns in self.scope.basic_patterns(&mut rest, None) {
                if place < patterns.len() {
                    patterns.remove(place);
                    break;
                }
                place -= patterns.len();
            }
        }
        let seeded: Variables = variables::of_triple(atom).into_iter().cloned().collect();
        let rest = self.reading(rest, &Vec::from_iter(seeded))?;
        let slot = |term: &TermPattern| match term {
            TermPattern::Variable(variable) => rest.plan.slot(variable),
            _ => None,
        };
        Ok(Delta {
            pattern: plan::constants(atom).map(|term| term.map(self.scope.planner.constants)),
            seeds: [&atom.subject, &atom.predicate.clone().into(), &atom.object].map(slot),
            rest,
        })
    }

    fn reading(&self, pattern: GraphPattern, seeds: &[Variable]) -> Result<Reading> {
        let plan = self.scope.plan(pattern, seeds)?;
        let slots = |variables: &Vec<_>| variables.iter().map(|v| plan.slot(v)).collect();
        Ok(Reading {
            columns: slots(&self.columns),
            arguments: self.arguments.iter().map(slots).collect(),
            support: self.template(&self.atoms, &plan),
            plan,
        })
    }

    fn template(&self, atoms: &[TriplePattern], plan: &Plan) -> Template {
        Template::compile(atoms, |variable| plan.slot(variable))
            .map_constants(self.scope.planner.constants)
    }
}

/// Conditions that every solution of a pattern meets, and that read no graph.
fn conditions(pattern: &GraphPattern) -> Vec<&Expression> {
    use GraphPattern as P;
    match pattern {
        P::Filter { inner, expr } => {
            let own = variables::conjuncts(expr).into_iter().filter(|it| !reads_graph(it));
            own.chain(conditions(inner)).collect()
        }
        P::Join { left, right } => [conditions(left), conditions(right)].concat(),
        P::Graph { inner, .. }
        | P::Extend { inner, .. }
        | P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. } => conditions(inner),
        _ => Vec::new(),
    }
}

/// Whether an expression has an `EXISTS`.
pub(super) fn reads_graph(expression: &Expression) -> bool {
    Node::from(expression).descendants().any(|node| matches!(node, Node::Pattern(_)))
}

/// How many `GRAPH ?e` a pattern joins, if it reads the window by joins alone.
fn events_read(
    pattern: &GraphPattern,
    graph: Option<&NamedNodePattern>,
    scope: &Scope<'_>,
) -> Option<usize> {
    use GraphPattern as P;
    let node = Node::from(pattern);
    match pattern {
        _ if !scope.reads_window_under(node, graph) => Some(0),
        P::Bgp { .. } => Some(0),
        P::Graph { name, .. } if scope.is_event(name) => Some(1),
        P::Graph { name, inner } => events_read(inner, Some(name), scope),
        P::Join { left, right } => {
            Some(events_read(left, graph, scope)? + events_read(right, graph, scope)?)
        }
        P::Filter { inner, .. }
        | P::Extend { inner, .. }
        | P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. } => {
            let is_monotone =
                !node.children()[1..].iter().any(|&other| scope.reads_window_under(other, graph));
            events_read(inner, graph, scope).filter(|_| is_monotone)
        }
        _ => None,
    }
}

/// Whether a pattern or an expression can give something else at another close, over the same graphs.
pub(super) fn changes_with_time<'a>(node: impl Into<Node<'a>>) -> bool {
    node.into().descendants().any(|node| match node {
        Node::Expression(Expression::FunctionCall(Function::Custom(name), _)) => {
            name.as_str().contains("START·") || name.as_str().contains("END·")
        }
        Node::Expression(Expression::FunctionCall(Function::Now, _)) => true,
        _ => node.is_random(),
    })
}

/// A pattern with the variables that plans use for its blank nodes.
fn with_variables(pattern: &TriplePattern) -> TriplePattern {
    let term = |term: &TermPattern| match term {
        TermPattern::BlankNode(node) => variables::of_blank(node).into(),
        other => other.clone(),
    };
    TriplePattern {
        subject: term(&pattern.subject),
        predicate: pattern.predicate.clone(),
        object: term(&pattern.object),
    }
}

//! Takes the aggregation out of a window query's body, and decides what can be incremental.

use oxrdf::{NamedNode, Variable};
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::{Delta, Grouping, Method, Reading, Scope, TABLE, changes_with_time};
use crate::language::Result;
use crate::language::syntax::Extent;
use crate::model::vocab;
use crate::plan::variables::{self, Node};
use crate::plan::{self, Aggregate, Template};
use crate::rewrite::split::extend;

/// Below this overlap, evaluating each close in full is as quick.
const LEAST_OVERLAP: i64 = 3;

/// Puts a table in place of the innermost aggregation over the windows, if there is one.
pub(super) fn extract(body: &mut GraphPattern, scope: &Scope<'_>) -> Result<Option<Grouping>> {
    let Some(node) = innermost(body, scope) else { return Ok(None) };
    let GraphPattern::Group { inner, variables: keys, aggregates } = node.clone() else {
        return Ok(None);
    };
    let columns = keys.iter().chain(aggregates.iter().map(|(result, _)| result)).cloned().collect();
    *node = plan::table(NamedNode::new_unchecked(TABLE), columns);

    let (mut core, mut arguments) = (*inner, Vec::new());
    let all: Vec<_> = variables::in_scope(&core).into_iter().collect();
    for (index, (_, aggregate)) in aggregates.iter().enumerate() {
        arguments.push(match aggregate {
            AggregateExpression::CountSolutions { distinct } => {
                if *distinct {
                    all.clone()
                } else {
                    Vec::new()
                }
            }
            AggregateExpression::FunctionCall { expr: Expression::Variable(variable), .. }
                if all.contains(variable) =>
            {
                vec![variable.clone()]
            }
            AggregateExpression::FunctionCall { expr, .. } => {
                let argument = Variable::new_unchecked(format!("ARGUMENT·{index}"));
                core = extend(core, argument.clone(), expr.clone());
                vec![argument]
            }
        });
    }
    let aggregates = aggregates.iter().map(|(_, aggregate)| {
        Aggregate::new(aggregate, scope.planner.functions)
            .map_err(|error| scope.planner.explain(&error, &[&scope.syntax.body.spots]))
    });
    let aggregates: Vec<_> = aggregates.collect::<Result<_>>()?;

    let atoms = atoms(&mut core, scope);
    let reading = |pattern: GraphPattern, seeds: &[Variable]| {
        let plan = scope.plan(pattern, seeds)?;
        let slots = |variables: &[Variable]| {
            variables.iter().map(|variable| plan.slot(variable).unwrap_or(plan.width())).collect()
        };
        let support = Template::compile(&atoms, |variable| plan.slot(variable))
            .map_constants(scope.planner.constants);
        Ok(Reading {
            keys: slots(&keys),
            arguments: arguments.iter().map(|arguments| slots(arguments)).collect(),
            support,
            plan,
        })
    };
    let is_ordered = aggregates.iter().any(Aggregate::depends_on_order);
    let obstacle = obstacle(&core, &atoms, scope);
    // In C-SPARQL's default graph the knowledge gives solutions too, which no pane puts first.
    let is_star = obstacle.is_none()
        && (scope.syntax.windows[0].name.is_some() || !is_ordered)
        && is_star(&atoms);
    let method = match obstacle {
        Some(reason) => Method::Afresh(reason),
        None if atoms.is_empty() => Method::ByEvent,
        None if is_ordered => Method::Afresh(
            "an aggregate depends on the order of solutions that may span events; put the patterns in GRAPH ?e { }",
        ),
        None => Method::ByTriple(
            atoms
                .iter()
                .enumerate()
                .map(|(index, atom)| delta(&core, index, atom, scope, reading))
                .collect::<Result<_>>()?,
        ),
    };
    let (whole, outside) = (reading(core, &[])?, 1 + scope.syntax.windows.len());
    let reads_knowledge =
        whole.plan.reads(outside).chain(whole.plan.reads(outside + 1)).next().is_some();
    Ok(Some(Grouping {
        whole,
        aggregates,
        method,
        is_star,
        reads_knowledge,
        leaves_more_to_read: reads_window((&*body).into(), scope),
    }))
}

/// Whether a body does no more than project the solutions of a star, which can be found event by event.
pub(super) fn is_listing(body: &GraphPattern, scope: &Scope<'_>) -> bool {
    let GraphPattern::Project { inner, .. } = body else { return false };
    let atoms = atoms(&mut inner.clone(), scope);
    // It would be evaluated for each event, and not once a close.
    let is_subselect = |node| matches!(node, Node::Pattern(GraphPattern::Project { .. }));
    is_star(&atoms)
        && obstacle(inner, &atoms, scope).is_none()
        && !Node::from(&**inner).descendants().any(is_subselect)
}

/// The triple patterns that read a window's graph as a whole.
fn atoms(core: &mut GraphPattern, scope: &Scope<'_>) -> Vec<TriplePattern> {
    let groups = basic_patterns(core, scope, None);
    groups.into_iter().flat_map(|patterns| patterns.iter().map(with_variables)).collect()
}

fn is_star(atoms: &[TriplePattern]) -> bool {
    atoms.first().is_some_and(|first| {
        matches!(first.subject, TermPattern::Variable(_))
            && atoms.iter().all(|atom| atom.subject == first.subject)
    })
}

fn innermost<'a>(pattern: &'a mut GraphPattern, scope: &Scope<'_>) -> Option<&'a mut GraphPattern> {
    let is_aggregation = |node: Node<'_>| matches!(node, Node::Pattern(group @ GraphPattern::Group { .. }) if reads_window(group.into(), scope));
    let is_nested = Node::from(&*pattern).descendants().skip(1).any(is_aggregation);
    match pattern {
        // Under GRAPH, the table would be asked for once for each graph.
        GraphPattern::Graph { .. } => None,
        _ if !is_nested => is_aggregation((&*pattern).into()).then_some(pattern),
        _ => variables::operands_mut(pattern)
            .into_iter()
            .find_map(|operand| innermost(operand, scope)),
    }
}

/// Whether the triples under a `GRAPH` with this name, or with `None` under none, may be a window's.
fn is_window(name: Option<&NamedNodePattern>, scope: &Scope<'_>) -> bool {
    match name {
        Some(NamedNodePattern::NamedNode(name)) => {
            Some(name.as_str()) != vocab::fyke::KNOWLEDGE.as_iri()
        }
        Some(NamedNodePattern::Variable(_)) => true,
        None => scope.syntax.windows.iter().any(|window| window.name.is_none()),
    }
}

/// Whether a `GRAPH` with this name ranges over single events.
fn is_event(name: &NamedNodePattern, scope: &Scope<'_>) -> bool {
    !matches!(name, NamedNodePattern::NamedNode(name) if scope.graphs.contains(&name.into()))
}

pub(super) fn reads_window(node: Node<'_>, scope: &Scope<'_>) -> bool {
    reads_window_under(node, None, scope)
}

fn reads_window_under(node: Node<'_>, graph: Option<&NamedNodePattern>, scope: &Scope<'_>) -> bool {
    match node {
        Node::Pattern(GraphPattern::Graph { name, .. }) if is_event(name, scope) => true,
        Node::Pattern(GraphPattern::Graph { name, inner }) => {
            reads_window_under((&**inner).into(), Some(name), scope)
        }
        Node::Pattern(GraphPattern::Bgp { patterns }) => {
            !patterns.is_empty() && is_window(graph, scope)
        }
        Node::Pattern(GraphPattern::Path { .. }) => is_window(graph, scope),
        _ => node.children().into_iter().any(|child| reads_window_under(child, graph, scope)),
    }
}

/// The groups of triple patterns that read a window's graph as a whole.
fn basic_patterns<'a>(
    pattern: &'a mut GraphPattern,
    scope: &Scope<'_>,
    graph: Option<&NamedNodePattern>,
) -> Vec<&'a mut Vec<TriplePattern>> {
    match pattern {
        GraphPattern::Graph { name, .. } if is_event(name, scope) => Vec::new(),
        GraphPattern::Graph { name, inner } => basic_patterns(inner, scope, Some(name)),
        GraphPattern::Bgp { patterns } => {
            Vec::from_iter(is_window(graph, scope).then_some(patterns))
        }
        _ => variables::operands_mut(pattern)
            .into_iter()
            .flat_map(|operand| basic_patterns(operand, scope, graph))
            .collect(),
    }
}

/// Why a solution, once found, might not hold for just as long as its triples are in the window.
fn obstacle(
    core: &GraphPattern,
    atoms: &[TriplePattern],
    scope: &Scope<'_>,
) -> Option<&'static str> {
    let [window] = &scope.syntax.windows[..] else { return Some("the query has several windows") };
    let overlaps = match window.extent {
        Extent::Time { from, to, step } => (from.0 - to.0) / step.0 >= LEAST_OVERLAP,
        Extent::Count { size, step, .. } => size >= 16 && i64::from(size / step) >= LEAST_OVERLAP,
        Extent::Session(_) => false,
    };
    let seeds_are_safe = variables::sensitive(core)
        .is_disjoint(&atoms.iter().flat_map(variables::of_triple).cloned().collect());
    let is_plain = |atom: &TriplePattern| {
        ![&atom.subject, &atom.object].iter().any(|term| matches!(term, TermPattern::Triple(_)))
    };
    match events_read(core, None, scope) {
        _ if !overlaps => Some("successive windows overlap little"),
        _ if changes_with_time(core) => Some("what is aggregated depends on the time of the close"),
        Some(0) if !atoms.is_empty() && seeds_are_safe && atoms.iter().all(is_plain) => None,
        Some(1) if atoms.is_empty() => None,
        _ => Some(
            "the window is read by more than a join of triple patterns, or of one GRAPH ?e { }",
        ),
    }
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
        _ if !reads_window_under(node, graph, scope) => Some(0),
        P::Bgp { .. } => Some(0),
        P::Graph { name, .. } if is_event(name, scope) => Some(1),
        P::Graph { name, inner } => events_read(inner, Some(name), scope),
        P::Join { left, right } => {
            Some(events_read(left, graph, scope)? + events_read(right, graph, scope)?)
        }
        P::Filter { inner, .. }
        | P::Extend { inner, .. }
        | P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. } => {
            let is_monotone =
                !node.children()[1..].iter().any(|&other| reads_window_under(other, graph, scope));
            events_read(inner, graph, scope).filter(|_| is_monotone)
        }
        _ => None,
    }
}

fn delta(
    core: &GraphPattern,
    mut index: usize,
    atom: &TriplePattern,
    scope: &Scope<'_>,
    reading: impl Fn(GraphPattern, &[Variable]) -> Result<Reading>,
) -> Result<Delta> {
    let mut rest = core.clone();
    for patterns in basic_patterns(&mut rest, scope, None) {
        if index < patterns.len() {
            patterns.remove(index);
            break;
        }
        index -= patterns.len();
    }
    let variables: Vec<_> = variables::of_triple(atom)
        .into_iter()
        .cloned()
        .collect::<variables::Variables>()
        .into_iter()
        .collect();
    let rest = reading(rest, &variables)?;
    let seeds =
        [atom.subject.clone(), atom.predicate.clone().into(), atom.object.clone()].map(|term| {
            match term {
                TermPattern::Variable(variable) => rest.plan.slot(&variable),
                _ => None,
            }
        });
    Ok(Delta {
        pattern: plan::constants(atom).map(|term| term.map(scope.planner.constants)),
        seeds,
        rest,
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

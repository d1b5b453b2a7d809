//! Takes the aggregation out of a window query's body.

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};

use super::incremental::Draft;
use super::scope::{self, Scope};
use super::{Collection, Core, Method};
use crate::language::Result;
use crate::plan::Aggregate;
use crate::plan::variables::{self, Node};
use crate::rewrite::split::extend;

/// Puts a table in place of the innermost aggregation over the windows, if there is one.
pub(super) fn extract(body: &mut GraphPattern, scope: &Scope<'_>) -> Result<Option<Core>> {
    let Some(node) = innermost(body, scope) else { return Ok(None) };
    let GraphPattern::Group { inner, variables: keys, aggregates } = node.clone() else {
        return Ok(None);
    };
    let (results, calls): (Vec<_>, Vec<_>) = aggregates.into_iter().unzip();
    *node = scope::table([&keys[..], &results].concat());

    let aggregates = calls.iter().map(|call| {
        Aggregate::new(call, scope.planner.functions)
            .map_err(|error| scope.planner.explain(&error, &[&scope.syntax.body.spots]))
    });
    let aggregates: Vec<_> = aggregates.collect::<Result<_>>()?;
    let is_ordered = aggregates.iter().any(Aggregate::depends_on_order);
    let (pattern, arguments) = bind_arguments(*inner, &calls);
    let draft = Draft::new(pattern, keys, arguments, scope);
    let method = match draft.method()? {
        Method::ByTriple { .. } if is_ordered => Method::Afresh(
            "an aggregate depends on the order of solutions that may span events; put the \
             patterns in GRAPH ?e { }",
        ),
        method => method,
    };
    // In C-SPARQL's default graph the knowledge gives solutions too, which no pane puts first.
    let is_star = draft.is_star() && (scope.syntax.windows[0].name.is_some() || !is_ordered);
    let core = draft.finish(Collection::Groups(aggregates.into()), method)?;
    Ok(Some(Core { is_star, leaves_more_to_read: scope.reads_window(body), ..core }))
}

/// Extends a pattern so that variables hold what each aggregate ranges over, and gives those.
fn bind_arguments(
    mut pattern: GraphPattern,
    calls: &[AggregateExpression],
) -> (GraphPattern, Vec<Vec<Variable>>) {
    let (all, mut arguments) = (variables::in_scope(&pattern), Vec::new());
    for (index, call) in calls.iter().enumerate() {
        arguments.push(match call {
            AggregateExpression::CountSolutions { distinct: true } => Vec::from_iter(all.clone()),
            AggregateExpression::CountSolutions { distinct: false } => Vec::new(),
            AggregateExpression::FunctionCall { expr: Expression::Variable(variable), .. }
                if all.contains(variable) =>
            {
                vec![variable.clone()]
            }
            AggregateExpression::FunctionCall { expr, .. } => {
                let argument = Variable::new_unchecked(format!("ARGUMENT·{index}"));
                pattern = extend(pattern, argument.clone(), expr.clone());
                vec![argument]
            }
        });
    }
    (pattern, arguments)
}

fn innermost<'a>(pattern: &'a mut GraphPattern, scope: &Scope<'_>) -> Option<&'a mut GraphPattern> {
    let is_aggregation = |node: Node<'_>| match node {
        Node::Pattern(group @ GraphPattern::Group { .. }) => scope.reads_window(group),
        _ => false,
    };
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

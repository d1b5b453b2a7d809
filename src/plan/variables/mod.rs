//! Which variables a pattern binds and reads.

mod node;

use std::collections::BTreeSet;

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

pub use self::node::{Node, arguments_mut, operands_mut};

/// A set of variables, in the order of their names.
pub type Variables = BTreeSet<Variable>;

/// The variable that stands for a pattern's blank node in a plan.
pub fn of_blank(node: &oxrdf::BlankNode) -> Variable {
    Variable::new_unchecked(node.to_string())
}

/// What an aggregate ranges over; `None` for `COUNT(*)`.
pub fn argument(aggregate: &AggregateExpression) -> Option<&Expression> {
    match aggregate {
        AggregateExpression::CountSolutions { .. } => None,
        AggregateExpression::FunctionCall { expr, .. } => Some(expr),
    }
}

/// The variables of a triple pattern.
pub fn of_triple(pattern: &TriplePattern) -> Vec<&Variable> {
    let predicate = match &pattern.predicate {
        NamedNodePattern::Variable(variable) => Some(variable),
        NamedNodePattern::NamedNode(_) => None,
    };
    of_term(&pattern.subject).into_iter().chain(predicate).chain(of_term(&pattern.object)).collect()
}

fn of_term(term: &TermPattern) -> Vec<&Variable> {
    match term {
        TermPattern::Variable(variable) => vec![variable],
        TermPattern::Triple(triple) => of_triple(triple),
        _ => Vec::new(),
    }
}

/// Every variable at any depth, subselects and `EXISTS` included.
pub fn mentioned<'a>(node: impl Into<Node<'a>>) -> Variables {
    node.into().descendants().flat_map(Node::own_variables).cloned().collect()
}

/// The variables that a solution may bind.
pub fn in_scope(pattern: &GraphPattern) -> Variables {
    let mut variables = Variables::new();
    pattern.on_in_scope_variable(|variable| variables.extend([variable.clone()]));
    variables
}

/// The variables that a pattern binds at any depth, `EXISTS` apart.
pub fn bound_within(pattern: &GraphPattern) -> Variables {
    let node = Node::from(pattern);
    let within = node.children().into_iter().flat_map(|child| match child {
        Node::Pattern(child) => bound_within(child),
        Node::Expression(_) => Variables::new(),
    });
    within.chain(node.own_variables().into_iter().cloned()).collect()
}

/// The variables that a value substituted from outside would reach: all but a subselect's own.
pub fn visible<'a>(node: impl Into<Node<'a>>) -> Variables {
    let node = node.into();
    let mut within: Variables = node.children().into_iter().flat_map(visible).collect();
    if let Node::Pattern(GraphPattern::Project { inner, .. }) = node {
        within = &within - &bound_within(inner);
    }
    within.into_iter().chain(node.own_variables().into_iter().cloned()).collect()
}

/// The variables that every solution binds.
pub fn certain(pattern: &GraphPattern) -> Variables {
    use GraphPattern as P;
    let own = || Node::from(pattern).own_variables().into_iter().cloned().collect::<Variables>();
    match pattern {
        P::Bgp { .. } | P::Path { .. } => own(),
        P::Join { left, right } => &certain(left) | &certain(right),
        P::Union { left, right } => &certain(left) & &certain(right),
        P::Graph { inner, .. } => &certain(inner) | &own(),
        P::Project { inner, .. } | P::Group { inner, .. } => &certain(inner) & &own(),
        P::Extend { inner, variable, expression } => {
            let mut variables = certain(inner);
            match expression {
                Expression::Variable(source) if !variables.contains(source) => {}
                Expression::Variable(_) | Expression::NamedNode(_) | Expression::Literal(_) => {
                    variables.extend([variable.clone()])
                }
                _ => {}
            }
            variables
        }
        P::Values { variables, bindings } => {
            let full = |&(index, _): &(usize, _)| bindings.iter().all(|row| row[index].is_some());
            variables
                .iter()
                .cloned()
                .enumerate()
                .filter(full)
                .map(|(_, variable)| variable)
                .collect()
        }
        P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. }
        | P::Filter { inner, .. }
        | P::OrderBy { inner, .. }
        | P::Distinct { inner }
        | P::Reduced { inner }
        | P::Slice { inner, .. } => certain(inner),
        P::Service { .. } | P::Lateral { .. } => Variables::new(),
    }
}

/// The variables for which a value from outside would change what the pattern means, and not just
/// select among its solutions: those read, at some depth, where they may still be unbound.
pub fn sensitive(pattern: &GraphPattern) -> Variables {
    use GraphPattern as P;
    let children = Node::from(pattern).children();
    let within = children.iter().flat_map(|child| match child {
        Node::Pattern(child) => sensitive(child),
        Node::Expression(_) => Variables::new(),
    });
    let read = match pattern {
        P::Filter { inner, .. }
        | P::Extend { inner, .. }
        | P::OrderBy { inner, .. }
        | P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. } => {
            &children[1..].iter().flat_map(|&child| mentioned(child)).collect::<Variables>()
                - &certain(inner)
        }
        P::Distinct { inner } | P::Reduced { inner } => &in_scope(inner) - &certain(inner),
        P::Group { .. } => &mentioned(pattern) - &certain(pattern),
        P::Slice { .. } => mentioned(pattern),
        _ => Variables::new(),
    };
    within.chain(read).collect()
}

/// The operands of a top-level `&&`.
pub fn conjuncts(expression: &Expression) -> Vec<&Expression> {
    match expression {
        Expression::And(a, b) => [conjuncts(a), conjuncts(b)].concat(),
        other => vec![other],
    }
}

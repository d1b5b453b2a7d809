//! The predicates that a query can match. The rest need not be decoded.

use std::sync::Arc;

use hashbrown::HashSet;
use spargebra::algebra::{GraphPattern, PropertyPathExpression as Path};
use spargebra::term::{NamedNodePattern, TermPattern};

use crate::archive::segment::Projection;
use crate::model::Term;
use crate::plan::variables::Node;

pub(super) fn of(pattern: &GraphPattern) -> Projection {
    let mut predicates = HashSet::new();
    let is_known = Node::from(pattern).descendants().all(|node| match node {
        Node::Pattern(GraphPattern::Bgp { patterns }) => patterns.iter().all(|triple| {
            let NamedNodePattern::NamedNode(predicate) = &triple.predicate else { return false };
            predicates.insert(predicate.into());
            true
        }),
        Node::Pattern(GraphPattern::Path { subject, path, object }) => {
            let is_fixed =
                |end| matches!(end, &TermPattern::NamedNode(_) | &TermPattern::Literal(_));
            add_path(path, is_fixed(subject) || is_fixed(object), &mut predicates)
        }
        _ => true,
    });
    if is_known { Projection::Only(Arc::new(predicates)) } else { Projection::All }
}

/// Says whether the path's predicates are all that it reads.
fn add_path(path: &Path, is_anchored: bool, predicates: &mut HashSet<Term>) -> bool {
    match path {
        Path::NamedNode(predicate) => {
            predicates.insert(predicate.into());
            true
        }
        Path::NegatedPropertySet(_) => false,
        // Between two variables, a path of no length matches every node of the graph.
        Path::ZeroOrMore(_) | Path::ZeroOrOne(_) if !is_anchored => false,
        Path::Reverse(inner)
        | Path::ZeroOrMore(inner)
        | Path::ZeroOrOne(inner)
        | Path::OneOrMore(inner) => add_path(inner, is_anchored, predicates),
        Path::Sequence(a, b) | Path::Alternative(a, b) => {
            add_path(a, is_anchored, predicates) && add_path(b, is_anchored, predicates)
        }
    }
}

//! What is allowed, but seldom meant.

use oxrdf::vocab::rdf;
use oxrdf::{NamedNodeRef, Variable};
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::types;
use crate::language::syntax::Query;
use crate::language::{Diagnostic, Reference};
use crate::plan::variables::Node;
use crate::rewrite::roles::Roles;

/// What people call the node that is new in each event.
const EVENT_NAMES: [&str; 9] =
    ["o", "ob", "obs", "observation", "e", "ev", "event", "reading", "measurement"];
/// Properties whose subject is such a node.
const EVENT_PROPERTIES: [&str; 7] = [
    "hasSimpleResult",
    "hasResult",
    "resultTime",
    "madeBySensor",
    "observedProperty",
    "hasFeatureOfInterest",
    "hasTimestamp",
];

pub(in crate::rewrite) fn warnings(query: &Query, roles: &Roles<'_>) -> Vec<Diagnostic> {
    let mut warnings: Vec<_> =
        roles.fixed.iter().filter_map(|variable| own_subject(variable, roles)).collect();
    warnings.extend(previous_under_next(roles));
    warnings.extend(types::mismatches(query, roles));
    warnings
}

fn own_subject(variable: &Variable, roles: &Roles<'_>) -> Option<Diagnostic> {
    let binders: Vec<_> = roles.binders(variable).iter().map(|step| roles.steps[step]).collect();
    if binders.len() < 2 || roles.clauses.partition.is_some() && roles.key.contains(variable) {
        return None;
    }
    let own = TermPattern::Variable(variable.clone());
    let mut classes = Vec::new();
    let mut looks_fresh = EVENT_NAMES.contains(&variable.as_str().to_lowercase().as_str());
    for step in &binders {
        let triples = event_triples(&step.body.algebra);
        let about: Vec<_> = triples.iter().filter(|triple| triple.subject == own).collect();
        if about.is_empty() || triples.iter().any(|triple| triple.object == own) {
            return None;
        }
        looks_fresh |= about
            .iter()
            .filter_map(|triple| property(triple))
            .any(|property| EVENT_PROPERTIES.iter().any(|name| property.as_str().ends_with(name)));
        let typing = about.iter().find(|triple| property(triple) == Some(rdf::TYPE));
        classes.extend(typing.map(|triple| &triple.object));
    }
    looks_fresh |= classes.windows(2).any(|pair| pair[0] != pair[1]);
    let [first, second] = [0, 1].map(|index| &binders[index].name.value);
    let message = format!(
        "{first} and {second} join on {variable}, which looks like each event's own subject, so their events may never agree"
    );
    let help = format!(
        "write `[]` or another variable in each step, or put {variable} in the partition pattern, which binds it afresh for each event"
    );
    Some(
        Diagnostic::warning(binders[1].body.spots.find(variable).filter(|_| looks_fresh)?, message)
            .help(help),
    )
}

fn property(triple: &TriplePattern) -> Option<NamedNodeRef<'_>> {
    match &triple.predicate {
        NamedNodePattern::NamedNode(node) => Some(node.as_ref()),
        NamedNodePattern::Variable(_) => None,
    }
}

fn event_triples(pattern: &GraphPattern) -> Vec<&TriplePattern> {
    match pattern {
        GraphPattern::Bgp { patterns } => patterns.iter().collect(),
        GraphPattern::Graph { .. } => Vec::new(),
        _ => Node::from(pattern)
            .children()
            .into_iter()
            .flat_map(|child| match child {
                Node::Pattern(child) => event_triples(child),
                Node::Expression(_) => Vec::new(),
            })
            .collect(),
    }
}

fn previous_under_next(roles: &Roles<'_>) -> Option<Diagnostic> {
    let mut mentions =
        roles.positive.iter().flat_map(|step| roles.spots(step)).flat_map(|spots| &spots.variables);
    let spot = mentions
        .find(|spot| matches!(Reference::of(&spot.value), Reference::Previous(_)))
        .filter(|_| roles.clauses.strategy.is_none())?;
    let message = "with no MATCH clause a run passes over events that fail, so PREV is the last event taken, not the last one seen";
    Some(Diagnostic::warning(&spot.span, message).help(
        "write `MATCH STRICT` for consecutive events, or `MATCH NEXT` if passing over is meant",
    ))
}

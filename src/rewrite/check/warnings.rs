//! What is allowed, but seldom meant.

use oxrdf::Variable;
use spargebra::algebra::{Expression, Function, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use crate::language::syntax::{Head, Query, Spots};
use crate::language::{Diagnostic, Printer, Reference};
use crate::model::{Term, vocab};
use crate::plan::variables::{self, Node};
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

    let patterns = roles
        .steps
        .iter()
        .map(|step| &step.body)
        .chain(roles.partition_pattern())
        .chain([&roles.pattern.tail]);
    let mut fragments: Vec<(Node<'_>, &Spots)> =
        patterns.map(|pattern| ((&pattern.algebra).into(), &pattern.spots)).collect();
    if let Head::Select(columns) = &query.head.value {
        fragments.extend(
            columns.iter().map(|column| (Node::from(&column.value.algebra), &column.value.spots)),
        );
    }
    let types =
        Types { nodes: fragments.iter().flat_map(|(node, _)| node.descendants()).collect() };
    for (node, spots) in fragments {
        warnings.extend(node.descendants().filter_map(|node| {
            types.mismatch(node, spots, Printer { prefixes: &query.prologue.prefixes })
        }));
    }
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
        looks_fresh |= about.iter().any(|triple| {
            EVENT_PROPERTIES
                .iter()
                .any(|name| triple.predicate.to_string().ends_with(&format!("{name}>")))
        });
        classes.extend(
            about
                .iter()
                .find(|triple| triple.predicate.to_string() == vocab::rdf::TYPE.to_string())
                .map(|triple| &triple.object),
        );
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Time,
    Duration,
    NumberOrString,
}

/// Tells the type of an expression where the query's text alone settles it.
struct Types<'a> {
    nodes: Vec<Node<'a>>,
}

impl Types<'_> {
    fn mismatch(&self, node: Node<'_>, spots: &Spots, printer: Printer<'_>) -> Option<Diagnostic> {
        use Expression as E;
        let Node::Expression(
            whole @ (E::Less(a, b)
            | E::LessOrEqual(a, b)
            | E::Greater(a, b)
            | E::GreaterOrEqual(a, b)
            | E::Equal(a, b)),
        ) = node
        else {
            return None;
        };
        let types = [self.of(a, true)?, self.of(b, true)?];
        if !types.contains(&Type::Duration) || !types.contains(&Type::NumberOrString) {
            return None;
        }
        let spot = variables::mentioned(whole)
            .iter()
            .filter_map(|variable| spots.find(variable))
            .min_by_key(|span| span.start)
            .unwrap_or(&spots.whole);
        let message = format!(
            "`{}` compares a duration with a number or a string, which never holds",
            printer.condition(whole)
        );
        Some(Diagnostic::warning(spot, message).help("write a duration, like `30 MINUTES`, or make the other side a number with fyke:seconds(...)"))
    }

    /// `follows` says whether to look through a `BIND`; once is enough, and cannot go round.
    fn of(&self, expression: &Expression, follows: bool) -> Option<Type> {
        match expression {
            Expression::Literal(literal) => match Term::from(literal) {
                term if term.as_duration().is_some() => Some(Type::Duration),
                term if term.as_timestamp().is_some() => Some(Type::Time),
                term => (term.as_number().is_some() || term.as_string().is_some())
                    .then_some(Type::NumberOrString),
            },
            Expression::FunctionCall(Function::Now, _) => Some(Type::Time),
            Expression::FunctionCall(Function::Custom(name), _)
                if name.as_str() == "urn:fyke:seconds" =>
            {
                Some(Type::NumberOrString)
            }
            Expression::Variable(variable)
                if matches!(Reference::of(variable), Reference::Start(_) | Reference::End(_)) =>
            {
                Some(Type::Time)
            }
            Expression::Variable(wanted) if follows => {
                self.nodes.iter().find_map(|node| match node {
                    Node::Pattern(GraphPattern::Extend { variable, expression, .. })
                        if variable == wanted =>
                    {
                        self.of(expression, false)
                    }
                    _ => None,
                })
            }
            Expression::Subtract(a, b) | Expression::Add(a, b) => {
                match (self.of(a, follows), self.of(b, follows)) {
                    (_, Some(Type::Time)) if matches!(expression, Expression::Subtract(..)) => {
                        Some(Type::Duration)
                    }
                    (left, Some(Type::Duration)) => left,
                    (left, right) => left.filter(|_| left == right),
                }
            }
            Expression::Multiply(..) | Expression::Divide(..) => Some(Type::NumberOrString),
            _ => None,
        }
    }
}

//! Comparisons that never hold, because of their types.

use spargebra::algebra::{Expression, Function, GraphPattern};

use crate::language::syntax::{Head, Query, Spots};
use crate::language::{Diagnostic, Printer, Reference};
use crate::model::Term;
use crate::plan::variables::{self, Node};
use crate::rewrite::roles::Roles;

pub(super) fn mismatches(query: &Query, roles: &Roles<'_>) -> Vec<Diagnostic> {
    let steps = roles.steps.iter().map(|step| &step.body);
    let patterns = steps.chain(roles.partition_pattern()).chain([&roles.pattern.tail]);
    let mut fragments: Vec<_> = patterns.map(|it| (Node::from(&it.algebra), &it.spots)).collect();
    if let Head::Select(columns) = &query.head.value {
        let values = columns.iter().map(|column| &column.value);
        fragments.extend(values.map(|it| (Node::from(&it.algebra), &it.spots)));
    }
    let nodes =
        || fragments.iter().flat_map(|&(top, spots)| top.descendants().map(move |it| (it, spots)));
    let types = Types { nodes: nodes().map(|(node, _)| node).collect() };
    let printer = Printer { prefixes: &query.prologue.prefixes };
    nodes().filter_map(|(node, spots)| types.mismatch(node, spots, printer)).collect()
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

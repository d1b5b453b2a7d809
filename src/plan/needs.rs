//! What the default graph must have for a plan to have any solution, so that plans can be indexed.
//!
//! Only operations at the top level count, since every solution passes all of them. A `place` is an
//! index among those.

use std::cmp::Ordering;

use super::expression::Expression;
use super::operation::{Argument, Operation};
use super::{Pattern, Plan, Slot};
use crate::model::Term;

/// Some triple with this predicate must have an object within the bounds, ends included.
#[derive(Clone, Debug)]
pub struct Range {
    /// The first condition that says so.
    pub place: usize,
    /// The predicate.
    pub predicate: Term,
    /// The object is at least each of these.
    pub lower: Vec<Bound>,
    /// The object is at most each of these.
    pub upper: Vec<Bound>,
}

/// What a value is compared with.
#[derive(Clone, Debug)]
pub enum Bound {
    /// A constant.
    Constant(Term),
    /// Any object that another graph has for this subject and predicate.
    Stated([Term; 2]),
}

impl Plan {
    /// Triple patterns that must each be there, with their places.
    pub fn requires(&self) -> impl Iterator<Item = (usize, Pattern)> {
        self.triples(0).map(|(place, pattern)| (place, pattern.each_ref().map(Argument::constant)))
    }

    /// For each `=`, `IN` or `VALUES` that lists the terms which a variable may be: its place, and
    /// triple patterns of which one must be there.
    pub fn requires_one_of(&self) -> impl Iterator<Item = (usize, Vec<Pattern>)> {
        self.operations.iter().enumerate().filter_map(|(place, operation)| {
            let (slot, terms) = choices(operation)?;
            let has_slot = |argument: &Argument| argument.slot() == Some(slot);
            let (_, pattern) = self.triples(0).find(|(_, [subject, predicate, object])| {
                predicate.slot().is_none() && (has_slot(subject) || has_slot(object))
            })?;
            let with = |term: &Term| {
                pattern
                    .each_ref()
                    .map(|at| if has_slot(at) { Some(term.clone()) } else { at.constant() })
            };
            Some((place, terms.into_iter().map(with).collect()))
        })
    }

    /// The narrowest range that its conditions set, with bounds that are constants or in `graph`.
    pub fn range(&self, graph: usize) -> Option<Range> {
        let bound = |expression: &Expression| match expression {
            Expression::Constant(term) => term.as_number().map(|_| Bound::Constant(term.clone())),
            Expression::Slot(slot) => {
                self.triples(graph).find_map(|(_, [subject, predicate, object])| {
                    let stated = [subject.constant()?, predicate.constant()?];
                    (object.slot() == Some(*slot)).then_some(Bound::Stated(stated))
                })
            }
            _ => None,
        };
        let ranges = self.triples(0).filter_map(|(_, [_, predicate, object])| {
            let (predicate, slot) = (predicate.constant()?, object.slot()?);
            let (mut lower, mut upper, mut places) = (Vec::new(), Vec::new(), Vec::new());
            for (place, operation) in self.operations.iter().enumerate() {
                if let Some((side, other)) = comparison(operation, slot)
                    && let Some(bound) = bound(other)
                {
                    lower.extend(side.is_ge().then(|| bound.clone()));
                    upper.extend(side.is_le().then_some(bound));
                    places.push(place);
                }
            }
            Some(Range { place: *places.first()?, predicate, lower, upper })
        });
        ranges.min_by_key(|range| range.lower.is_empty() || range.upper.is_empty())
    }

    fn triples(&self, wanted: usize) -> impl Iterator<Item = (usize, &[Argument; 3])> {
        self.operations.iter().enumerate().filter_map(move |(place, operation)| match operation {
            Operation::Triple { graph, pattern } if *graph == wanted => Some((place, pattern)),
            _ => None,
        })
    }
}

/// A slot, and all the terms that an operation lets it be.
fn choices(operation: &Operation) -> Option<(Slot, Vec<&Term>)> {
    // Other literals equal more terms than themselves.
    fn name(expression: &Expression) -> Option<&Term> {
        expression.constant().filter(|term| term.is_resource() || term.as_string().is_some())
    }
    match operation {
        Operation::Values(values) => values.columns().next(),
        Operation::Filter(condition, _) => match condition.equated()? {
            [Expression::Slot(slot), others @ ..] => {
                Some((*slot, others.iter().map(name).collect::<Option<_>>()?))
            }
            [other, Expression::Slot(slot)] => Some((*slot, vec![name(other)?])),
            _ => None,
        },
        _ => None,
    }
}

/// The side of another operand on which a condition wants a slot's value to be, and that operand.
fn comparison(operation: &Operation, slot: Slot) -> Option<(Ordering, &Expression)> {
    let (side, operands) = match operation {
        Operation::Filter(Expression::Compare { accepts, operands }, _) => {
            (accepts[0], &operands[..])
        }
        Operation::Filter(condition, _) => (Ordering::Equal, condition.equated()?),
        _ => return None,
    };
    match operands {
        [Expression::Slot(own), other] if *own == slot => Some((side, other)),
        [other, Expression::Slot(own)] if *own == slot => Some((side.reverse(), other)),
        _ => None,
    }
}

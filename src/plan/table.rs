//! The operations that need all of their input before they can answer.

use std::cmp::Ordering;

use hashbrown::{HashMap, HashSet};

use super::execute::{Emit, join, run};
use super::expression::Expression;
use super::operation::Block;
use super::{Accumulator, Aggregate, Dataset, Flow, MORE, Row, STOP, Slot};
use crate::model::Term;

type Values = Vec<Option<Term>>;

/// `GROUP BY`, or aggregates without it. Groups come in the order of their first solutions.
#[derive(Debug)]
pub(super) struct Group {
    pub body: Block,
    pub keys: Vec<Slot>,
    pub aggregates: Vec<Aggregation>,
}

#[derive(Debug)]
pub(super) struct Aggregation {
    pub aggregate: Aggregate,
    /// One expression, or for `COUNT(DISTINCT *)` one for each variable.
    pub arguments: Vec<Expression>,
    pub result: Slot,
}

impl Group {
    pub(super) fn run(&self, dataset: &Dataset<'_>, row: &mut Row, next: &mut Emit<'_>) -> Flow {
        let fresh = || {
            self.aggregates.iter().map(|each| each.aggregate.start()).collect::<Vec<Accumulator>>()
        };
        let mut places = HashMap::<Values, usize>::new();
        let mut groups = Vec::new();
        let (mut key, mut seen) = (Values::new(), HashSet::new());
        let _ = run(&self.body, dataset, row, &mut |row| {
            key.clear();
            key.extend(self.keys.iter().map(|&slot| row[slot].clone()));
            let place = *places.entry_ref(&key).or_insert_with(|| {
                groups.push((key.clone(), fresh()));
                groups.len() - 1
            });
            for (each, accumulator) in self.aggregates.iter().zip(&mut groups[place].1) {
                let value = each.value(dataset, row);
                // An accumulator would keep the repeats of a DISTINCT aggregate until the end.
                if !each.aggregate.is_distinct() || seen.insert((place, each.result, value.clone()))
                {
                    each.aggregate.add(accumulator, value);
                }
            }
            MORE
        });
        if groups.is_empty() && self.keys.is_empty() {
            groups.push((key, fresh()));
        }
        let slots = self.keys.iter().copied().chain(self.aggregates.iter().map(|each| each.result));
        groups.into_iter().try_for_each(|(mut values, accumulators)| {
            values.extend(
                self.aggregates
                    .iter()
                    .zip(&accumulators)
                    .map(|(each, state)| each.aggregate.finish(state)),
            );
            join(slots.clone().zip(values.iter().map(Option::as_ref)), row, next)
        })
    }
}

impl Aggregation {
    fn value(&self, dataset: &Dataset<'_>, row: &mut Row) -> Option<Term> {
        self.aggregate.operand(self.arguments.iter().map(|argument| argument.term(dataset, row)))
    }
}

/// A subselect.
#[derive(Debug)]
pub(super) struct Select {
    pub body: Block,
    /// Sort keys, each with whether it descends.
    pub order: Vec<(Expression, bool)>,
    /// Each projected variable's slot inside and outside.
    pub columns: Vec<(Slot, Slot)>,
    pub distinct: bool,
    pub offset: usize,
    pub limit: usize,
}

impl Select {
    pub(super) fn run(&self, dataset: &Dataset<'_>, row: &mut Row, next: &mut Emit<'_>) -> Flow {
        let (end, mut seen) = (self.offset.saturating_add(self.limit), HashSet::new());
        let needed = if self.distinct { usize::MAX } else { end };
        let mut table = Vec::<(Values, Values)>::new();
        let _ = run(&self.body, dataset, row, &mut |row| {
            let values: Values =
                self.columns.iter().map(|&(inside, _)| row[inside].clone()).collect();
            if self.order.is_empty() && self.distinct && !seen.insert(values.clone()) {
                return MORE;
            }
            table
                .push((self.order.iter().map(|(key, _)| key.term(dataset, row)).collect(), values));
            // Under a LIMIT, only the best rows so far need be kept.
            if table.len() > needed.saturating_mul(2).max(1024) {
                table.sort_by(|(a, _), (b, _)| self.compare(a, b));
                table.truncate(needed);
            }
            if self.order.is_empty() && table.len() >= end { STOP } else { MORE }
        });
        table.sort_by(|(a, _), (b, _)| self.compare(a, b));
        let mut seen = HashSet::new();
        let solutions = table
            .iter()
            .map(|(_, values)| values)
            .filter(|&values| !self.distinct || seen.insert(values));
        solutions.skip(self.offset).take(self.limit).try_for_each(|values| {
            join(
                self.columns
                    .iter()
                    .zip(values)
                    .map(|(&(_, outside), value)| (outside, value.as_ref())),
                row,
                next,
            )
        })
    }

    fn compare(&self, a: &Values, b: &Values) -> Ordering {
        let by_key = self.order.iter().zip(a.iter().zip(b)).map(|(&(_, descends), (a, b))| {
            let order = match a.as_ref().zip(b.as_ref()) {
                Some((a, b)) => a.cmp_by_value(b),
                None => a.cmp(b),
            };
            if descends { order.reverse() } else { order }
        });
        by_key.fold(Ordering::Equal, Ordering::then)
    }
}

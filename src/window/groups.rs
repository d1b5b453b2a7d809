//! Aggregates by group, over solutions that expire a pane at a time.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Values;
use crate::plan::{Accumulator, Aggregate, Flow, Row, Triples};
use crate::rewrite::{Grouping, Reading};

/// The pane of a solution that never expires.
pub(super) const FOREVER: i64 = i64::MAX;

type Accumulators = SmallVec<[Accumulator; 1]>;

#[derive(Default)]
pub(super) struct Groups {
    groups: HashMap<Values, Group>,
    key: Values,
}

/// A queue made of two stacks. Aggregates need no inverse for it, so `MIN` slides as `SUM` does, and
/// a sum of doubles does not drift.
#[derive(Default)]
struct Group {
    panes: VecDeque<Pane>,
    /// How many of the first panes have a `suffix`.
    summed: usize,
    /// The merge of the other panes, which is there unless a summed pane has changed.
    rest: Option<Accumulators>,
}

struct Pane {
    number: i64,
    own: Accumulators,
    /// The merge of this pane and the summed ones after it.
    suffix: Accumulators,
}

fn start(aggregates: &[Aggregate]) -> Accumulators {
    aggregates.iter().map(Aggregate::start).collect()
}

fn merged(aggregates: &[Aggregate], earlier: &Accumulators, later: &Accumulators) -> Accumulators {
    let mut all = earlier.clone();
    aggregates
        .iter()
        .zip(&mut all)
        .zip(later)
        .for_each(|((aggregate, all), later)| aggregate.merge(all, later));
    all
}

impl Groups {
    /// Aggregates a solution until a pane expires. `takes` says which aggregates get it.
    pub fn add(
        &mut self,
        grouping: &Grouping,
        reading: &Reading,
        row: &Row,
        pane: i64,
        takes: impl Fn(&Aggregate) -> bool,
    ) {
        let value = |&slot: &usize| row.get(slot).cloned().flatten();
        self.key.clear();
        self.key.extend(reading.keys.iter().map(value));
        let group = self.groups.entry_ref(&self.key[..]).or_default();
        let place = match group.panes.back() {
            Some(last) if last.number == pane => group.panes.len() - 1,
            _ => group.panes.partition_point(|earlier| earlier.number < pane),
        };
        if group.panes.get(place).is_none_or(|found| found.number != pane) {
            group.panes.insert(
                place,
                Pane {
                    number: pane,
                    own: start(&grouping.aggregates),
                    suffix: Accumulators::new(),
                },
            );
        }
        if place < group.summed {
            group.rest = None;
        }
        for (index, aggregate) in
            grouping.aggregates.iter().enumerate().filter(|(_, aggregate)| takes(aggregate))
        {
            let operand = aggregate.operand(reading.arguments[index].iter().map(value));
            if let Some(rest) = &mut group.rest {
                aggregate.add(&mut rest[index], operand.clone());
            }
            aggregate.add(&mut group.panes[place].own[index], operand);
        }
    }

    /// Drops the panes before one, and gives each group's key and aggregates, in the order of the keys.
    pub fn table(&mut self, grouping: &Grouping, first_pane: i64) -> Table {
        let aggregates = &grouping.aggregates;
        let row = |key: &[_], all: &Accumulators| {
            key.iter()
                .cloned()
                .chain(aggregates.iter().zip(all).map(|(aggregate, state)| aggregate.finish(state)))
                .collect()
        };
        let mut rows = Vec::<Values>::new();
        self.groups.retain(|key, group| {
            group.total(aggregates, first_pane).map(|all| rows.push(row(key, &all))).is_some()
        });
        if rows.is_empty() && grouping.whole.keys.is_empty() {
            rows.push(row(&[], &start(aggregates)));
        }
        rows.sort_unstable();
        Table(rows)
    }
}

impl Group {
    fn total(&mut self, aggregates: &[Aggregate], first_pane: i64) -> Option<Accumulators> {
        let expired = self.panes.partition_point(|pane| pane.number < first_pane);
        self.panes.drain(..expired);
        if expired > self.summed || self.rest.is_none() {
            let mut suffix = start(aggregates);
            for pane in self.panes.iter_mut().rev() {
                suffix = merged(aggregates, &pane.own, &suffix);
                pane.suffix = suffix.clone();
            }
            (self.summed, self.rest) = (self.panes.len(), Some(start(aggregates)));
        } else {
            self.summed -= expired;
        }
        let (first, rest) = (self.panes.front()?, self.rest.as_ref()?);
        Some(if self.summed == 0 { rest.clone() } else { merged(aggregates, &first.suffix, rest) })
    }
}

/// The rows that a plan reads in place of the aggregation.
#[derive(Default)]
pub(super) struct Table(Vec<Values>);

impl Triples for Table {
    fn matching(
        &self,
        _: crate::model::Selector<'_>,
        _: &mut dyn FnMut(&crate::model::Triple) -> Flow,
    ) -> Flow {
        crate::plan::MORE
    }

    fn rows(&self, each: &mut dyn FnMut(&Row) -> Flow) -> Flow {
        self.0.iter().try_for_each(|row| each(row))
    }
}

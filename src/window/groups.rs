//! Aggregates by group, over solutions that expire a pane at a time.

use std::collections::VecDeque;

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::Values;
use crate::model::{Selector, Triple};
use crate::plan::{Accumulator, Aggregate, Flow, MORE, Row, Triples};
use crate::rewrite::{Grouping, Reading};

type Accumulators = SmallVec<Accumulator, 1>;

#[derive(Default)]
pub(super) struct Groups {
    groups: IndexMap<Values, Group, hashbrown::DefaultHashBuilder>,
    /// Whether a group has been added since they were put in the order of their keys.
    has_grown: bool,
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
        let index = self.groups.get_index_of(&self.key).unwrap_or_else(|| {
            self.has_grown = true;
            self.groups.insert_full(self.key.clone(), Group::default()).0
        });
        let group = &mut self.groups[index];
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
        if std::mem::take(&mut self.has_grown) {
            self.groups.sort_keys();
        }
        let mut table =
            Table { width: grouping.whole.keys.len() + aggregates.len(), ..Table::default() };
        self.groups.retain(|key, group| {
            group
                .total(aggregates, first_pane)
                .map(|all| table.push(key, aggregates, &all))
                .is_some()
        });
        if table.len == 0 && grouping.whole.keys.is_empty() {
            table.push(&[], aggregates, &start(aggregates));
        }
        table
    }
}

impl Group {
    fn total(&mut self, aggregates: &[Aggregate], first_pane: i64) -> Option<Accumulators> {
        let mut expired = 0;
        while self.panes.pop_front_if(|pane| pane.number < first_pane).is_some() {
            expired += 1;
        }
        if expired > self.summed || self.rest.is_none() {
            // The last pane may still be filling, so it stays out of the sums.
            self.rest = Some(self.panes.back()?.own.clone());
            self.summed = self.panes.len() - 1;
            let mut suffix = start(aggregates);
            for pane in self.panes.range_mut(..self.summed).rev() {
                suffix = merged(aggregates, &pane.own, &suffix);
                pane.suffix = suffix.clone();
            }
        } else {
            self.summed -= expired;
        }
        let (first, rest) = (self.panes.front()?, self.rest.as_ref()?);
        Some(if self.summed == 0 { rest.clone() } else { merged(aggregates, &first.suffix, rest) })
    }
}

/// The rows that a plan reads in place of the aggregation.
#[derive(Default)]
pub(super) struct Table {
    cells: Values,
    width: usize,
    len: usize,
}

impl Table {
    fn push(&mut self, key: &Row, aggregates: &[Aggregate], states: &Accumulators) {
        self.cells.extend_from_slice(key);
        self.cells.extend(
            aggregates.iter().zip(states).map(|(aggregate, state)| aggregate.finish(state)),
        );
        self.len += 1;
    }
}

impl Triples for Table {
    fn matching(&self, _: Selector<'_>, _: &mut dyn FnMut(&Triple) -> Flow) -> Flow {
        MORE
    }

    fn rows(&self, each: &mut dyn FnMut(&Row) -> Flow) -> Flow {
        (0..self.len).try_for_each(|row| each(&self.cells[row * self.width..][..self.width]))
    }
}

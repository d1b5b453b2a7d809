//! Aggregates by group, over solutions that expire a pane at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::Table;
use crate::limits::Stop;
use crate::plan::{Accumulator, Aggregate, Row};
use crate::rewrite::Reading;
use crate::window::Values;
use crate::window::setting::{Setting, pick};

type Accumulators = SmallVec<Accumulator, 1>;

pub(in crate::window) struct Groups {
    /// How many values a key has.
    key_len: usize,
    aggregates: Arc<[Aggregate]>,
    groups: IndexMap<Values, Group, hashbrown::DefaultHashBuilder>,
    /// Whether a group has been added since they were put in the order of their keys.
    has_grown: bool,
    key: Values,
    /// The rows of the latest close, end to end.
    cells: Values,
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
    pub fn new(key_len: usize, aggregates: &Arc<[Aggregate]>) -> Self {
        Self {
            key_len,
            aggregates: Arc::clone(aggregates),
            groups: IndexMap::default(),
            has_grown: false,
            key: Values::new(),
            cells: Values::new(),
        }
    }

    /// Gives a solution to the aggregates that `takes` accepts.
    pub fn add_to(
        &mut self,
        takes: impl Fn(&Aggregate) -> bool,
        reading: &Reading,
        solution: &Row,
        pane: i64,
    ) {
        self.key.clear();
        self.key.extend(pick(solution, &reading.columns));
        let index = self.groups.get_index_of(&self.key).unwrap_or_else(|| {
            self.has_grown = true;
            self.groups.insert_full(self.key.clone(), Group::default()).0
        });
        let group = &mut self.groups[index];
        let place = group.open(&self.aggregates, pane);
        for (index, aggregate) in self.aggregates.iter().enumerate().filter(|(_, it)| takes(it)) {
            let operand = aggregate.operand(pick(solution, &reading.arguments[index]));
            if let Some(rest) = &mut group.rest {
                aggregate.add(&mut rest[index], operand.clone());
            }
            aggregate.add(&mut group.panes[place].own[index], operand);
        }
    }
}

impl Table for Groups {
    fn add(&mut self, _: &Setting<'_>, reading: &Reading, solution: &Row, pane: i64) {
        self.add_to(|_| true, reading, solution, pane);
    }

    /// Each group's key and aggregates, in the order of the keys.
    fn rows(&mut self, _: &Setting<'_>, first_pane: i64) -> Result<Vec<&Row>, Stop> {
        let Self { aggregates, groups, cells, .. } = self;
        if std::mem::take(&mut self.has_grown) {
            groups.sort_keys();
        }
        cells.clear();
        let mut write = |key: &Row, states: Accumulators| {
            cells.extend_from_slice(key);
            cells.extend(aggregates.iter().zip(&states).map(|(it, state)| it.finish(state)));
        };
        groups.retain(|key, group| {
            group.total(aggregates, first_pane).map(|states| write(key, states)).is_some()
        });
        // With no `GROUP BY` there is a row even for no solutions.
        let mut len = groups.len();
        if len == 0 && self.key_len == 0 {
            write(&[], start(aggregates));
            len = 1;
        }
        let width = self.key_len + aggregates.len();
        Ok((0..len).map(|row| &cells[row * width..][..width]).collect())
    }
}

impl Group {
    /// The place of a pane that is about to change.
    fn open(&mut self, aggregates: &[Aggregate], number: i64) -> usize {
        let place = match self.panes.back() {
            Some(last) if last.number == number => self.panes.len() - 1,
            _ => self.panes.partition_point(|earlier| earlier.number < number),
        };
        if self.panes.get(place).is_none_or(|found| found.number != number) {
            let pane = Pane { number, own: start(aggregates), suffix: Accumulators::new() };
            self.panes.insert(place, pane);
        }
        if place < self.summed {
            self.rest = None;
        }
        place
    }

    /// Drops the panes before one, and merges the others if there are any.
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

//! A block under construction, with what is known to be bound at its end.

use std::collections::BTreeSet;

use crate::plan::Slot;
use crate::plan::operation::{Block, Operation};

pub(super) struct Builder {
    /// Each operation, with the slots that it may be the one to bind.
    operations: Vec<(Operation, Vec<Slot>)>,
    possible: BTreeSet<Slot>,
    certain: BTreeSet<Slot>,
}

impl Builder {
    /// A block that starts on a row in which these slots may be bound.
    pub(super) fn starting_with(possible: BTreeSet<Slot>) -> Self {
        Self { operations: Vec::new(), possible, certain: BTreeSet::new() }
    }

    /// A block that starts where this one has got to.
    pub(super) fn nested(&self) -> Self {
        Self {
            operations: Vec::new(),
            possible: self.possible.clone(),
            certain: self.certain.clone(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    pub(super) fn may_bind(&self, slot: Slot) -> bool {
        self.possible.contains(&slot)
    }

    pub(super) fn possible(&self) -> &BTreeSet<Slot> {
        &self.possible
    }

    pub(super) fn push(
        &mut self,
        operation: Operation,
        mut possible: Vec<Slot>,
        certain: Vec<Slot>,
    ) {
        possible.retain(|slot| !self.certain.contains(slot));
        self.possible.extend(&possible);
        self.certain.extend(certain);
        self.operations.push((operation, possible));
    }

    /// Tests a condition as soon as the slots that it reads have their final values.
    pub(super) fn filter(&mut self, filter: Operation, reads: &[Slot]) {
        let last_write = self
            .operations
            .iter()
            .rposition(|(_, writes)| writes.iter().any(|slot| reads.contains(slot)));
        let earliest = last_write.map_or(0, |index| index + 1);
        let filters = self.operations[earliest..]
            .iter()
            .take_while(|(operation, _)| matches!(operation, Operation::Filter(..)));
        self.operations.insert(earliest + filters.count(), (filter, Vec::new()));
    }

    pub(super) fn finish(self) -> Block {
        self.operations.into_iter().map(|(operation, _)| operation).collect()
    }
}

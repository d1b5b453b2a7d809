//! Files the open runs by key, by the steps they wait for, and by the values that those steps must
//! equal or be compared with, so that an event finds the runs it can change without a scan.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use hashbrown::DefaultHashBuilder;

use super::runs::{RunId, Runs};
use super::trail::Id;
use super::tree::{self, Filing, Key};
use crate::model::mix;
use crate::plan::Row;
use crate::rewrite::{Class, Rank, Side};

/// A hash that names a bucket. Unrelated runs may share one, so a run found there is still tested.
pub(super) type Bucket = u64;

/// The bucket of a class and a key, for whatever cannot be filed under its values.
#[inline]
pub(super) fn general(class: usize, route: u64) -> Bucket {
    route.wrapping_add(class as u64)
}

/// The bucket for the sides in a row, one for each equality of the class. `None` if one is unknown,
/// or could equal a value with another hash.
#[inline]
pub(super) fn of_sides<'a>(
    id: usize,
    class: &Class,
    route: u64,
    sides: impl IntoIterator<Item = &'a Side>,
    row: &Row,
) -> Option<Bucket> {
    class.equalities.iter().zip(sides).try_fold(general(id, route), |state, (equality, side)| {
        let value = side.of(row)?;
        Some(mix(state, if equality.by_value { value.digest_of_value()? } else { value.digest() }))
    })
}

/// The bucket for a run's values.
#[inline]
pub(super) fn of_run(id: usize, class: &Class, route: u64, values: &Row) -> Option<Bucket> {
    of_sides(id, class, route, class.equalities.iter().map(|equality| &equality.side), values)
}

/// A hash table of [trees](tree). At four bytes a slot, it stays in the cache.
#[derive(Clone)]
pub(super) struct Buckets {
    /// None, or a power of two.
    slots: Vec<Id>,
    /// Random and odd, so that no input can aim at one slot or unbalance a tree.
    secret: u64,
    runs: usize,
}

const SLOTS_PER_RUN: usize = 2;

impl Default for Buckets {
    fn default() -> Self {
        Self { slots: Vec::new(), secret: DefaultHashBuilder::default().hash_one(0) | 1, runs: 0 }
    }
}

impl Buckets {
    /// Halfway between two doublings.
    pub const BYTES_EACH: usize = SLOTS_PER_RUN * size_of::<Id>() * 3 / 2;

    /// How many runs are open.
    #[inline]
    pub fn len(&self) -> usize {
        self.runs
    }

    /// Adds to `found` the runs of a bucket that have some ranks, until it has `most`.
    #[inline]
    pub fn find(
        &self,
        runs: &Runs,
        bucket: Bucket,
        ranks: &RangeInclusive<Rank>,
        most: usize,
        found: &mut Vec<RunId>,
    ) {
        if let Some(&tree) = self.slots.get(self.slot(bucket)).filter(|&&tree| tree != Id::NONE) {
            let keys = Key::new(bucket, *ranks.start())..=Key::new(bucket, *ranks.end());
            tree::gather(runs, tree, &keys, most, found);
        }
    }

    /// Every run that is filed here, in the order of their places.
    pub fn all(&self, runs: &Runs) -> Vec<RunId> {
        let mut found = Vec::with_capacity(self.runs);
        for &tree in &self.slots {
            tree::gather(runs, tree, &Key::ALL, usize::MAX, &mut found);
        }
        found.sort_unstable();
        found
    }

    /// Opens a run, or moves an open one.
    #[inline]
    pub fn file(&mut self, runs: &mut Runs, id: RunId, bucket: Bucket, rank: Rank) {
        if runs[id].is_open && runs[id].filing.key() == Key::new(bucket, rank) {
            return;
        }
        self.close(runs, id);
        if self.slots.len() <= self.runs * SLOTS_PER_RUN {
            self.grow(runs);
        }
        self.add(runs, id, Filing::new(bucket, rank));
    }

    /// Takes a run out of its bucket, if it is open.
    #[inline]
    pub fn close(&mut self, runs: &mut Runs, id: RunId) {
        if std::mem::take(&mut runs[id].is_open) {
            let slot = self.slot(runs[id].filing.bucket);
            self.slots[slot] = tree::remove(runs, self.slots[slot], id, self.secret);
            self.runs -= 1;
        }
    }

    /// Moves here the runs that are filed elsewhere.
    pub fn absorb(&mut self, runs: &mut Runs, other: Self) {
        for id in other.all(runs) {
            let Filing { bucket, rank, .. } = runs[id].filing;
            runs[id].is_open = false;
            self.file(runs, id, bucket, rank);
        }
    }

    #[inline(always)]
    fn slot(&self, bucket: Bucket) -> usize {
        let spread = bucket.wrapping_mul(self.secret);
        spread.unbounded_shr(u64::BITS - self.slots.len().trailing_zeros()) as usize
    }

    #[inline]
    fn add(&mut self, runs: &mut Runs, id: RunId, filing: Filing) {
        let (slot, run) = (self.slot(filing.bucket), &mut runs[id]);
        (run.is_open, run.filing) = (true, filing);
        self.slots[slot] = tree::insert(runs, self.slots[slot], id, self.secret);
        self.runs += 1;
    }

    #[cold]
    fn grow(&mut self, runs: &mut Runs) {
        let slots = vec![Id::NONE; (2 * self.slots.len()).max(SLOTS_PER_RUN)];
        let smaller = std::mem::replace(self, Self { slots, runs: 0, ..*self });
        self.absorb(runs, smaller);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::matcher::run::Head;

    fn rank(value: i64) -> Rank {
        Rank::of(Some(&Side::Cell(0)), &[Some(value.into())])
    }

    proptest! {
        #![proptest_config(crate::seeded(50))]

        #[test]
        fn a_search_finds_what_a_scan_would(
            changes in vec((0..60_usize, prop::option::weighted(0.7, 0..3_u64), -9..9_i64, 0..9_i64), 300),
        ) {
            let (mut runs, mut buckets, mut filed) = (Runs::default(), Buckets::default(), BTreeMap::new());
            let ids = Vec::from_iter((0..60).map(|_| runs.add(Head::new(0, 0), &[])));
            for (index, bucket, value, width) in changes {
                match bucket {
                    Some(bucket) => buckets.file(&mut runs, ids[index], bucket, rank(value)),
                    None => buckets.close(&mut runs, ids[index]),
                }
                filed.insert(ids[index], (bucket, value));
                let (low, high, mut found) = (value - width, value + 1, Vec::new());
                buckets.find(&runs, 1, &(rank(low)..=rank(high)), usize::MAX, &mut found);
                found.sort_unstable();
                let wanted = filed.iter().filter(|(_, it)| it.0 == Some(1) && (low..=high).contains(&it.1));
                prop_assert_eq!(found, Vec::from_iter(wanted.map(|(&id, _)| id)));
            }
        }
    }
}

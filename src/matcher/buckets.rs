//! Files the open runs by key, by the steps they wait for, and by the values that those steps must
//! equal or exceed, so that an event finds the runs it can change without a scan.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use serde::{Deserialize, Serialize};

use super::heap::{self, Filing};
use super::runs::{RunId, Runs};
use super::trail::Id;
use crate::model::mix;
use crate::plan::Row;
use crate::rewrite::{Class, Side};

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

/// The roots of the heaps, in a hash table that is chained through the runs too. At four bytes a
/// slot, it stays in the cache.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Buckets {
    /// None, or a power of two.
    slots: Vec<Id>,
    /// Random and odd, so that no input can aim at one slot.
    multiplier: u64,
    runs: usize,
}

const SLOTS_PER_RUN: usize = 2;

impl Default for Buckets {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            multiplier: DefaultHashBuilder::default().hash_one(0) | 1,
            runs: 0,
        }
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

    /// Adds to `found` the runs of a bucket whose rank is within `reach`, or at least `most` of them.
    #[inline]
    pub fn find(
        &self,
        runs: &Runs,
        bucket: Bucket,
        reach: f64,
        most: usize,
        found: &mut Vec<RunId>,
    ) {
        if let Some(root) = self.root(runs, bucket) {
            heap::gather(runs, root, reach, most, found);
        }
    }

    /// Every run that is filed here, in the order of their places.
    pub fn all(&self, runs: &Runs) -> Vec<RunId> {
        let mut found = Vec::new();
        self.roots(runs)
            .for_each(|root| heap::gather(runs, root, f64::INFINITY, usize::MAX, &mut found));
        found.sort_unstable();
        found
    }

    /// Opens a run, or moves an open one.
    #[inline]
    pub fn file(&mut self, runs: &mut Runs, id: RunId, bucket: Bucket, rank: f64) {
        let run = &runs[id];
        if run.is_open && (run.filing.bucket, run.filing.rank) == (bucket, rank) {
            return;
        }
        self.close(runs, id);
        let run = &mut runs[id];
        (run.is_open, run.filing) = (true, Filing { bucket, rank, ..Filing::NOWHERE });
        self.count(runs, 1);
        self.add(runs, id);
    }

    /// Takes a run out of its bucket, if it is open.
    #[inline]
    pub fn close(&mut self, runs: &mut Runs, id: RunId) {
        if std::mem::take(&mut runs[id].is_open) {
            self.runs -= 1;
            // Its children rank no lower than it does, so as one heap they can take its place.
            let place = runs[id].filing;
            let heir = heap::meld_siblings(runs, place.child);
            self.replace(runs, (id, place), heir);
        }
    }

    /// Moves here the runs that are filed elsewhere.
    pub fn absorb(&mut self, runs: &mut Runs, other: Self) {
        self.count(runs, other.runs);
        Vec::from_iter(other.roots(runs)).into_iter().for_each(|root| self.add(runs, root));
    }

    #[inline(always)]
    fn slot(&self, bucket: Bucket) -> usize {
        let spread = bucket.wrapping_mul(self.multiplier);
        spread.unbounded_shr(u64::BITS - self.slots.len().trailing_zeros()) as usize
    }

    #[inline(always)]
    fn root(&self, runs: &Runs, bucket: Bucket) -> Option<RunId> {
        let first = *self.slots.get(self.slot(bucket))?;
        heap::siblings(runs, first).find(|&root| { runs[root].filing.bucket } == bucket)
    }

    fn roots(&self, runs: &Runs) -> impl Iterator<Item = RunId> {
        self.slots.iter().flat_map(|&first| heap::siblings(runs, first))
    }

    /// Makes room for so many more runs.
    #[inline]
    fn count(&mut self, runs: &mut Runs, more: usize) {
        self.runs += more;
        if self.slots.len() < self.runs * SLOTS_PER_RUN {
            let roots = Vec::from_iter(self.roots(runs));
            self.slots = vec![Id::NONE; (self.runs * SLOTS_PER_RUN).next_power_of_two()];
            roots.into_iter().for_each(|root| self.add(runs, root));
        }
    }

    /// Adds a heap to its bucket.
    #[inline]
    fn add(&mut self, runs: &mut Runs, new: RunId) {
        let bucket = runs[new].filing.bucket;
        let Some(root) = self.root(runs, bucket) else {
            let slot = self.slot(bucket);
            runs[new].filing.previous = Id::NONE;
            self.slots[slot] = heap::link(runs, Id::new(new), self.slots[slot]);
            return;
        };
        let place = runs[root].filing;
        if heap::meld(runs, Id::new(new), Id::new(root)) == Id::new(new) {
            self.replace(runs, (root, place), Id::new(new));
        }
    }

    /// Puts a heap, or nothing, in the place that a run had among its siblings.
    #[inline]
    fn replace(&mut self, runs: &mut Runs, (old, place): (RunId, Filing), heir: Id) {
        let first = if heir == Id::NONE { place.next } else { heap::link(runs, heir, place.next) };
        if let Some(first) = first.get() {
            runs[first].filing.previous = place.previous;
        }
        let slot = self.slot(place.bucket);
        match place.previous.get().map(|previous| &mut runs[previous].filing) {
            Some(parent) if parent.child == Id::new(old) => parent.child = first,
            Some(sibling) => sibling.next = first,
            None => self.slots[slot] = first,
        }
    }
}

//! Files the open runs by key, by the steps they wait for, and by the values that those steps must
//! equal or exceed, so that an event finds the runs it can change without a scan.
//!
//! A bucket is a pairing heap by [rank](crate::rewrite::Rank), linked through its runs. Where all
//! ranks are equal, each run has one child, and the heap is a plain list.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use serde::{Deserialize, Serialize};

use super::runs::{RunId, Runs};
use super::trail::Id;
use crate::model::{Number, Term, mix};
use crate::rewrite::Class;

/// A hash that names a bucket. Unrelated runs may share one, so a run found there is still tested.
pub(super) type Bucket = u64;

/// The bucket of a class and a key, for whatever cannot be filed under its values.
#[inline]
pub(super) fn general(class: usize, route: u64) -> Bucket {
    route.wrapping_add(class as u64)
}

/// The bucket for some values, one for each equality of the class. `None` if one is unbound, or
/// could equal a value with another hash.
#[inline]
pub(super) fn of_values<'a>(
    id: usize,
    class: &Class,
    route: u64,
    values: impl Iterator<Item = &'a Option<Term>>,
) -> Option<Bucket> {
    class.equalities.iter().zip(values).try_fold(general(id, route), |state, (equality, value)| {
        let value = value.as_ref()?;
        let digest = match value.as_number() {
            _ if !equality.by_value || value.is_resource() || value.as_string().is_some() => {
                value.digest()
            }
            None | Some(Number::Float(_)) => return None,
            // Adding zero turns -0 into 0, which it equals.
            Some(number) => (number.to_f64() + 0.).to_bits(),
        };
        Some(mix(state, digest))
    })
}

/// An open run's place in its bucket.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(super) struct Filing {
    bucket: Bucket,
    rank: f64,
    /// The sibling before it, or for a first child its parent.
    previous: Id,
    next: Id,
    child: Id,
}

impl Filing {
    pub const NOWHERE: Self =
        Self { bucket: 0, rank: 0., previous: Id::NONE, next: Id::NONE, child: Id::NONE };
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Buckets {
    roots: HashMap<Bucket, Id>,
}

impl Buckets {
    /// A table is about half full.
    pub const BYTES_EACH: usize = 2 * size_of::<(Bucket, Id)>();

    #[inline]
    pub fn len(&self) -> usize {
        self.roots.len()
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
        let (mut sibling, mut parent) = (self.roots.get(&bucket).copied(), found.len());
        while let Some(first) = sibling.filter(|_| found.len() < most) {
            let siblings = std::iter::successors(first.get(), |&id| runs[id].filing.next.get());
            siblings.filter(|&id| { runs[id].filing.rank } <= reach).for_each(|id| found.push(id));
            sibling = found.get(parent).map(|&id| runs[id].filing.child);
            parent += 1;
        }
    }

    /// Every run that is filed here, oldest place first.
    pub fn all(&self, runs: &Runs) -> Vec<RunId> {
        let mut found = Vec::new();
        for &bucket in self.roots.keys() {
            self.find(runs, bucket, f64::INFINITY, usize::MAX, &mut found);
        }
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
        match self.roots.entry(bucket) {
            Entry::Occupied(mut root) => *root.get_mut() = meld(runs, Id::new(id), *root.get()),
            Entry::Vacant(root) => _ = root.insert(Id::new(id)),
        }
    }

    /// Takes a run out of its bucket, if it is open.
    #[inline]
    pub fn close(&mut self, runs: &mut Runs, id: RunId) {
        if !std::mem::take(&mut runs[id].is_open) {
            return;
        }
        let Filing { bucket, previous, next, child, .. } = runs[id].filing;
        // Its children rank no lower than it does, so as one heap they can take its place.
        let heir = match meld_siblings(runs, child).get() {
            Some(heir) => link(runs, Id::new(heir), next),
            None => next,
        };
        if let Some(heir) = heir.get() {
            runs[heir].filing.previous = previous;
        }
        match previous.get().map(|previous| &mut runs[previous].filing) {
            Some(parent) if parent.child == Id::new(id) => parent.child = heir,
            Some(sibling) => sibling.next = heir,
            None if heir == Id::NONE => _ = self.roots.remove(&bucket),
            None => _ = self.roots.insert(bucket, heir),
        }
    }

    /// Moves here the runs that are filed elsewhere.
    pub fn absorb(&mut self, runs: &mut Runs, other: Self) {
        for (bucket, root) in other.roots {
            let own = self.roots.entry(bucket).or_insert(Id::NONE);
            *own = meld(runs, root, *own);
        }
    }
}

/// Makes `next` the sibling after `first`, and gives `first`.
#[inline]
fn link(runs: &mut Runs, first: Id, next: Id) -> Id {
    if let Some(first) = first.get() {
        runs[first].filing.next = next;
    }
    if let Some(next) = next.get() {
        runs[next].filing.previous = first;
    }
    first
}

/// Makes one heap of two. Of equal ranks, `a` stays on top.
#[inline]
fn meld(runs: &mut Runs, a: Id, b: Id) -> Id {
    let (Some(one), Some(other)) = (a.get(), b.get()) else { return a.min(b) };
    let is_first = { runs[one].filing.rank } <= { runs[other].filing.rank };
    let (top, below) = if is_first { (one, other) } else { (other, one) };
    let first_child = link(runs, Id::new(below), runs[top].filing.child);
    runs[below].filing.previous = Id::new(top);
    runs[top].filing.child = first_child;
    Id::new(top)
}

/// Melds a list of heaps in pairs, and then the pairs from the last to the first. It is these two
/// passes that keep the cost logarithmic. The links of the result to its neighbours are stale.
#[inline]
fn meld_siblings(runs: &mut Runs, mut rest: Id) -> Id {
    let after = |runs: &Runs, id: Id| id.get().map_or(Id::NONE, |id| runs[id].filing.next);
    if after(runs, rest) == Id::NONE {
        return rest;
    }
    let (mut pairs, mut all) = (Id::NONE, Id::NONE);
    while rest != Id::NONE {
        let (first, second) = (rest, after(runs, rest));
        rest = after(runs, second);
        let pair = meld(runs, first, second);
        pairs = link(runs, pair, pairs);
    }
    while pairs != Id::NONE {
        let pair = pairs;
        pairs = after(runs, pair);
        all = meld(runs, pair, all);
    }
    all
}

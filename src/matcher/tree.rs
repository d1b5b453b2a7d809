//! A search tree of open runs by bucket and [`Rank`], which is linked through them.
//!
//! It is a treap: a key stands above those with a lower priority, which is a secret hash, so the
//! depth is logarithmic whatever the input. Runs with one key are a list that hangs from the first.

use std::ops::RangeInclusive;

use super::buckets::Bucket;
use super::runs::{RunId, Runs};
use super::trail::Id;
use crate::model::mix;
use crate::rewrite::Rank;

/// A bucket and a rank in one number, which is quick to compare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u128);

/// An open run's place.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(super) struct Filing {
    pub bucket: Bucket,
    pub rank: Rank,
    /// The trees of the lower and of the higher keys. Only the first run of a list has them.
    children: [Id; 2],
    previous: Id,
    next: Id,
}

const LOWER: usize = 0;
const HIGHER: usize = 1;

impl Key {
    pub const ALL: RangeInclusive<Self> = Self(0)..=Self(u128::MAX);

    #[inline]
    pub fn new(bucket: Bucket, rank: Rank) -> Self {
        Self(u128::from(bucket) << 64 | u128::from(rank.to_bits()))
    }

    #[inline]
    fn priority(self, secret: u64) -> u64 {
        mix(mix(secret, (self.0 >> 64) as u64), self.0 as u64)
    }
}

impl Filing {
    #[inline]
    pub fn new(bucket: Bucket, rank: Rank) -> Self {
        Self { bucket, rank, children: [Id::NONE; 2], previous: Id::NONE, next: Id::NONE }
    }

    #[inline]
    pub fn key(&self) -> Key {
        Key::new(self.bucket, self.rank)
    }
}

impl Default for Filing {
    #[inline]
    fn default() -> Self {
        Self::new(0, Rank::UNKNOWN)
    }
}

/// Adds to `found` the runs with some keys, until it has `most`.
pub(super) fn gather(
    runs: &Runs,
    mut tree: Id,
    keys: &RangeInclusive<Key>,
    most: usize,
    found: &mut Vec<RunId>,
) {
    while let Some(top) = tree.get() {
        let filing @ Filing { children: [lower, higher], .. } = runs[top].filing;
        if keys.contains(&filing.key()) {
            if lower != Id::NONE {
                gather(runs, lower, keys, most, found);
            }
            while let Some(id) = tree.get() {
                if found.len() >= most {
                    return;
                }
                found.push(id);
                tree = runs[id].filing.next;
            }
        }
        tree = if filing.key() > *keys.end() { lower } else { higher };
    }
}

/// Adds a run that has no links, and gives the new tree.
pub(super) fn insert(runs: &mut Runs, tree: Id, new: RunId, secret: u64) -> Id {
    let Some(top) = tree.get() else { return Id::new(new) };
    let (above, key) = (runs[top].filing, runs[new].filing.key());
    if key == above.key() {
        link(runs, Id::new(new), above.next);
        link(runs, tree, Id::new(new));
        return tree;
    }
    let side = usize::from(key > above.key());
    let child = insert(runs, above.children[side], new, secret);
    if child != Id::new(new) || key.priority(secret) < above.key().priority(secret) {
        runs[top].filing.children[side] = child;
        return tree;
    }
    runs[top].filing.children[side] = runs[new].filing.children[1 - side];
    runs[new].filing.children[1 - side] = tree;
    child
}

/// Takes a run out, and gives the new tree.
#[inline]
pub(super) fn remove(runs: &mut Runs, tree: Id, id: RunId, secret: u64) -> Id {
    let filing @ Filing { children, previous, next, .. } = runs[id].filing;
    link(runs, previous, next);
    if previous != Id::NONE {
        return tree;
    }
    let heir = match next.get() {
        Some(heir) => {
            runs[heir].filing.children = children;
            next
        }
        None => join(runs, children, secret),
    };
    let Some(mut parent) = tree.get().filter(|&top| top != id) else { return heir };
    loop {
        let above = &mut runs[parent].filing;
        let side = usize::from(filing.key() > above.key());
        match above.children[side].get() {
            Some(child) if child != id => parent = child,
            _ => {
                above.children[side] = heir;
                return tree;
            }
        }
    }
}

#[inline]
fn link(runs: &mut Runs, previous: Id, next: Id) {
    if let Some(id) = previous.get() {
        runs[id].filing.next = next;
    }
    if let Some(id) = next.get() {
        runs[id].filing.previous = previous;
    }
}

/// One tree of two, of which the first has all the lower keys.
fn join(runs: &mut Runs, mut trees: [Id; 2], secret: u64) -> Id {
    let [Some(lower), Some(higher)] = trees.map(Id::get) else {
        return trees[LOWER].min(trees[HIGHER]);
    };
    let priority = |id: RunId| runs[id].filing.key().priority(secret);
    let (top, side) =
        if priority(lower) > priority(higher) { (lower, LOWER) } else { (higher, HIGHER) };
    trees[side] = runs[top].filing.children[1 - side];
    runs[top].filing.children[1 - side] = join(runs, trees, secret);
    Id::new(top)
}

//! The runs of one bucket, as a pairing heap by [rank](crate::rewrite::Rank) that is linked through
//! them. Where all ranks are equal, each run has one child, and the heap is a plain list.

use serde::{Deserialize, Serialize};

use super::buckets::Bucket;
use super::runs::{RunId, Runs};
use super::trail::Id;

/// An open run's place. The siblings of a root are the roots of other buckets.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(super) struct Filing {
    pub bucket: Bucket,
    pub rank: f64,
    /// The sibling before it, or for a first child its parent.
    pub previous: Id,
    pub next: Id,
    pub child: Id,
}

impl Filing {
    pub const NOWHERE: Self =
        Self { bucket: 0, rank: 0., previous: Id::NONE, next: Id::NONE, child: Id::NONE };
}

#[inline(always)]
pub(super) fn siblings(runs: &Runs, mut next: Id) -> impl Iterator<Item = RunId> {
    std::iter::from_fn(move || next.get().inspect(|&id| next = runs[id].filing.next))
}

/// Adds to `found` the runs of a heap whose rank is within `reach`, or at least `most` of them.
#[inline]
pub(super) fn gather(runs: &Runs, root: RunId, reach: f64, most: usize, found: &mut Vec<RunId>) {
    let (is_within, mut parent) = (|&id: &RunId| { runs[id].filing.rank } <= reach, found.len());
    found.extend(Some(root).filter(is_within));
    while let Some(&id) = found.get(parent).filter(|_| found.len() < most) {
        siblings(runs, runs[id].filing.child).filter(is_within).for_each(|child| found.push(child));
        parent += 1;
    }
}

/// Makes `next` the sibling after `first`, and gives `first`.
#[inline]
pub(super) fn link(runs: &mut Runs, first: Id, next: Id) -> Id {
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
pub(super) fn meld(runs: &mut Runs, a: Id, b: Id) -> Id {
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
pub(super) fn meld_siblings(runs: &mut Runs, mut rest: Id) -> Id {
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

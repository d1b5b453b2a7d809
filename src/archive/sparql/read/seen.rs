//! A set of triples that is free while it has only a few.

use hashbrown::HashSet;
use smallvec::SmallVec;

use crate::model::Triple;

const FEW: usize = 4;

#[derive(Default)]
pub(super) struct Seen {
    few: SmallVec<Triple, FEW>,
    many: Option<HashSet<Triple>>,
}

impl Seen {
    #[inline]
    pub(super) fn contains(&self, triple: &Triple) -> bool {
        self.few.contains(triple) || self.many.as_ref().is_some_and(|many| many.contains(triple))
    }

    /// Adds a triple, and says whether it is new.
    #[inline]
    pub(super) fn insert(&mut self, triple: &Triple) -> bool {
        if self.few.contains(triple) {
            false
        } else if self.few.len() < FEW {
            self.few.push(triple.clone());
            true
        } else {
            self.many.get_or_insert_default().insert(triple.clone())
        }
    }

    pub(super) fn len(&self) -> usize {
        self.few.len() + self.many.as_ref().map_or(0, HashSet::len)
    }
}

//! The open runs of a shard, in buckets by key, by the steps they wait for, and by the values that
//! those steps must equal.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use slab::Slab;

use super::run::Run;
use super::trail::Id;
use crate::model::{Number, Term, mix};
use crate::rewrite::Class;

/// A hash that names a bucket. Unrelated runs may share one, so a run found there is still tested.
pub(super) type Bucket = u64;

/// The bucket of a class and a key, for whatever cannot be filed under its values.
#[inline]
pub(super) fn general_bucket(class: usize, route: u64) -> Bucket {
    route.wrapping_add(class as u64)
}

/// The bucket for some values, one for each equality of the class. `None` if one is unbound, or
/// could equal a value with another hash.
#[inline]
pub(super) fn bucket<'a>(
    id: usize,
    class: &Class,
    route: u64,
    values: impl Iterator<Item = &'a Option<Term>>,
) -> Option<Bucket> {
    class.equalities.iter().zip(values).try_fold(
        general_bucket(id, route),
        |state, (equality, value)| {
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
        },
    )
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Runs {
    entries: Slab<Entry>,
    heads: HashMap<Bucket, Id>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    run: Run,
    bucket: Bucket,
    previous: Id,
    next: Id,
}

impl Runs {
    pub const BYTES_EACH: usize = size_of::<Entry>() + 2 * size_of::<(Bucket, Id)>();

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// How much work it is to go through them all.
    pub fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Run)> {
        self.entries.iter().map(|(id, entry)| (id, &entry.run))
    }

    #[inline]
    pub fn get(&self, id: usize) -> Option<&Run> {
        Some(&self.entries.get(id)?.run)
    }

    #[inline]
    pub fn in_bucket(&self, bucket: Bucket) -> impl Iterator<Item = usize> {
        std::iter::successors(self.heads.get(&bucket).and_then(|head| head.get()), |&id| {
            self.entries[id].next.get()
        })
    }

    #[inline]
    pub fn insert(&mut self, bucket: Bucket, run: Run) -> usize {
        let id = Id::new(self.entries.vacant_key());
        let next = self.heads.insert(bucket, id).unwrap_or(Id::NONE);
        if let Some(next) = next.get() {
            self.entries[next].previous = id;
        }
        self.entries.insert(Entry { run, bucket, previous: Id::NONE, next })
    }

    /// Moves a run to another bucket. It keeps its index, since a slab reuses the last one freed.
    pub fn refile(&mut self, id: usize, bucket: Bucket) {
        let run = self.remove(id);
        self.insert(bucket, run);
    }

    #[inline]
    pub fn remove(&mut self, id: usize) -> Run {
        let Entry { run, bucket, previous, next } = self.entries.remove(id);
        if let Some(next) = next.get() {
            self.entries[next].previous = previous;
        }
        match previous.get() {
            Some(previous) => self.entries[previous].next = next,
            None if next == Id::NONE => _ = self.heads.remove(&bucket),
            None => _ = self.heads.insert(bucket, next),
        }
        run
    }
}

impl std::ops::Index<usize> for Runs {
    type Output = Run;

    #[inline]
    fn index(&self, id: usize) -> &Run {
        &self.entries[id].run
    }
}

impl std::ops::IndexMut<usize> for Runs {
    #[inline]
    fn index_mut(&mut self, id: usize) -> &mut Run {
        &mut self.entries[id].run
    }
}

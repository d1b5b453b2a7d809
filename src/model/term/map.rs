//! Maps for the look-ups that every triple goes through.

use super::Term;

/// Most look-ups miss, and in so sparse a table a miss seldom compares anything. That takes a third
/// of the instructions of a general hash map's.
const SLOTS_PER_ENTRY: usize = 4;
const VACANT: u32 = u32::MAX;

/// A map from terms that only grows, and hashes by their digests alone. Digests are not secret, so
/// it is for few keys or the program's own, such as the constants of queries and rules.
#[derive(Clone, Debug)]
pub(crate) struct TermMap<V> {
    /// In the order of insertion.
    entries: Vec<(Term, V)>,
    /// Indexes into `entries`, probed linearly. Their number is a power of two.
    slots: Box<[u32]>,
    /// A bit for the tag of each key, by which a small map turns away most terms at once.
    tags: [u64; 4],
}

/// A key whose value is wanted, whether or not it has one yet.
pub(crate) struct Entry<'a, V>(&'a mut TermMap<V>, Term);

impl<V> TermMap<V> {
    #[inline(always)]
    pub fn get(&self, key: &Term) -> Option<&V> {
        self.find(key).map(|(_, value)| value)
    }

    #[inline]
    pub fn contains_key(&self, key: &Term) -> bool {
        self.find(key).is_some()
    }

    pub fn entry(&mut self, key: Term) -> Entry<'_, V> {
        Entry(self, key)
    }

    #[inline(always)]
    fn find(&self, key: &Term) -> Option<(usize, &V)> {
        let (word, bit) = bit_of(key);
        if self.tags[word] & bit == 0 {
            return None;
        }
        let (mut at, mask) = (key.digest() as usize, self.slots.len() - 1);
        loop {
            let index = self.slots[at & mask] as usize;
            let (known, value) = self.entries.get(index)?;
            if known == key {
                return Some((index, value));
            }
            at = at.wrapping_add(1);
        }
    }

    fn push(&mut self, key: Term, value: V) -> usize {
        let (word, bit) = bit_of(&key);
        self.tags[word] |= bit;
        self.entries.push((key, value));
        let (last, wanted) = (self.entries.len() - 1, self.entries.len() * SLOTS_PER_ENTRY);
        let is_full = self.slots.len() < wanted;
        if is_full {
            self.slots = vec![VACANT; wanted.next_power_of_two().max(64)].into();
        }
        for index in if is_full { 0 } else { last }..=last {
            let (mut at, mask) = (self.entries[index].0.digest() as usize, self.slots.len() - 1);
            while self.slots[at & mask] != VACANT {
                at = at.wrapping_add(1);
            }
            self.slots[at & mask] = index as u32;
        }
        last
    }
}

#[inline(always)]
fn bit_of(key: &Term) -> (usize, u64) {
    let tag = key.0.tag();
    (usize::from(tag / 64), 1 << (tag % 64))
}

impl<'a, V> Entry<'a, V> {
    pub fn or_insert_with(self, value: impl FnOnce() -> V) -> &'a mut V {
        let Self(map, key) = self;
        let known = map.find(&key).map(|(index, _)| index);
        let index = known.unwrap_or_else(|| map.push(key, value()));
        &mut map.entries[index].1
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

impl<V> Default for TermMap<V> {
    fn default() -> Self {
        Self { entries: Vec::new(), slots: Box::default(), tags: [0; 4] }
    }
}

impl<V> Extend<(Term, V)> for TermMap<V> {
    /// A later value replaces an earlier one.
    fn extend<I: IntoIterator<Item = (Term, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            match self.find(&key) {
                Some((index, _)) => self.entries[index].1 = value,
                None => _ = self.push(key, value),
            }
        }
    }
}

impl<V> FromIterator<(Term, V)> for TermMap<V> {
    fn from_iter<I: IntoIterator<Item = (Term, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.extend(entries);
        map
    }
}

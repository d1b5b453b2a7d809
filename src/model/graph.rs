//! An indexed set of triples, for the knowledge and for whatever else is too large to scan.

use std::sync::OnceLock;

use hashbrown::{HashMap, HashTable};
use slab::Slab;

use super::{Term, Triple, mix};

/// What a triple must have as its subject, predicate and object; `None` is anything.
pub type Selector<'a> = [Option<&'a Term>; 3];

/// The positions that each index is keyed on, the most selective first.
const INDEXES: [&[usize]; 5] = [&[0, 1], &[1, 2], &[0], &[2], &[1]];

/// Up to this many triples, a scan is quicker than making an index.
const SMALL: usize = 16;

/// A set of triples with constant-time insertion, removal and look-up by any pattern.
///
/// An index is made when a look-up first needs it, and kept up from then on.
#[derive(Clone, Default)]
pub struct Graph {
    triples: Slab<Triple>,
    members: HashTable<u32>,
    indexes: [OnceLock<Index>; INDEXES.len()],
}

/// Threads a ring through the triples that share a key, so that a key costs no allocation.
#[derive(Clone, Default)]
struct Index {
    rings: HashMap<u64, Ring>,
    /// By a triple's id.
    links: Vec<Link>,
}

#[derive(Clone, Copy, Default)]
struct Link {
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy, Default)]
struct Ring {
    first: u32,
    len: u32,
}

/// The digest of the selected terms at an index's positions, if the selector has them all.
#[inline]
fn key(index: usize, selector: Selector<'_>) -> Option<u64> {
    INDEXES[index]
        .iter()
        .try_fold(0, |state, &position| Some(mix(state, selector[position]?.digest())))
}

/// The indexes that have been made, with their numbers.
#[inline]
fn made(indexes: &mut [OnceLock<Index>]) -> impl Iterator<Item = (usize, &mut Index)> {
    (0..).zip(indexes).filter_map(|(number, index)| Some((number, index.get_mut()?)))
}

impl Triple {
    /// Whether the selector admits this triple.
    #[inline]
    pub fn fits(&self, [subject, predicate, object]: Selector<'_>) -> bool {
        predicate.is_none_or(|term| *term == self.predicate)
            && object.is_none_or(|term| *term == self.object)
            && subject.is_none_or(|term| *term == self.subject)
    }

    #[inline]
    fn key(&self, index: usize) -> u64 {
        key(index, self.terms().map(Some)).unwrap_or_default()
    }
}

impl Graph {
    /// The number of triples.
    pub fn len(&self) -> usize {
        self.triples.len()
    }

    /// Whether there are no triples.
    pub fn is_empty(&self) -> bool {
        self.triples.is_empty()
    }

    /// All triples.
    pub fn iter(&self) -> impl Iterator<Item = &Triple> {
        self.triples.iter().map(|(_, triple)| triple)
    }

    /// Whether the triple is in the graph.
    pub fn contains(&self, triple: &Triple) -> bool {
        self.id(triple).is_some()
    }

    /// Adds a triple, and says whether it is new.
    pub fn insert(&mut self, triple: Triple) -> bool {
        self.intern(triple).1
    }

    /// Removes a triple, and says whether it was there.
    pub fn remove(&mut self, triple: &Triple) -> bool {
        self.id(triple).map(|id| self.remove_by_id(id)).is_some()
    }

    /// The triples that the selector admits.
    #[inline]
    pub fn matching<'a>(&'a self, selector: Selector<'_>) -> impl Iterator<Item = &'a Triple> {
        let ring = self.ring(selector);
        let everything = ring.is_none().then(|| self.iter());
        let (links, Ring { first: mut at, len }) = ring.unwrap_or_default();
        let in_ring = (0..len).map(move |_| {
            let triple = &self.triples[at as usize];
            at = links.get(at as usize).map_or(0, |link| link.next);
            triple
        });
        in_ring.chain(everything.into_iter().flatten()).filter(move |triple| triple.fits(selector))
    }

    /// An upper bound, usually exact, on how many triples the selector admits.
    pub fn estimate(&self, selector: Selector<'_>) -> usize {
        match self.ring(selector) {
            Some((_, ring)) => ring.len as usize,
            None if self.len() <= SMALL => self.matching(selector).count(),
            None => self.len(),
        }
    }

    /// A small number that stands for a triple until it is removed.
    #[inline]
    pub(crate) fn id(&self, triple: &Triple) -> Option<usize> {
        self.find(triple.terms())
    }

    #[inline]
    pub(crate) fn get(&self, id: usize) -> &Triple {
        &self.triples[id]
    }

    /// Adds a triple if it is new. Gives its id, and whether it is.
    #[inline]
    pub(crate) fn intern(&mut self, triple: Triple) -> (usize, bool) {
        let entry = self.members.entry(
            triple.digest(),
            |&id| self.triples[id as usize] == triple,
            |&id| self.triples[id as usize].digest(),
        );
        let id = self.triples.vacant_key();
        if let known = *entry.or_insert(id as u32).get() as usize
            && known != id
        {
            return (known, false);
        }
        for (number, index) in made(&mut self.indexes) {
            index.insert(triple.key(number), id);
        }
        (self.triples.insert(triple), true)
    }

    pub(crate) fn remove_by_id(&mut self, id: usize) -> Triple {
        let triple = self.triples.remove(id);
        if let Ok(member) =
            self.members.find_entry(triple.digest(), |&member| member as usize == id)
        {
            member.remove();
        }
        for (number, index) in made(&mut self.indexes) {
            index.remove(triple.key(number), id);
        }
        triple
    }

    /// The ring that holds a selector's triples, and the links to follow; `None` if all must be scanned.
    #[inline]
    fn ring(&self, selector: Selector<'_>) -> Option<(&[Link], Ring)> {
        if let [Some(subject), Some(predicate), Some(object)] = selector {
            return Some((
                &[],
                self.find([subject, predicate, object])
                    .map_or(Ring::default(), |id| Ring { first: id as u32, len: 1 }),
            ));
        }
        let (number, key) =
            (0..INDEXES.len()).find_map(|number| Some((number, key(number, selector)?)))?;
        if self.triples.capacity() <= SMALL {
            return None;
        }
        let index = self.indexes[number].get_or_init(|| {
            let mut index = Index::default();
            self.triples.iter().for_each(|(id, triple)| index.insert(triple.key(number), id));
            index
        });
        Some((&index.links, index.rings.get(&key).copied().unwrap_or_default()))
    }

    #[inline]
    fn find(&self, terms: [&Term; 3]) -> Option<usize> {
        self.members
            .find(Triple::digest_of(terms), |&id| self.triples[id as usize].terms() == terms)
            .map(|&id| id as usize)
    }
}

impl Index {
    #[inline]
    fn insert(&mut self, key: u64, id: usize) {
        self.links.resize(self.links.len().max(id + 1), Link::default());
        let id = id as u32;
        let ring = self.rings.entry(key).or_insert(Ring { first: id, len: 0 });
        ring.len += 1;
        let first = ring.first;
        let last = if first == id { id } else { self.links[first as usize].previous };
        self.link(last, id);
        self.link(id, first);
    }

    #[inline]
    fn remove(&mut self, key: u64, id: usize) {
        let Link { previous, next } = self.links[id];
        self.link(previous, next);
        if next as usize == id {
            self.rings.remove(&key);
        } else if let Some(ring) = self.rings.get_mut(&key) {
            ring.len -= 1;
            ring.first = if ring.first as usize == id { next } else { ring.first };
        }
    }

    #[inline]
    fn link(&mut self, previous: u32, next: u32) {
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
    }
}

impl Extend<Triple> for Graph {
    fn extend<I: IntoIterator<Item = Triple>>(&mut self, triples: I) {
        for triple in triples {
            self.insert(triple);
        }
    }
}

impl FromIterator<Triple> for Graph {
    fn from_iter<I: IntoIterator<Item = Triple>>(triples: I) -> Self {
        let mut graph = Self::default();
        graph.extend(triples);
        graph
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

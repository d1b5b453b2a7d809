//! An indexed set of triples, for the knowledge and for whatever else is too large to scan.

use hashbrown::{HashMap, HashTable};
use slab::Slab;

use super::{Term, Triple, mix};

/// What a triple must have as its subject, predicate and object; `None` is anything.
pub type Selector<'a> = [Option<&'a Term>; 3];

/// The positions that each index is keyed on, the most selective first.
const INDEXES: [&[usize]; 5] = [&[0, 1], &[1, 2], &[0], &[2], &[1]];

/// A set of triples with constant-time insertion, removal and look-up by any pattern.
///
/// Each index threads a ring through the triples that share a key, so a key costs no allocation
/// and the order of iteration depends only on the order of the edits.
#[derive(Clone, Default)]
pub struct Graph {
    nodes: Slab<Node>,
    members: HashTable<u32>,
    rings: [HashMap<u64, Ring>; INDEXES.len()],
}

#[derive(Clone)]
struct Node {
    triple: Triple,
    links: [Link; INDEXES.len()],
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy)]
struct Ring {
    first: u32,
    len: u32,
}

/// The digest of the selected terms at an index's positions, if the selector has them all.
fn key(index: usize, selector: Selector<'_>) -> Option<u64> {
    INDEXES[index]
        .iter()
        .try_fold(0, |state, &position| Some(mix(state, selector[position]?.digest())))
}

impl Triple {
    /// Whether the selector admits this triple.
    #[inline]
    pub fn fits(&self, [subject, predicate, object]: Selector<'_>) -> bool {
        predicate.is_none_or(|term| *term == self.predicate)
            && object.is_none_or(|term| *term == self.object)
            && subject.is_none_or(|term| *term == self.subject)
    }

    fn keys(&self) -> [u64; INDEXES.len()] {
        std::array::from_fn(|index| key(index, self.terms().map(Some)).unwrap_or_default())
    }
}

impl Graph {
    /// The number of triples.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no triples.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// All triples.
    pub fn iter(&self) -> impl Iterator<Item = &Triple> {
        self.nodes.iter().map(|(_, node)| &node.triple)
    }

    /// Whether the triple is in the graph.
    pub fn contains(&self, triple: &Triple) -> bool {
        self.position(triple.terms()).is_some()
    }

    /// Adds a triple, and says whether it is new.
    pub fn insert(&mut self, triple: Triple) -> bool {
        if self.contains(&triple) {
            return false;
        }
        let (digest, keys) = (triple.digest(), triple.keys());
        let id = self.nodes.vacant_key() as u32;
        self.nodes.insert(Node { triple, links: [Link { previous: id, next: id }; INDEXES.len()] });
        self.members.insert_unique(digest, id, |&id| self.nodes[id as usize].triple.digest());
        for (index, key) in keys.into_iter().enumerate() {
            let ring = self.rings[index].entry(key).or_insert(Ring { first: id, len: 0 });
            ring.len += 1;
            let first = ring.first;
            let last = self.nodes[first as usize].links[index].previous;
            self.link(index, last, id);
            self.link(index, id, first);
        }
        true
    }

    /// Removes a triple, and says whether it was there.
    pub fn remove(&mut self, triple: &Triple) -> bool {
        let Ok(member) = self
            .members
            .find_entry(triple.digest(), |&id| self.nodes[id as usize].triple == *triple)
        else {
            return false;
        };
        let id = member.remove().0;
        for (index, key) in triple.keys().into_iter().enumerate() {
            let Link { previous, next } = self.nodes[id as usize].links[index];
            self.link(index, previous, next);
            match self.rings[index].get_mut(&key) {
                Some(ring) if ring.len > 1 => {
                    ring.len -= 1;
                    ring.first = if ring.first == id { next } else { ring.first };
                }
                _ => drop(self.rings[index].remove(&key)),
            }
        }
        self.nodes.remove(id as usize);
        true
    }

    /// The triples that the selector admits.
    pub fn matching<'a>(&'a self, selector: Selector<'_>) -> impl Iterator<Item = &'a Triple> {
        let ring = self.ring(selector);
        let everything = ring.is_none().then(|| self.iter());
        let (index, Ring { first: mut at, len }) = ring.unwrap_or((0, Ring { first: 0, len: 0 }));
        (0..len)
            .map(move |_| {
                let node = &self.nodes[at as usize];
                at = node.links[index].next;
                &node.triple
            })
            .filter(move |triple| triple.fits(selector))
            .chain(everything.into_iter().flatten())
    }

    /// An upper bound, usually exact, on how many triples the selector admits.
    pub fn estimate(&self, selector: Selector<'_>) -> usize {
        self.ring(selector).map_or(self.len(), |(_, ring)| ring.len as usize)
    }

    /// The best index for a selector and its ring there; `None` if it selects everything.
    fn ring(&self, selector: Selector<'_>) -> Option<(usize, Ring)> {
        let none = Ring { first: 0, len: 0 };
        if let [Some(subject), Some(predicate), Some(object)] = selector {
            let found = self.position([subject, predicate, object]);
            return Some((0, found.map_or(none, |first| Ring { first, len: 1 })));
        }
        let (index, key) =
            (0..INDEXES.len()).find_map(|index| Some((index, key(index, selector)?)))?;
        Some((index, self.rings[index].get(&key).copied().unwrap_or(none)))
    }

    fn position(&self, terms: [&Term; 3]) -> Option<u32> {
        self.members
            .find(Triple::digest_of(terms), |&id| self.nodes[id as usize].triple.terms() == terms)
            .copied()
    }

    fn link(&mut self, index: usize, previous: u32, next: u32) {
        self.nodes[previous as usize].links[index].next = next;
        self.nodes[next as usize].links[index].previous = previous;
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

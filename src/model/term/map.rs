//! Maps for the look-ups that every triple goes through.

use std::hash::{BuildHasherDefault, Hasher};

use super::Term;

/// A map from terms that hashes by their digests alone. Digests are not secret, so the keys must be
/// the program's own, such as the constants of queries and rules, and never come from events.
pub(crate) type TermMap<V> = hashbrown::HashMap<Term, V, BuildHasherDefault<Digest>>;

#[derive(Default)]
pub(crate) struct Digest(u64);

impl Hasher for Digest {
    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn write_u64(&mut self, digest: u64) {
        self.0 = digest;
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |state, &byte| super::mix(state, byte.into()));
    }
}

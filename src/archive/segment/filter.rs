//! A Bloom filter of the terms in a block.
//!
//! Parquet's own filters are found through the footer and cover one column each. This one covers
//! the block, and answers from a single read of 64 bytes at a place that the catalog knows.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Term, mix};

/// The bytes of a line: its bits, then their checksum.
pub(super) const LINE: usize = 64;
const BITS: usize = 60;
/// These two give about one false hit in 4,000 blocks.
const KEYS_PER_LINE: usize = 24;
const BITS_PER_KEY: u64 = 12;

/// Where in a record a term stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::archive) enum Place {
    Subject,
    Predicate,
    Object,
    /// The name of the record.
    Name,
    /// Its stream, its given name, or a step or an event of its links.
    Description,
}

impl Place {
    pub(in crate::archive) const COUNT: usize = 5;
}

/// A term in a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::archive) struct Key(pub u64);

impl Key {
    #[inline]
    pub(in crate::archive) fn new(place: Place, term: &Term) -> Self {
        Self::of_digest(place, term.digest())
    }

    #[inline]
    pub(super) fn of_digest(place: Place, digest: u64) -> Self {
        Self(mix(place as u64, digest))
    }

    /// Which of so many lines has the key's bits.
    pub(super) fn line(self, lines: u64) -> u64 {
        ((self.0 >> 32) * lines) >> 32
    }

    fn bits(self) -> impl Iterator<Item = (usize, u8)> {
        (0..BITS_PER_KEY).scan(self.0, |state, _| {
            *state = mix(0, *state);
            let bit = ((*state >> 32) * (BITS as u64 * 8)) >> 32;
            Some((bit as usize / 8, 1 << (bit % 8)))
        })
    }

    /// Whether the key may be in the block; `None` if its line is damaged.
    pub(super) fn is_in(self, line: &[u8]) -> Option<bool> {
        let (bits, sum) = line.split_at_checked(BITS)?;
        (sum == checksum(bits)).then(|| self.bits().all(|(byte, mask)| bits[byte] & mask != 0))
    }
}

pub(super) fn build(keys: &[Key]) -> Vec<u8> {
    let mut lines = vec![[0; LINE]; keys.len() / KEYS_PER_LINE + 1];
    let count = lines.len() as u64;
    for key in keys {
        let line = &mut lines[key.line(count) as usize];
        key.bits().for_each(|(byte, mask)| line[byte] |= mask);
    }
    for line in &mut lines {
        let sum = checksum(&line[..BITS]);
        line[BITS..].copy_from_slice(&sum);
    }
    lines.into_flattened()
}

fn checksum(bits: &[u8]) -> [u8; LINE - BITS] {
    (xxh3_64(bits) as u32).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_has_all_of_its_keys_and_few_others() {
        let key = |number| Key::new(Place::Subject, &Term::iri(&format!("urn:o{number}")));
        let filter = build(&(0..10_000).map(key).collect::<Vec<_>>());
        let (lines, _) = filter.as_chunks::<LINE>();
        let has = |key: &Key| key.is_in(&lines[key.line(lines.len() as u64) as usize]).unwrap();
        assert!((0..10_000).map(key).all(|key| has(&key)));
        let false_hits = (10_000..110_000).map(key).filter(has).count();
        assert!(false_hits < 50, "{false_hits}");
    }
}

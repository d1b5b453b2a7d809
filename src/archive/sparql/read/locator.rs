//! Finds the blocks in which a term stands in one place.
//!
//! The first look-ups ask each block's Bloom filter, which costs nothing to set up. A join asks for
//! millions of terms, so after a while an exact index is built from the blocks' dictionaries.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Blocks;
use crate::archive::block::Block;
use crate::archive::error::Result;
use crate::archive::segment::Place;
use crate::archive::{job, text};
use crate::model::Term;

/// Asking a block's filter this often, false hits included, costs what indexing it does.
const PATIENCE: u32 = 150;

#[derive(Default)]
pub(super) struct Locator {
    asked: AtomicU32,
    index: OnceLock<Index>,
}

struct Index {
    /// Hashes whose lowest bits are replaced by a block's number, in order.
    entries: Vec<u64>,
    block_mask: u64,
    /// Where each of a number of equal ranges of hashes begins in `entries`.
    starts: Vec<u32>,
}

impl Locator {
    pub(super) fn find(
        &self,
        blocks: &[Block],
        place: Place,
        term: &Term,
        within: &[u32],
    ) -> Result<Blocks> {
        let index = match self.index.get() {
            Some(index) => index,
            None if self.asked.fetch_add(within.len() as u32, Relaxed) / PATIENCE
                <= blocks.len() as u32 =>
            {
                let mut found = Blocks::new();
                for &block in within {
                    found.extend(blocks[block as usize].may_hold(place, term)?.then_some(block));
                }
                return Ok(found);
            }
            None => {
                let index = Index::new(blocks, place)?;
                self.index.get_or_init(|| index)
            }
        };
        let holders = index.holders(text::hash(term));
        Ok(holders.filter(|block| within.binary_search(block).is_ok()).collect())
    }
}

impl Index {
    fn new(blocks: &[Block], place: Place) -> Result<Self> {
        let block_mask = (blocks.len() as u64).next_power_of_two() - 1;
        let mut entries = Vec::new();
        let jobs = blocks.iter().cloned().map(|block| move || block.hashes(place));
        for (block, hashes) in (0..).zip(job::ahead(jobs)) {
            entries.extend(hashes?.into_iter().map(|hash| hash & !block_mask | block));
        }
        entries.sort_unstable();
        entries.dedup();
        let mut index = Self { starts: vec![0; entries.len() / 4 + 2], entries, block_mask };
        for at in 0..index.entries.len() {
            let range = index.range(index.entries[at]);
            index.starts[range + 1] += 1;
        }
        (1..index.starts.len()).for_each(|range| index.starts[range] += index.starts[range - 1]);
        Ok(index)
    }

    fn range(&self, hash: u64) -> usize {
        (((hash >> 32) * (self.starts.len() as u64 - 1)) >> 32) as usize
    }

    fn holders(&self, hash: u64) -> impl Iterator<Item = u32> {
        let range = self.range(hash);
        let entries = &self.entries[self.starts[range] as usize..self.starts[range + 1] as usize];
        let same = entries.iter().filter(move |&entry| (entry ^ hash) & !self.block_mask == 0);
        same.map(|entry| (entry & self.block_mask) as u32)
    }
}

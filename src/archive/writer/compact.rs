//! Replaces segments with new ones, in one commit. Merging, pruning and summarising all do so.

use std::sync::Arc;

use super::Archive;
use crate::archive::block::{Block, Home};
use crate::archive::error::Result;
use crate::archive::packer::{self, Packer};
use crate::archive::record::{Kind, Record};
use crate::archive::segment::{Projection, Segment, SegmentEntry};

/// A segment is small if it weighs less than this many full blocks.
const SMALL: usize = 8;
/// Small segments are merged when there are this many.
const CROWD: usize = 8;

/// New segments in the making.
pub(super) struct Rewrite<'a> {
    archive: &'a mut Archive,
    pub packer: Packer,
    added: Vec<SegmentEntry>,
}

impl Rewrite<'_> {
    pub(super) fn push(&mut self, record: Record) -> Result<()> {
        self.packer.push(record)?;
        self.write_if(self.packer.blocks() >= packer::SEGMENT)
    }

    /// Takes a block over: as it is if it is fairly full, and else record by record.
    pub(super) fn carry(&mut self, block: &Block) -> Result<()> {
        match &block.home {
            Home::Segment(segment, group) if block.summary.weight() >= self.packer.block / 2 => {
                self.packer.copy(segment.encoded(*group)?)?;
                self.write_if(self.packer.blocks() >= packer::SEGMENT)
            }
            _ => self.carry_if(block, |_| true),
        }
    }

    pub(super) fn carry_if(
        &mut self,
        block: &Block,
        keep: impl FnMut(&Record) -> bool,
    ) -> Result<()> {
        let records = Arc::unwrap_or_clone(block.records(&Projection::All)?);
        records.into_iter().filter(keep).try_for_each(|record| self.push(record))
    }

    fn write_if(&mut self, due: bool) -> Result<()> {
        if due {
            let Archive { folder, counters, .. } = self.archive;
            self.added.extend(self.packer.write(folder, &mut counters.segment)?);
        }
        Ok(())
    }
}

impl Archive {
    /// Merges all segments that are not full.
    pub fn compact(&mut self) -> Result<()> {
        self.flush()?;
        self.merge(packer::SEGMENT / 2, 2)
    }

    pub(super) fn merge_small_segments(&mut self) -> Result<()> {
        self.merge(SMALL, CROWD)
    }

    /// Merges the segments that weigh less than so many full blocks, if there are enough of them.
    fn merge(&mut self, blocks: usize, enough: usize) -> Result<()> {
        let is_small = |segment: &&SegmentEntry| {
            let weight: usize = segment.blocks.iter().map(|block| block.summary.weight()).sum();
            weight < blocks * self.packer.block
                && segment.blocks.len() < packer::SEGMENT
                && segment.blocks[0].summary.kind != Kind::Knowledge
        };
        let small: Vec<u64> =
            self.segments.iter().filter(is_small).map(|segment| segment.id).collect();
        if small.len() < enough {
            return Ok(());
        }
        self.rewrite_blocks(&small, |rewrite, block| rewrite.carry(block))
    }

    /// Replaces some segments with what `each` makes of their blocks.
    pub(super) fn rewrite_blocks(
        &mut self,
        replaced: &[u64],
        mut each: impl FnMut(&mut Rewrite<'_>, &Block) -> Result<()>,
    ) -> Result<()> {
        let segment = |entry: &SegmentEntry| Arc::new(Segment::new(&self.folder, entry.clone()));
        let blocks = Block::of_segments(&self.segments.iter().map(segment).collect::<Vec<_>>());
        self.rewrite(replaced, |rewrite| {
            blocks.iter().try_for_each(|block| match block.segment() {
                Some(id) if replaced.contains(&id) => each(rewrite, block),
                // The ranges of sequence numbers in two blocks must not overlap.
                _ => rewrite.packer.seal(block.summary.kind),
            })
        })
    }

    /// Replaces some segments with what `fill` writes. Nothing may be waiting to be committed.
    pub(super) fn rewrite(
        &mut self,
        replaced: &[u64],
        fill: impl FnOnce(&mut Rewrite<'_>) -> Result<()>,
    ) -> Result<()> {
        self.guarded(|archive| {
            let packer = Packer::new(archive.packer.block);
            let mut rewrite = Rewrite { archive, packer, added: Vec::new() };
            fill(&mut rewrite)?;
            rewrite.packer.seal_all()?;
            rewrite.write_if(true)?;
            rewrite.archive.publish(rewrite.added, replaced, &[])
        })
    }
}

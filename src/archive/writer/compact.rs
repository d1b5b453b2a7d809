//! Replaces segments with new ones, in one commit. Merging, pruning and summarising all do so.

use std::path::PathBuf;
use std::sync::Arc;

use super::Archive;
use super::packer::{self, Packer};
use crate::archive::block::{Block, Home};
use crate::archive::error::Result;
use crate::archive::record::Record;
use crate::archive::segment::{Projection, Segment, SegmentEntry};

/// A segment is small if it weighs less than this many full blocks.
const SMALL: usize = 8;
/// Small segments are merged when there are this many.
const CROWD: usize = 8;

/// New segments in the making.
pub(super) struct Rewrite {
    folder: PathBuf,
    /// The number of the last segment.
    last: u64,
    pub packer: Packer,
    added: Vec<SegmentEntry>,
}

impl Rewrite {
    pub(super) fn of(archive: &Archive) -> Self {
        let (folder, packer) = (archive.folder.clone(), Packer::new(archive.packer.block));
        Self { folder, last: archive.counters.segment, packer, added: Vec::new() }
    }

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

    /// Gives `each` those of the archive's blocks that are in the `replaced` segments.
    pub(super) fn replace(
        &mut self,
        blocks: &[Block],
        replaced: &[u64],
        mut each: impl FnMut(&mut Self, &Block) -> Result<()>,
    ) -> Result<()> {
        blocks.iter().try_for_each(|block| match block.segment() {
            Some(id) if replaced.contains(&id) => each(self, block),
            // The ranges of sequence numbers in two blocks must not overlap.
            _ => self.packer.seal(block.summary.kind),
        })
    }

    /// The new segments, and the last number that has been given out.
    pub(super) fn finish(mut self) -> Result<(Vec<SegmentEntry>, u64)> {
        self.packer.seal_all()?;
        self.write_if(true)?;
        Ok((self.added, self.last))
    }

    fn write_if(&mut self, due: bool) -> Result<()> {
        if due {
            self.added.extend(self.packer.write(&self.folder, &mut self.last)?);
        }
        Ok(())
    }
}

impl Archive {
    /// Merges all segments that are not full.
    pub fn compact(&mut self) -> Result<()> {
        self.flush()?;
        self.merge(&self.small(packer::SEGMENT / 2, 2))
    }

    /// The small segments, if it is time to merge them.
    pub(super) fn crowd(&self) -> Vec<u64> {
        self.small(SMALL, CROWD)
    }

    /// The segments that weigh less than so many full blocks, if there are enough of them.
    fn small(&self, blocks: usize, enough: usize) -> Vec<u64> {
        let is_small = |segment: &&SegmentEntry| {
            let weight: usize = segment.blocks.iter().map(|block| block.summary.weight()).sum();
            weight < blocks * self.packer.block
                && segment.blocks.len() < packer::SEGMENT
                && !segment.is_knowledge()
        };
        let small = Vec::from_iter(self.segments.iter().filter(is_small).map(|segment| segment.id));
        if small.len() < enough { Vec::new() } else { small }
    }

    pub(super) fn merge(&mut self, segments: &[u64]) -> Result<()> {
        if segments.is_empty() { Ok(()) } else { self.rewrite_blocks(segments, Rewrite::carry) }
    }

    pub(super) fn blocks(&self) -> Vec<Block> {
        let segment = |entry: &SegmentEntry| Arc::new(Segment::new(&self.folder, entry.clone()));
        Block::of_segments(&self.segments.iter().map(segment).collect::<Vec<_>>())
    }

    /// Replaces some segments with what `each` makes of their blocks.
    pub(super) fn rewrite_blocks(
        &mut self,
        replaced: &[u64],
        each: impl FnMut(&mut Rewrite, &Block) -> Result<()>,
    ) -> Result<()> {
        let blocks = self.blocks();
        self.rewrite(replaced, |rewrite| rewrite.replace(&blocks, replaced, each))
    }

    /// Replaces some segments with what `fill` writes. Nothing may be waiting to be committed.
    pub(super) fn rewrite(
        &mut self,
        replaced: &[u64],
        fill: impl FnOnce(&mut Rewrite) -> Result<()>,
    ) -> Result<()> {
        self.guarded(|archive| {
            let mut rewrite = Rewrite::of(archive);
            fill(&mut rewrite)?;
            let (added, last) = rewrite.finish()?;
            archive.counters.segment = last;
            archive.publish(added, replaced, &[])
        })
    }
}

//! Gathers records into blocks, and blocks into segments.

use std::path::Path;

use super::error::Result;
use super::job::Jobs;
use super::record::{Kind, LEAST_WEIGHT, Record};
use super::segment::{self, Encoded, SegmentEntry};

/// The weight of a full block: 16,384 small events. Reading one takes a few milliseconds.
pub(super) const BLOCK: usize = 1 << 17;
/// The most blocks that a segment has.
pub(super) const SEGMENT: usize = 32;

pub(super) struct Packer {
    /// The weight at which a block is full.
    pub block: usize,
    /// For each kind, the records of the block that is filling, and their weight.
    open: [(Vec<Record>, usize); 3],
    encoding: Jobs<parquet::errors::Result<Encoded>>,
    encoded: Vec<Encoded>,
}

impl Packer {
    pub(super) fn new(block: usize) -> Self {
        Self { block, open: Default::default(), encoding: Jobs::default(), encoded: Vec::new() }
    }

    /// The records of a kind that are in no block yet.
    pub(super) fn open(&self, kind: Kind) -> &[Record] {
        &self.open[kind as usize].0
    }

    /// How many blocks wait to be written.
    pub(super) fn blocks(&self) -> usize {
        self.encoded.len() + self.encoding.len()
    }

    pub(super) fn push(&mut self, record: Record) -> Result<()> {
        let (kind, (records, weight)) = (record.kind, &mut self.open[record.kind as usize]);
        *weight += record.size().max(LEAST_WEIGHT);
        records.push(record);
        if *weight >= self.block { self.seal(kind) } else { Ok(()) }
    }

    pub(super) fn replace_knowledge(&mut self, record: Record) {
        self.open[Kind::Knowledge as usize].0 = vec![record];
    }

    /// Adds a block that needs no change.
    pub(super) fn copy(&mut self, block: Encoded) -> Result<()> {
        self.seal(block.summary.kind)?;
        self.wait()?;
        self.encoded.push(block);
        Ok(())
    }

    /// Ends the block that is filling, and has it encoded on another thread.
    pub(super) fn seal(&mut self, kind: Kind) -> Result<()> {
        let (records, _) = std::mem::take(&mut self.open[kind as usize]);
        if records.is_empty() {
            return Ok(());
        }
        if self.encoding.is_full() {
            self.encoded.extend(self.encoding.finish().transpose()?);
        }
        self.encoding.start(move || segment::encode(kind, records));
        Ok(())
    }

    pub(super) fn seal_all(&mut self) -> Result<()> {
        self.seal(Kind::Event)?;
        self.seal(Kind::Match)
    }

    /// Writes the sealed blocks into new segments, numbered on from `last`. The knowledge gets a
    /// segment of its own, so that it can be replaced alone.
    pub(super) fn write(&mut self, archive: &Path, last: &mut u64) -> Result<Vec<SegmentEntry>> {
        self.seal(Kind::Knowledge)?;
        self.wait()?;
        let (knowledge, mut rest): (Vec<_>, Vec<_>) =
            self.encoded.drain(..).partition(|block| block.summary.kind == Kind::Knowledge);
        let mut groups = vec![knowledge];
        while !rest.is_empty() {
            groups.push(rest.drain(..rest.len().min(SEGMENT)).collect());
        }
        let write = |blocks| {
            *last += 1;
            segment::write(archive, *last, blocks)
        };
        groups.into_iter().filter(|blocks| !blocks.is_empty()).map(write).collect()
    }

    fn wait(&mut self) -> Result<()> {
        while let Some(block) = self.encoding.finish() {
            self.encoded.push(block?);
        }
        Ok(())
    }
}

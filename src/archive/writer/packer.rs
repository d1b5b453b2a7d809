//! Gathers records into blocks, and blocks into segments.

use std::path::Path;

use crate::archive::error::Result;
use crate::archive::job::Jobs;
use crate::archive::record::{Kind, LEAST_WEIGHT, Record};
use crate::archive::segment::{self, Encoded, SegmentEntry};

/// The weight of a full block: 16,384 small events. Reading one takes a few milliseconds.
pub(in crate::archive) const BLOCK: usize = 1 << 17;
/// The most blocks that a segment has.
pub(super) const SEGMENT: usize = 32;

pub(super) struct Packer {
    /// The weight at which a block is full.
    pub block: usize,
    /// For each kind, the records of the block that is filling, and their weight.
    open: [(Vec<Record>, usize); 3],
    /// If this is there, full blocks wait in it as records, and someone else encodes them.
    pub full: Option<Vec<Vec<Record>>>,
    encoding: Jobs<parquet::errors::Result<Encoded>>,
    encoded: Vec<Encoded>,
}

impl Packer {
    pub(super) fn new(block: usize) -> Self {
        let (open, encoding) = Default::default();
        Self { block, open, full: None, encoding, encoded: Vec::new() }
    }

    /// The events and matches that have not been sealed, a block at a time.
    pub(super) fn unsealed(&self) -> impl Iterator<Item = &[Record]> {
        let open = self.open[..Kind::Knowledge as usize].iter().map(|open| &open.0);
        self.full.iter().flatten().chain(open).map(Vec::as_slice)
    }

    /// Whether [`Self::write`] has anything to write.
    pub(super) fn has_work(&self) -> bool {
        self.blocks() > 0 || !self.open[Kind::Knowledge as usize].0.is_empty()
    }

    /// How many blocks wait to be written.
    pub(super) fn blocks(&self) -> usize {
        self.encoded.len() + self.encoding.len()
    }

    pub(super) fn push(&mut self, record: Record) -> Result<()> {
        let (kind, (records, weight)) = (record.kind, &mut self.open[record.kind as usize]);
        *weight += record.size().max(LEAST_WEIGHT);
        records.push(record);
        match &mut self.full {
            _ if *weight < self.block => {}
            Some(full) => full.push(std::mem::take(&mut self.open[kind as usize]).0),
            None => self.seal(kind)?,
        }
        Ok(())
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
        self.encode(records)
    }

    /// Adds a block, after the one of its kind that is filling.
    pub(super) fn encode_whole(&mut self, records: Vec<Record>) -> Result<()> {
        records.first().map_or(Ok(()), |first| self.seal(first.kind))?;
        self.encode(records)
    }

    fn encode(&mut self, records: Vec<Record>) -> Result<()> {
        let Some(&Record { kind, .. }) = records.first() else { return Ok(()) };
        if self.encoding.is_full() {
            self.encoded.extend(self.encoding.finish().transpose()?);
        }
        self.encoding.start(move || segment::encode(kind, records));
        Ok(())
    }

    /// Seals all events and matches. From then on, no full block waits.
    pub(super) fn seal_all(&mut self) -> Result<()> {
        self.full.take().into_iter().flatten().try_for_each(|records| self.encode(records))?;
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

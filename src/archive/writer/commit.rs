//! Commits, staged commits, and going back from those.

use std::fs;

use super::Archive;
use super::packer::Packer;
use crate::archive::catalog::{Change, Counters};
use crate::archive::error::Result;
use crate::archive::record::{Kind, Record};
use crate::archive::segment::{self, SegmentEntry};
use crate::archive::state::{INTERRUPTED, Values};

impl Archive {
    /// Makes all that was added durable and visible at once, together with some named values
    /// (`None` removes one). Records that do not fill a block go into the catalog itself, so that a
    /// small commit is one append to its log. After a failure the archive must be opened again.
    pub fn commit(&mut self, state: &[(&str, Option<&[u8]>)]) -> Result<()> {
        self.commit_kinds(&Kind::ALL, state)
    }

    /// Of the records that are in no segment, only those of these kinds are saved.
    pub(super) fn commit_kinds(&mut self, kinds: &[Kind], state: &Values<'_>) -> Result<()> {
        let last = self.counters.segment;
        self.guarded(|this| {
            let (mut added, mut removed) = this.take_behind(kinds)?;
            added.extend(this.packer.write(&this.folder, &mut this.counters.segment)?);
            if added.iter().any(SegmentEntry::is_knowledge) {
                let old = this.segments.iter().filter(|segment| segment.is_knowledge());
                removed.extend(old.map(|segment| segment.id));
            }
            this.published = this.counters;
            this.transact(kinds, added, &removed, state)
        })?;
        match self.packer.full {
            Some(_) => self.guarded(|this| this.start_behind(this.counters.segment > last)),
            None => self.merge(&self.crowd()),
        }
    }

    /// Makes what was added durable, but leaves it to a later commit to show it to readers. The
    /// catalog must hold no recent records, and the knowledge must not have changed.
    pub(in crate::archive) fn stage(&mut self, state: &Values<'_>) -> Result<()> {
        self.seal()?;
        self.guarded(|this| {
            let added = this.packer.write(&this.folder, &mut this.counters.segment)?;
            this.transact(&Kind::ALL, added, &[], state)
        })
    }

    /// Clears up after the last writer: puts its recent records in a segment, or drops its unfinished run.
    pub(in crate::archive) fn clear_up(&mut self) -> Result<()> {
        if self.catalog.has_recent()? {
            self.flush()?;
        }
        if self.counters != self.published || self.state(INTERRUPTED)?.is_some() {
            self.discard_staged()?;
        }
        Ok(())
    }

    /// Drops all that was added since the last commit, with the checkpoint of the run that added it.
    /// The catalog must hold no recent records.
    pub(in crate::archive) fn discard_staged(&mut self) -> Result<()> {
        self.go_back_to(self.published, &[(INTERRUPTED, None)])
    }

    /// Drops all that was added since the counters stood so, and sets some named values.
    pub(super) fn go_back_to(&mut self, counters: Counters, state: &Values<'_>) -> Result<()> {
        self.guarded(|this| {
            let ids = this.segments.iter().map(|segment| segment.id);
            let later: Vec<u64> = ids.filter(|&id| id > counters.segment).collect();
            (this.counters, this.register) = (counters, None);
            this.packer = Packer::new(this.packer.block);
            this.transact(&Kind::ALL, Vec::new(), &later, state)
        })
    }

    /// Commits with every record in a segment, where other programs can read it.
    pub fn close(mut self) -> Result<()> {
        self.flush()
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.seal()?;
        self.commit(&[])
    }

    /// Replaces some segments, and shows readers all that there is.
    pub(super) fn publish(
        &mut self,
        added: Vec<SegmentEntry>,
        removed: &[u64],
        state: &Values<'_>,
    ) -> Result<()> {
        self.published = self.counters;
        self.transact(&Kind::ALL, added, removed, state)
    }

    /// One transaction of the catalog. It also saves the records of some kinds that are in no segment.
    pub(super) fn transact(
        &mut self,
        kinds: &[Kind],
        added: Vec<SegmentEntry>,
        removed: &[u64],
        state: &Values<'_>,
    ) -> Result<()> {
        let (counters, published) = (self.counters, self.published);
        let is_saved = |record: &Record| {
            !kinds.contains(&record.kind) || record.sequence <= self.saved[record.kind as usize]
        };
        let recent = self.packer.unsealed().map(|block| &block[block.partition_point(is_saved)..]);
        let recent = &Vec::from_iter(recent);
        self.catalog.commit(&Change {
            counters,
            published,
            added: &added,
            removed,
            recent,
            state,
        })?;
        for &kind in kinds.iter().filter(|&&kind| kind != Kind::Knowledge) {
            self.saved[kind as usize] = counters.sequences[kind as usize];
        }
        if !removed.is_empty() {
            self.segments.retain(|segment| !removed.contains(&segment.id));
        }
        self.segments.extend(added);
        // If this fails, the next writer deletes them.
        removed.iter().for_each(|&id| _ = fs::remove_file(segment::path(&self.folder, id)));
        Ok(())
    }
}

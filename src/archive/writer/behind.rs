//! Segments that another thread writes, for a writer whose commits must be quick.
//!
//! A full block is committed as recent records, like any others. Its segment takes their place in
//! whichever commit comes after it has been written.

use std::panic::resume_unwind;
use std::thread::{Builder, JoinHandle};

use super::Archive;
use super::compact::Rewrite;
use crate::archive::error::{Doing, Result};
use crate::archive::segment::SegmentEntry;

/// When more full blocks than this wait for the thread, so does the commit.
const MOST_WAITING: usize = 4;

/// While it runs, the thread alone gives out the numbers of segments.
pub(super) struct Behind {
    thread: JoinHandle<Result<(Vec<SegmentEntry>, u64)>>,
    replaced: Vec<u64>,
}

impl Archive {
    /// Leaves full blocks and merging to another thread, until the archive is [sealed](Self::seal).
    #[cfg(any(test, feature = "server"))]
    pub(crate) fn write_behind(&mut self) {
        self.packer.full.get_or_insert_default();
    }

    /// Hands over the full blocks, which must have been committed, unless the thread is busy.
    pub(super) fn start_behind(&mut self, has_grown: bool) -> Result<()> {
        if self.behind.is_some() {
            return Ok(());
        }
        let full = self.packer.full.replace(Vec::new()).unwrap_or_default();
        // Only a new segment can make a crowd, and a large archive is slow to look through.
        let replaced = if has_grown { self.crowd() } else { Vec::new() };
        if full.is_empty() && replaced.is_empty() {
            return Ok(());
        }
        let blocks = if replaced.is_empty() { Vec::new() } else { self.blocks() };
        let (mut rewrite, merged) = (Rewrite::of(self), replaced.clone());
        let thread = Builder::new().name("segments".into()).spawn(move || {
            rewrite.replace(&blocks, &merged, Rewrite::carry)?;
            full.into_iter().try_for_each(|records| rewrite.packer.encode_whole(records))?;
            rewrite.finish()
        });
        let thread = thread.doing("start a thread for", &self.folder)?;
        self.behind = Some(Behind { thread, replaced });
        Ok(())
    }

    /// The segments that the thread has made and those that they replace, if it is done or must be.
    pub(super) fn take_behind(&mut self) -> Result<(Vec<SegmentEntry>, Vec<u64>)> {
        let can_wait = self.packer.full.as_ref().is_some_and(|full| full.len() <= MOST_WAITING)
            && !self.packer.has_work();
        match self.behind.take_if(|behind| !can_wait || behind.thread.is_finished()) {
            Some(Behind { thread, replaced }) => {
                let (added, last) = thread.join().unwrap_or_else(|panic| resume_unwind(panic))?;
                self.counters.segment = last;
                Ok((added, replaced))
            }
            None => Ok(Default::default()),
        }
    }
}

impl Behind {
    /// Waits for it to end. The next writer deletes what it has made.
    pub(super) fn abandon(self) {
        _ = self.thread.join();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::archive::{Kind, Snapshot, Span};
    use crate::model::{Event, Term, Time};

    #[test]
    fn every_commit_shows_each_record_once_whenever_the_writer_stops() {
        let folder = tempfile::tempdir().unwrap();
        let (mut next, mut has_merged) = (0, false);
        for commits in [3, 60, 1, 20] {
            let mut archive = Archive::open(&folder).or_else(|_| Archive::create(&folder)).unwrap();
            archive = archive.with_block_size(40);
            archive.write_behind();
            for commit in 0..commits {
                for _ in 0..[1, 4, 7, 0, 33][commit % 5] {
                    next += 1;
                    let event = Event::new(Term::iri(&format!("urn:e{next}")), Time(next), vec![]);
                    match next % 3 {
                        0 => archive.add_match(Arc::new(event), Vec::new()).unwrap(),
                        _ => archive.add_event(Arc::new(event)).unwrap(),
                    };
                }
                archive.commit(&[]).unwrap();
                let snapshot = Snapshot::open(&folder).unwrap();
                let records = snapshot.records(&[Kind::Event, Kind::Match], Span::ALL);
                let ends = records.flat_map(Result::unwrap).map(|it| it.event.interval.end.0);
                assert!(ends.eq(1..=next) && snapshot.verify().is_empty());
                has_merged |= (archive.segments.len() as u64) < archive.counters.segment;
            }
        }
        assert!(has_merged);
    }
}

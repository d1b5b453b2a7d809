//! Segments that another thread writes, for a writer whose commits must be quick.
//!
//! A full block is committed as recent records, like any others. Its segment takes their place in
//! whichever commit comes after it has been written. A writer that can add its events again after a
//! crash may even leave them out until then.

use std::panic::resume_unwind;
use std::thread::{Builder, JoinHandle};

use super::Archive;
use super::compact::Rewrite;
use crate::archive::error::{Doing, Result};
use crate::archive::job;
use crate::archive::record::Kind;
use crate::archive::segment::SegmentEntry;

/// When more full blocks than this wait for the thread, so does the commit.
const MOST_WAITING: usize = 4;

/// While it runs, the thread alone gives out the numbers of segments.
pub(super) struct Behind {
    thread: JoinHandle<Result<(Vec<SegmentEntry>, u64)>>,
    replaced: Vec<u64>,
    /// Whether it may have events that the catalog has not.
    has_unsaved: bool,
}

impl Archive {
    /// Leaves full blocks and merging to another thread, until the archive is [sealed](Self::seal).
    #[cfg(any(test, feature = "server"))]
    pub(crate) fn write_behind(&mut self) {
        self.packer.full.get_or_insert_default();
    }

    /// As [`Self::commit`], but leaves out the events that are in no segment yet.
    #[cfg(any(test, feature = "server"))]
    pub(crate) fn commit_matches(&mut self, state: &[(&str, Option<&[u8]>)]) -> Result<()> {
        self.commit_kinds(&[Kind::Match], state)
    }

    /// Whether records have been added that no commit has saved for certain.
    pub(crate) fn lags(&self) -> bool {
        self.saved != self.counters.sequences
    }

    /// Hands over the full blocks after a commit, unless the thread is busy.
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
            // With a backlog, commits will soon wait for this.
            if full.len() <= 1 {
                job::go_to_background();
            }
            rewrite.replace(&blocks, &merged, Rewrite::carry)?;
            full.into_iter().try_for_each(|records| rewrite.packer.encode_whole(records))?;
            rewrite.finish()
        });
        let thread = thread.doing("start a thread for", &self.folder)?;
        self.behind = Some(Behind { thread, replaced, has_unsaved: self.lags() });
        Ok(())
    }

    /// The segments that the thread has made and those that they replace, if it is done or must be.
    pub(super) fn take_behind(&mut self, kinds: &[Kind]) -> Result<(Vec<SegmentEntry>, Vec<u64>)> {
        let can_wait = self.packer.full.as_ref().is_some_and(|full| full.len() <= MOST_WAITING)
            && !self.packer.has_work();
        let is_due = |behind: &mut Behind| {
            !can_wait
                || behind.has_unsaved && kinds.contains(&Kind::Event)
                || behind.thread.is_finished()
        };
        match self.behind.take_if(is_due) {
            Some(Behind { thread, replaced, .. }) => {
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
    use crate::archive::{Snapshot, Span};
    use crate::model::{Event, Term, Time};

    /// Every third record is a match.
    fn add(archive: &mut Archive, number: i64) {
        let event =
            Arc::new(Event::new(Term::iri(&format!("urn:e{number}")), Time(number), vec![]));
        match number % 3 {
            0 => archive.add_match(event, Vec::new()).unwrap(),
            _ => archive.add_event(event).unwrap(),
        };
    }

    #[test]
    fn commits_show_each_record_once_and_in_order_whenever_the_writer_stops() {
        let folder = tempfile::tempdir().unwrap();
        let (mut last, mut has_merged, mut has_lagged) = (0, false, false);
        for commits in [3, 30, 1, 9, 1] {
            let mut archive = Archive::create(&folder).unwrap().with_block_size(40);
            archive.write_behind();
            (1..=last).for_each(|number| add(&mut archive, number));
            for commit in 0..commits {
                for _ in 0..[1, 4, 7, 0, 33][commit % 5] {
                    last += 1;
                    add(&mut archive, last);
                }
                let is_whole = commit % 7 < 2;
                if is_whole { archive.commit(&[]) } else { archive.commit_matches(&[]) }.unwrap();

                let snapshot = Snapshot::open(&folder).unwrap();
                let [events, matches] = [Kind::Event, Kind::Match].map(|kind| {
                    let records = snapshot.records(&[kind], Span::ALL).flat_map(Result::unwrap);
                    Vec::from_iter(records.map(|record| record.event.interval.end.0))
                });
                let all: (Vec<_>, Vec<_>) = (1..=last).partition(|number| number % 3 > 0);
                assert!(all.0.starts_with(&events) && all.1 == matches);
                assert!(!is_whole || all.0 == events);
                has_lagged |= all.0 != events;
                has_merged |= (archive.segments.len() as u64) < archive.counters.segment;
            }
            assert!(Snapshot::open(&folder).unwrap().verify().is_empty());
        }
        assert!(has_merged && has_lagged);
    }
}

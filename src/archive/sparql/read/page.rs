//! A decoded block, with an index for each place that is asked about.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use crate::archive::record::Record;
use crate::archive::segment::Place;
use crate::model::{Selector, Term, Time, Triple};
use crate::plan::Flow;

/// About what a record and a triple take in memory, with their text and indexes.
const RECORD_BYTES: usize = 320;
const TRIPLE_BYTES: usize = 96;
const END: u32 = u32::MAX;

pub(super) struct Page {
    pub records: Arc<Vec<Record>>,
    pub bytes: usize,
    indexes: [OnceLock<Index>; Place::COUNT],
    /// Each start and end, in order, with its row.
    times: OnceLock<Vec<(Time, u32)>>,
    /// The row that was found last. A scan asks for the same one or the next.
    finger: AtomicUsize,
}

/// From the digest of a term to a chain of the runs in which it stands.
struct Index {
    first: HashMap<u64, u32>,
    runs: Vec<Run>,
}

/// Consecutive triples of one record.
struct Run {
    digest: u64,
    row: u32,
    triples: Range<u32>,
    next: u32,
}

impl Page {
    pub(super) fn new(records: Arc<Vec<Record>>) -> Self {
        let size = |record: &Record| RECORD_BYTES + record.size() * TRIPLE_BYTES;
        let bytes = records.iter().map(size).sum();
        Self {
            records,
            bytes,
            indexes: Default::default(),
            times: OnceLock::new(),
            finger: AtomicUsize::new(0),
        }
    }

    /// The row of the record with this name.
    #[inline]
    pub(super) fn row(&self, name: &Term) -> Option<usize> {
        let finger = self.finger.load(Relaxed);
        let is_named =
            |&row: &usize| self.records.get(row).is_some_and(|record| record.name == *name);
        let row = ([finger, finger + 1].into_iter().find(is_named))
            .or_else(|| self.runs(Place::Name, name).map(|(row, _)| row).find(is_named))?;
        Some(self.point_at(row))
    }

    /// Notes that a row's name is about to be asked for.
    #[inline]
    pub(super) fn point_at(&self, row: usize) -> usize {
        self.finger.store(row, Relaxed);
        row
    }

    /// Rows, in order, and ranges of their triples, among which are all with the term in that place.
    pub(super) fn runs(
        &self,
        place: Place,
        term: &Term,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let index = self.indexes[place as usize].get_or_init(|| Index::new(&self.records, place));
        let mut at = index.first.get(&term.digest()).copied().unwrap_or(END);
        std::iter::from_fn(move || {
            let Run { row, triples, next, .. } = index.runs.get(at as usize)?;
            at = *next;
            Some((*row as usize, triples.start as usize..triples.end as usize))
        })
    }

    /// The rows that may have the term in that place, once each.
    pub(super) fn rows(&self, place: Place, term: &Term) -> impl Iterator<Item = usize> {
        let mut last = None;
        self.runs(place, term)
            .map(|(row, _)| row)
            .filter(move |&row| last.replace(row) != Some(row))
    }

    /// The records that start or end at a time.
    pub(super) fn at(&self, time: Time) -> impl Iterator<Item = &Record> {
        let times = self.times.get_or_init(|| {
            let both = |(row, record): (u32, &Record)| {
                [(record.event.interval.start, row), (record.event.interval.end, row)]
            };
            let mut times: Vec<_> = (0..).zip(self.records.iter()).flat_map(both).collect();
            times.sort();
            times.dedup();
            times
        });
        let from = &times[times.partition_point(|entry| entry.0 < time)..];
        from.iter()
            .take_while(move |entry| entry.0 == time)
            .map(|entry| &self.records[entry.1 as usize])
    }

    /// Calls `each` with the triples that the selector admits, and their records.
    #[inline]
    pub(super) fn matching<'a>(
        &'a self,
        selector: Selector<'_>,
        mut each: impl FnMut(&'a Record, &'a Triple) -> Flow,
    ) -> Flow {
        let mut among = |record: &'a Record, triples: &'a [Triple]| {
            triples.iter().filter(|triple| triple.fits(selector)).try_for_each(|t| each(record, t))
        };
        let (place, term) = match selector {
            [Some(subject), ..] => (Place::Subject, subject),
            [_, _, Some(object)] => (Place::Object, object),
            _ => {
                return self
                    .records
                    .iter()
                    .try_for_each(|record| among(record, record.event.triples()));
            }
        };
        self.runs(place, term).try_for_each(|(row, range)| {
            among(&self.records[row], &self.records[row].event.triples()[range])
        })
    }
}

impl Index {
    fn new(records: &[Record], place: Place) -> Self {
        let mut runs: Vec<Run> = Vec::with_capacity(records.len());
        for (row, record) in (0..).zip(records) {
            record.terms_in(place, |at, term| match (runs.last_mut(), term.digest(), at as u32) {
                (Some(run), digest, at) if run.row == row && run.digest == digest => {
                    run.triples.end = at + 1
                }
                (_, digest, at) => runs.push(Run { digest, row, triples: at..at + 1, next: END }),
            });
        }
        let mut first = HashMap::with_capacity(records.len());
        for (at, run) in runs.iter_mut().enumerate().rev() {
            run.next = first.insert(run.digest, at as u32).unwrap_or(END);
        }
        Self { first, runs }
    }
}

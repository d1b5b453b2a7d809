//! What the catalog knows of a block without opening it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::archive::record::{Kind, LEAST_WEIGHT, Record};
use crate::model::{Term, Time, View};

/// The times from `first` to `last`, both included. It is empty if they are the wrong way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The earliest.
    pub first: Time,
    /// The latest.
    pub last: Time,
}

impl Span {
    /// Every time.
    pub const ALL: Self = Self { first: Time::MIN, last: Time::MAX };
    pub(in crate::archive) const NONE: Self = Self { first: Time::MAX, last: Time::MIN };

    pub(in crate::archive) fn at(time: Time) -> Self {
        Self { first: time, last: time }
    }

    /// Where a term stands in time. A time too far off for a [`Time`] could be anywhere.
    fn of_object(term: &Term) -> Self {
        let is_time =
            |view| matches!(view, View::Typed { datatype, .. } if datatype.contains("#dateTime"));
        match term.as_timestamp() {
            Some(value) => Self::at(value.time()),
            None if !term.is_resource() && term.as_number().is_none() && is_time(term.view()) => {
                Self::ALL
            }
            None => Self::NONE,
        }
    }

    pub(in crate::archive) fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub(in crate::archive) fn meet(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }

    pub(in crate::archive) fn overlaps(self, other: Self) -> bool {
        self.first.max(other.first) <= self.last.min(other.last)
    }

    pub(in crate::archive) fn contains(self, time: Time) -> bool {
        self.overlaps(Self::at(time))
    }
}

/// Counts and ranges of the records in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::archive) struct Summary {
    pub kind: Kind,
    pub records: u64,
    pub triples: u64,
    pub last_sequence: u64,
    pub starts: Span,
    pub ends: Span,
    /// The objects that are times.
    pub times: Span,
}

impl Summary {
    pub(in crate::archive) fn of(kind: Kind, records: &[Record]) -> Self {
        let mut summary = Self::empty(kind);
        for record in records {
            summary.add_record(record);
            summary.add_objects(record.event.triples().iter().map(|triple| &triple.object));
        }
        summary
    }

    pub(super) fn empty(kind: Kind) -> Self {
        let [starts, ends, times] = [Span::NONE; 3];
        Self { kind, records: 0, triples: 0, last_sequence: 0, starts, ends, times }
    }

    /// Counts a record, but for its objects.
    pub(super) fn add_record(&mut self, Record { sequence, event, .. }: &Record) {
        self.records += 1;
        self.triples += event.triples().len() as u64;
        self.last_sequence = self.last_sequence.max(*sequence);
        self.starts = self.starts.hull(Span::at(event.interval.start));
        self.ends = self.ends.hull(Span::at(event.interval.end));
    }

    pub(super) fn add_objects<'a>(&mut self, objects: impl IntoIterator<Item = &'a Term>) {
        self.times = objects.into_iter().map(Span::of_object).fold(self.times, Span::hull);
    }

    /// Roughly the sum of the records' weights.
    pub(in crate::archive) fn weight(&self) -> usize {
        (self.triples as usize).max(self.records as usize * LEAST_WEIGHT)
    }
}

/// For each stream's IRI, how many records are on it and when they end.
pub(in crate::archive) type Streams = BTreeMap<String, (u64, Span)>;

pub(in crate::archive) fn streams(records: &[Record]) -> Streams {
    let mut streams = Streams::new();
    for run in records.chunk_by(|a, b| a.event.stream == b.event.stream) {
        let iri = run[0].event.stream.as_iri().unwrap_or_default();
        let (count, ends) = streams.entry(iri.into()).or_insert((0, Span::NONE));
        *count += run.len() as u64;
        *ends =
            run.iter().map(|record| Span::at(record.event.interval.end)).fold(*ends, Span::hull);
    }
    streams
}

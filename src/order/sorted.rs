//! The lane of files whose events may be in any order.

use std::{io, iter};

use super::harvest::{self, Policy, Scatter};
use super::sorter::{Records, Sorter};
use super::{Batch, FeedError, Lane, Prepare, ahead, gather};
use crate::model::{Event, Time};
use crate::read::codec::{Stored, damaged};
use crate::read::source::Source;
use crate::read::{Reject, SetAside, Unused};

/// The first part of the key of a reject, which is thus given out before all events.
const REJECT: i64 = i64::MIN;

/// Sorts when the first batch is asked for.
pub(super) fn lane<T: Send + 'static>(source: Source, prepare: Prepare<T>) -> Lane<T> {
    Box::new(
        iter::once_with(move || sort(&source).and_then(|pile| pile.lane(&source, prepare)))
            .flat_map(|lane| lane.unwrap_or_else(|error| Box::new(iter::once(Err(error))))),
    )
}

fn sort(source: &Source) -> Result<Pile, FeedError> {
    match source.may_have_graphs().then(|| sort_whole_events(source)) {
        None | Some(Err(FeedError::Restart)) => gather::gather(source),
        Some(outcome) => outcome,
    }
}

/// An event as it is stored.
struct Encoded(Time, Vec<u8>);

/// The quick way, which fails with [`FeedError::Restart`] unless each event is in one place.
fn sort_whole_events(source: &Source) -> Result<Pile, FeedError> {
    let encode = |event: Event| {
        let mut bytes = Vec::with_capacity(64 + 48 * event.asserted().len());
        event.encode(&mut bytes);
        Encoded(event.interval.end, bytes)
    };
    let (mut pile, mut position) = (Pile::new(source), 0);
    // Open events are seen apart, so only once they are sorted can two of them prove to be one.
    let mut open_names = Sorter::new(4 * source.peers);
    for harvest in
        harvest::all(source, Policy { prepare: Box::new(encode), scatter: Scatter::Restart })
    {
        let harvest = harvest?;
        for (Encoded(end, event), stamp) in harvest.batch.events.iter().zip(&harvest.stamps) {
            position += 1;
            pile.sorter.push((end.0, 0, position), |bytes| bytes.extend_from_slice(event))?;
            if stamp.open_name != 0 {
                open_names.push((end.0, stamp.open_name, harvest.document.ordinal), |_| {})?;
            }
        }
        pile.set_aside(harvest.batch.set_aside, harvest.document.ordinal)?;
    }
    let (mut open_names, mut previous) = (open_names.finish()?, None);
    while let Some(key) = open_names.next(|key, _| key)? {
        if previous.replace(key) == Some(key) {
            return Err(FeedError::Restart);
        }
    }
    Ok(pile)
}

/// All that an input gave, on its way into stream order.
pub(super) struct Pile {
    sorter: Sorter,
    rejects: u64,
    unused: SetAside,
}

impl Pile {
    pub(super) fn new(source: &Source) -> Self {
        Self { sorter: Sorter::new(source.peers), rejects: 0, unused: SetAside::default() }
    }

    /// Adds an event from a `line` of a `document`. Those of one line go by their `position`.
    pub(super) fn event(
        &mut self,
        event: &Event,
        document: u64,
        line: u64,
        position: u64,
    ) -> io::Result<()> {
        self.sorter.push((event.interval.end.0, place(document, line), position), |bytes| {
            event.encode(bytes)
        })
    }

    pub(super) fn reject(&mut self, reject: &Reject, document: u64) -> io::Result<()> {
        self.rejects += 1;
        let record = postcard::to_stdvec(reject).map_err(io::Error::other)?;
        self.sorter.push((REJECT, place(document, reject.line), self.rejects), |bytes| {
            bytes.extend(record)
        })
    }

    pub(super) fn unused(&mut self, unused: Option<Unused>) {
        unused.into_iter().for_each(|unused| self.unused.count(unused));
    }

    fn set_aside(&mut self, set_aside: SetAside, document: u64) -> io::Result<()> {
        self.unused(set_aside.unused);
        set_aside.rejects.iter().try_for_each(|reject| self.reject(reject, document))
    }

    fn lane<T: Send + 'static>(
        self,
        source: &Source,
        prepare: Prepare<T>,
    ) -> Result<Lane<T>, FeedError> {
        let mut sorted = self.sorter.finish()?;
        // Stored events are about half the size of their text.
        let size = source.chunk_bytes / 2 + 1;
        let parts = iter::from_fn(move || sorted.take(size).transpose());
        let batches =
            ahead::map(parts, source.peers, move |records| Ok(decode(&records?, &prepare)?));
        Ok(Box::new(batches.chain([Ok(Batch { events: Vec::new(), set_aside: self.unused })])))
    }
}

/// A number that orders the lines of all documents of an input.
fn place(document: u64, line: u64) -> u64 {
    document << 40 | line
}

fn decode<T>(records: &Records, prepare: &Prepare<T>) -> io::Result<Batch<T>> {
    let mut batch = Batch { events: Vec::with_capacity(records.iter().len()), ..Batch::default() };
    for (key, record) in records.iter() {
        match key.0 {
            REJECT => {
                batch.set_aside.rejects.push(postcard::from_bytes(record).map_err(|_| damaged())?)
            }
            _ => batch.events.push(prepare(Event::decode(record)?)),
        }
    }
    Ok(batch)
}

//! Events and rejects on their way through the external sort.

use std::{io, iter};

use super::harvest::{Harvest, Policy, Scatter};
use super::sorter::{Records, Sorter};
use super::{Batch, FeedError, Lane, Prepare, ahead};
use crate::model::{Event, Time, binary};
use crate::read::codec::{Stored, damaged};
use crate::read::source::Source;
use crate::read::{Reject, SetAside};

/// The first part of the key of a reject, which is thus given out before all events.
const REJECT: i64 = i64::MIN;

/// An event as it is stored.
pub(super) struct Encoded(pub(super) Time, pub(super) Vec<u8>);

impl Encoded {
    pub(super) fn policy() -> Policy<Self> {
        let encode = |event: Event| {
            let mut bytes = Vec::with_capacity(64 + 48 * event.asserted().len());
            event.encode(&mut bytes);
            Self(event.interval.end, bytes)
        };
        Policy { prepare: Box::new(encode), scatter: Scatter::Restart }
    }
}

/// All that an input gave, on its way into stream order.
pub(super) struct Pile {
    sorter: Sorter,
    count: u64,
    /// What was set aside, but for the rejects, which are in the sorter.
    pub(super) rest: SetAside,
}

impl Pile {
    pub(super) fn new(source: &Source) -> Self {
        Self { sorter: Sorter::new(source.peers), count: 0, rest: SetAside::default() }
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
        self.count += 1;
        self.sorter.push((REJECT, place(document, reject.line), self.count), |bytes| {
            binary::append(reject, bytes)
        })
    }

    pub(super) fn harvest(&mut self, harvest: Harvest<Encoded>) -> io::Result<()> {
        let document = harvest.document.ordinal;
        for (Encoded(end, event), stamp) in harvest.batch.events.iter().zip(&harvest.stamps) {
            self.count += 1;
            self.sorter.push((end.0, place(document, stamp.line), self.count), |bytes| {
                bytes.extend_from_slice(event)
            })?;
        }
        self.set_aside(harvest.batch.set_aside, document)
    }

    pub(super) fn set_aside(&mut self, mut set_aside: SetAside, document: u64) -> io::Result<()> {
        set_aside.rejects.drain(..).try_for_each(|reject| self.reject(&reject, document))?;
        self.rest.extend(set_aside);
        Ok(())
    }

    /// Gives out all in stream order.
    pub(super) fn lane<T: Send + 'static>(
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
        Ok(Box::new(batches.chain([Ok(Batch { events: Vec::new(), set_aside: self.rest })])))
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

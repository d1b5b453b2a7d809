//! The lanes of a file's stripes.

use std::iter;

use super::Placed;
use crate::model::{Event, mix};
use crate::order::checked::Order;
use crate::order::harvest::handover::{self, Reaped};
use crate::order::harvest::{Policy, Scatter, Stamp};
use crate::order::pile::Encoded;
use crate::order::sorter::{Records, Sorter};
use crate::order::{Batch, FeedError, Lane, Prepare, Timed, ahead};
use crate::read::codec::{Stored, damaged};
use crate::read::source::{Deal, Source};

/// Passes events on as they come, and stops at the first that is out of order.
pub(super) fn checked<T: Timed + Send + 'static>(
    source: &Source,
    deal: Deal,
    may_restart: bool,
    prepare: impl Fn(Event) -> Placed<T> + Send + Sync + 'static,
) -> Lane<Placed<T>> {
    let scatter = if may_restart { Scatter::Restart } else { Scatter::Settle };
    let policy = Policy { prepare: Box::new(prepare), scatter };
    let mut order = Order::default();
    Box::new(handover::shared(source, deal, policy).map(move |reaped| {
        let Reaped { mut harvest, rank, ranges } = reaped?;
        order.check(&harvest).map_err(|disorder| match may_restart {
            true => FeedError::Restart,
            false => handover::renumbered(disorder, ranges.as_deref()),
        })?;
        for (event, stamp) in harvest.batch.events.iter_mut().zip(&harvest.stamps) {
            event.rank = rank;
            event.open_name = if may_restart { open_name(stamp, rank) } else { 0 };
        }
        Ok(harvest.batch)
    }))
}

/// Gives what was set aside while it sorts, and then the events.
pub(super) fn sorted<T: Send + 'static>(
    source: &Source,
    deal: Deal,
    prepare: Prepare<T>,
) -> Lane<Placed<T>> {
    let mut harvests = handover::shared(source, deal, Encoded::policy());
    let (peers, part_bytes) = (source.peers, source.chunk_bytes / 2 + 1);
    let (mut sorter, mut count) = (Some(Sorter::new(peers)), 0);
    let mut batches: Lane<Placed<T>> = Box::new(iter::empty());
    let mut next = move || {
        let Some(filling) = &mut sorter else { return batches.next().transpose() };
        let Some(Reaped { harvest, rank, .. }) = harvests.next().transpose()? else {
            let (mut sorted, prepare) =
                (sorter.take().map(Sorter::finish).transpose()?, prepare.clone());
            let parts = iter::from_fn(move || sorted.as_mut()?.take(part_bytes).transpose());
            batches = ahead::map(parts, peers, move |records| decode(&records?, &prepare));
            return Ok(Some(Batch::default()));
        };
        for (Encoded(end, event), stamp) in harvest.batch.events.iter().zip(&harvest.stamps) {
            count += 1;
            filling.push((end.0, rank, count), |bytes| {
                bytes.extend(open_name(stamp, rank).to_le_bytes());
                bytes.extend_from_slice(event);
            })?;
        }
        Ok(Some(Batch { events: Vec::new(), set_aside: harvest.batch.set_aside }))
    };
    Box::new(iter::from_fn(move || next().transpose()))
}

fn decode<T>(records: &Records, prepare: &Prepare<T>) -> Result<Batch<Placed<T>>, FeedError> {
    let events = records.iter().map(|((_, rank, _), record)| {
        let (open_name, event) = record.split_first_chunk().ok_or_else(damaged)?;
        let item = prepare(Event::decode(event)?);
        Ok(Placed { rank, open_name: u64::from_le_bytes(*open_name), item })
    });
    Ok(Batch { events: events.collect::<Result<_, FeedError>>()?, ..Batch::default() })
}

/// Graphs of different documents are different events, whatever their names.
fn open_name(stamp: &Stamp, rank: u64) -> u64 {
    if stamp.open_name == 0 { 0 } else { mix(stamp.open_name, rank >> u32::BITS).max(1) }
}

//! The lane of a pipe, which can be read only once and may never end.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{self, Instant};

use rayon::prelude::*;

use super::ahead::Arrivals;
use super::checked::Order;
use super::harvest::{Harvest, Parsed, Policy, Scatter, Seams};
use super::{Batch, FeedError, Lane, Prepare};
use crate::model::{Duration, Event, Time};
use crate::read::source::Source;
use crate::read::{ReadError, SetAside};

/// A shorter pause may be only the writer's time slice.
const SHORTEST_PAUSE: time::Duration = time::Duration::from_millis(200);
/// A batch is given out when it has so many events, even if more are ready.
const BATCH_EVENTS: usize = 4096;

/// Past so many, the earliest events wait no longer, which bounds the memory of a burst.
const MOST_HELD: usize = 1 << 18;

/// Without a `max_delay`, the pipe must be in order.
pub(super) fn lane<T: Send + 'static>(
    source: &Source,
    max_delay: Option<Duration>,
    prepare: Prepare<T>,
) -> Lane<T> {
    let policy = Arc::new(Policy { prepare: Box::new(|event| event), scatter: Scatter::Settle });
    let seams = Seams::new(policy.clone());
    let live = Live {
        arrivals: Some(arrivals(source, policy)),
        seams,
        order: max_delay.is_none().then(Order::default),
        buffer: Buffer::new(max_delay.unwrap_or(Duration::ZERO)),
        last_arrival: None,
    };
    Box::new(live.map(move |batch| {
        let Batch { events, set_aside } = batch?;
        Ok(Batch {
            events: events.into_par_iter().with_min_len(256).map(&*prepare).collect(),
            set_aside,
        })
    }))
}

fn arrivals(
    source: &Source,
    policy: Arc<Policy<Event>>,
) -> Arrivals<Result<Parsed<Event>, ReadError>> {
    #[cfg(feature = "kafka")]
    if let Some(messages) = source.messages() {
        let source = source.clone();
        return Arrivals::new(messages, move |it| Ok(Parsed::of_messages(it?, &source, &policy)));
    }
    Arrivals::new(source.chunks(), move |chunk| Ok(Parsed::new(&chunk?, &policy)))
}

struct Live {
    /// `None` once the pipe has ended.
    arrivals: Option<Arrivals<Result<Parsed<Event>, ReadError>>>,
    seams: Seams<Event>,
    order: Option<Order>,
    buffer: Buffer,
    /// `None` if nothing has come since the last pause.
    last_arrival: Option<Instant>,
}

impl Live {
    /// Takes what comes within `patience`, and tells whether anything did.
    fn receive(&mut self, patience: time::Duration) -> Result<bool, FeedError> {
        let Some(arrivals) = &self.arrivals else { return Ok(false) };
        match arrivals.next(patience) {
            Ok(parsed) => {
                self.last_arrival = Some(Instant::now());
                let mut harvests = self.seams.join(parsed?)?;
                harvests.extend(self.seams.flush(false)?);
                harvests.into_iter().try_for_each(|harvest| self.admit(harvest))?;
                return Ok(true);
            }
            Err(RecvTimeoutError::Disconnected) => self.arrivals = None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        Ok(false)
    }

    fn admit(&mut self, harvest: Harvest<Event>) -> Result<(), FeedError> {
        self.order.as_mut().map_or(Ok(()), |order| order.check(&harvest))?;
        self.buffer.admit(harvest);
        Ok(())
    }

    fn batch(&mut self) -> Result<Batch<Event>, FeedError> {
        let delay =
            time::Duration::from_micros(self.buffer.delay.0.unsigned_abs()).max(SHORTEST_PAUSE);
        let patience =
            self.last_arrival.map_or(time::Duration::MAX, |at| delay.saturating_sub(at.elapsed()));
        let has_paused = !self.receive(patience)?;
        let held = self.buffer.held.len();
        while self.buffer.held.len() < held + BATCH_EVENTS
            && self.buffer.set_aside.rejects.len() < BATCH_EVENTS
            && self.receive(time::Duration::ZERO)?
        {}
        if has_paused {
            self.last_arrival = None;
            self.seams.flush(true)?.map_or(Ok(()), |harvest| self.admit(harvest))?;
        }
        Ok(self.buffer.release(has_paused || self.arrivals.is_none()))
    }
}

impl Iterator for Live {
    type Item = Result<Batch<Event>, FeedError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.arrivals.is_some().then(|| self.batch())
    }
}

/// Holds each event until one that is later by the delay has come, or the pipe has been silent
/// for that long.
struct Buffer {
    delay: Duration,
    /// In stream order, between batches.
    held: VecDeque<Event>,
    /// Where `held` may have fallen out of order.
    earliest_straggler: Option<Time>,
    latest: Time,
    /// An event that ends earlier is late.
    watermark: Time,
    set_aside: SetAside,
}

impl Buffer {
    fn new(delay: Duration) -> Self {
        Self {
            delay,
            held: VecDeque::new(),
            earliest_straggler: None,
            latest: Time::MIN,
            watermark: Time::MIN,
            set_aside: SetAside::default(),
        }
    }

    fn admit(&mut self, harvest: Harvest<Event>) {
        self.set_aside.extend(harvest.batch.set_aside);
        for (event, stamp) in harvest.batch.events.into_iter().zip(harvest.stamps) {
            let end = event.interval.end;
            if end < self.watermark {
                let reason = format!(
                    "the event {} is late: it ends at {end}, and the stream has moved on to {}; \
                     raise --max-delay, or read from a file",
                    event.name, self.watermark
                );
                self.set_aside
                    .rejects
                    .push(harvest.document.reject_event(stamp.line, reason, &event));
                continue;
            }
            if end < self.latest {
                self.earliest_straggler =
                    Some(self.earliest_straggler.map_or(end, |other| other.min(end)));
            }
            self.latest = self.latest.max(end);
            self.watermark = self.watermark.max(end - self.delay);
            self.held.push_back(event);
        }
    }

    fn release(&mut self, everything: bool) -> Batch<Event> {
        if let Some(earliest) = self.earliest_straggler.take() {
            let held = self.held.make_contiguous();
            let in_place = held.partition_point(|event| event.interval.end < earliest);
            held[in_place..].sort_by_key(|event| event.interval.end);
        }
        if everything {
            self.watermark = self.latest;
        } else if let Some(excess) = self.held.len().checked_sub(MOST_HELD) {
            self.watermark = self.watermark.max(self.held[excess].interval.end);
        }
        let count = self.held.partition_point(|event| event.interval.end <= self.watermark);
        Batch {
            events: self.held.drain(..count).collect(),
            set_aside: mem::take(&mut self.set_aside),
        }
    }
}

//! Puts a pipe's events in order, as far as a delay allows.

use std::collections::VecDeque;
use std::mem;

use super::Batch;
use super::harvest::Harvest;
use crate::model::{Duration, Event, Time};
use crate::read::SetAside;

/// Past so many, the earliest events wait no longer, which bounds the memory of a burst.
const MOST_HELD: usize = 1 << 18;

/// Holds each event until one that is later by the delay has come, or the pipe has been silent
/// for that long.
pub(super) struct Buffer {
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
    pub(super) fn new(delay: Duration) -> Self {
        Self {
            delay,
            held: VecDeque::new(),
            earliest_straggler: None,
            latest: Time::MIN,
            watermark: Time::MIN,
            set_aside: SetAside::default(),
        }
    }

    pub(super) fn delay(&self) -> Duration {
        self.delay
    }

    pub(super) fn events(&self) -> usize {
        self.held.len()
    }

    pub(super) fn rejects(&self) -> usize {
        self.set_aside.rejects.len()
    }

    pub(super) fn admit(&mut self, harvest: Harvest<Event>) {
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

    /// The events that need wait no longer, or else `everything`.
    pub(super) fn release(&mut self, everything: bool) -> Batch<Event> {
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

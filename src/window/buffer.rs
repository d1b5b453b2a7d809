//! The events of one window, and when it closes.

use std::collections::VecDeque;
use std::collections::vec_deque::Iter;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::language::syntax::Extent;
use crate::model::{Duration, Event, Interval, Time};

#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub event: Arc<Event>,
    /// Events of one pane leave the window together. Later events never have an earlier pane.
    pub pane: i64,
    /// Its end; or for another query's result that came late, the earliest time still open.
    time: Time,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Buffer {
    /// The content at the latest close, then the events since.
    events: VecDeque<Held>,
    shown: usize,
    /// How many events have left, which numbers those that are here.
    left: u64,
    bounds: Option<Interval>,
    /// For a count window: the weight of all events so far, and of those before the first one here.
    weight: u64,
    weight_left: u64,
    /// The triples of the events here, and one for each event.
    triples: usize,
}

/// The events at a window's latest close.
#[derive(Clone, Copy)]
pub(super) struct Closed<'a>(&'a Buffer);

impl<'a> Closed<'a> {
    pub fn is_empty(self) -> bool {
        self.0.shown == 0
    }

    pub fn events(self) -> Iter<'a, Held> {
        self.0.events.range(..self.0.shown)
    }

    /// The numbers of the events, counted from the window's first ever.
    pub fn numbers(self) -> std::ops::Range<u64> {
        self.0.left..self.0.left + self.0.shown as u64
    }

    pub fn bounds(self) -> Option<Interval> {
        self.0.bounds
    }
}

/// The first multiple of `step` after `time`.
fn after(time: Time, step: Duration) -> Time {
    Time(time.0.div_euclid(step.0).saturating_add(1).saturating_mul(step.0))
}

fn weight(event: &Event, of_triples: bool) -> u64 {
    if of_triples { event.asserted().len() as u64 } else { 1 }
}

impl Buffer {
    pub fn content(&self) -> Closed<'_> {
        Closed(self)
    }

    pub fn triples(&self) -> usize {
        self.triples
    }

    pub fn is_idle(&self) -> bool {
        self.events.is_empty()
    }

    /// Whether a new buffer would behave the same.
    pub fn is_spent(&self) -> bool {
        self.is_idle() && self.weight == 0
    }

    /// Takes an event, and says whether that closes the window.
    pub fn add(&mut self, extent: Extent, event: Arc<Event>) -> bool {
        let open_from = self
            .events
            .back()
            .map(|last| last.time)
            .max(self.bounds.filter(|_| extent.is_timed()).map(|bounds| bounds.end));
        let (time, number) = (
            event.interval.end.max(open_from.unwrap_or(Time::MIN)),
            self.left as i64 + self.events.len() as i64,
        );
        let pane = match extent {
            Extent::Time { from, step, .. } => (time + from).0.div_euclid(step.0),
            Extent::Count { step, of_triples: false, .. } => number / i64::from(step),
            Extent::Count { .. } | Extent::Session(_) => number,
        };
        self.triples += event.triples().len() + 1;
        let Extent::Count { size, step, of_triples } = extent else {
            self.events.push_back(Held { event, pane, time });
            return false;
        };

        let closes_by =
            |weight: u64| weight.checked_sub(size.into()).map(|excess| excess / u64::from(step));
        let before = closes_by(self.weight);
        self.weight += weight(&event, of_triples);
        self.events.push_back(Held { event, pane, time });
        if closes_by(self.weight) == before {
            return false;
        }
        // The content is the fewest last events that weigh enough.
        while let Some(first) = self
            .events
            .front()
            .map(|first| weight(&first.event, of_triples))
            .filter(|first| self.weight - self.weight_left - first >= size.into())
        {
            self.weight_left += first;
            self.drop_first(1);
        }
        self.show(self.events.len(), time);
        true
    }

    /// When it closes next after `now`. Unless the query `is_lively`, closes with no events are skipped.
    pub fn next_close(&self, extent: Extent, now: Time, is_lively: bool) -> Option<Time> {
        match extent {
            Extent::Time { to, step, .. } => {
                let closed = self.bounds.map_or(Time::MIN, |bounds| bounds.end + to);
                let first = self
                    .events
                    .front()
                    .map(|first| after(first.time + to, step))
                    .filter(|_| !is_lively);
                first
                    .or(is_lively.then(|| after(now, step)))
                    .map(|next| next.max(after(closed, step)))
            }
            Extent::Session(gap) => {
                self.events.range(self.shown..).next_back().map(|last| last.time + gap)
            }
            Extent::Count { .. } => None,
        }
    }

    /// Whether some close after the latest will hold an event that is here.
    pub fn has_more_closes(&self, extent: Extent) -> bool {
        match (extent, self.events.back()) {
            (Extent::Time { to, step, .. }, Some(last)) => {
                self.bounds.is_none_or(|bounds| last.pane > (bounds.end + to).0.div_euclid(step.0))
            }
            (Extent::Session(_), _) => self.events.len() > self.shown,
            _ => false,
        }
    }

    /// Closes the window, if this is a time at which it does.
    pub fn close(&mut self, extent: Extent, now: Time) {
        match extent {
            Extent::Time { from, to, step } if now.0.rem_euclid(step.0) == 0 => {
                let bounds = Interval { start: now - from, end: now - to };
                self.drop_first(self.events.partition_point(|held| held.time < bounds.start));
                self.shown = self.events.partition_point(|held| held.time < bounds.end);
                self.bounds = Some(bounds);
            }
            Extent::Session(_) if self.next_close(extent, now, false) == Some(now) => {
                self.drop_first(self.shown);
                self.show(self.events.len(), now);
            }
            _ => {}
        }
    }

    /// Drops a content that has been evaluated and that the next will not overlap.
    pub fn release(&mut self, extent: Extent) {
        match extent {
            Extent::Session(_) => self.drop_first(self.shown),
            Extent::Count { size, step, of_triples: false } if size == step => {
                *self = Self { left: self.left + self.shown as u64, ..Self::default() }
            }
            Extent::Count { .. } | Extent::Time { .. } => {}
        }
    }

    fn show(&mut self, count: usize, end: Time) {
        self.shown = count;
        self.bounds = Some(Interval {
            start: self.events.front().map_or(end, |first| first.event.interval.start),
            end,
        });
    }

    fn drop_first(&mut self, count: usize) {
        self.triples -=
            self.events.drain(..count).map(|held| held.event.triples().len() + 1).sum::<usize>();
        self.left += count as u64;
        self.shown = self.shown.saturating_sub(count);
    }
}

//! The events of one window, and when it closes.

use std::collections::VecDeque;
use std::collections::vec_deque::Iter;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::language::syntax::Extent;
use crate::model::{Duration, Event, Interval, Time};

/// The pane of a solution that never expires.
pub(super) const FOREVER: i64 = i64::MAX;

#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub event: Arc<Event>,
    /// Events of one pane leave the window together. Later events never have an earlier pane.
    pub pane: i64,
    /// Its end; or for another query's held match, when it was reported.
    time: Time,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Buffer {
    /// The content at the latest close, then the events since.
    events: VecDeque<Held>,
    shown: usize,
    /// How many events have left, which numbers those that are here.
    left: u64,
    /// For a count or session window, the span of its content.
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

    /// The events from one number on, with their numbers.
    pub fn since(self, first: u64) -> impl Iterator<Item = (u64, &'a Held)> + Clone {
        let known = first.saturating_sub(self.0.left).min(self.0.shown as u64);
        (self.0.left + known..).zip(self.0.events.range(known as usize..self.0.shown))
    }

    /// What belongs to an earlier pane has expired.
    pub fn first_pane(self) -> i64 {
        self.events().next().map_or(FOREVER, |first| first.pane)
    }

    pub fn bounds(self, extent: Extent, now: Time) -> Option<Interval> {
        let Extent::Time { from, to, step } = extent else { return self.0.bounds };
        // The latest close may have been skipped.
        let close = now - Duration(now.0.rem_euclid(step.0));
        Some(Interval { start: close - from, end: close - to })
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
    pub fn add(&mut self, extent: Extent, event: Arc<Event>, time: Time) -> bool {
        let number = self.left as i64 + self.events.len() as i64;
        let pane = match extent {
            Extent::Time { from, step, .. } => (time + from).0.div_euclid(step.0),
            Extent::Count { step, of_triples: false, .. } => number / i64::from(step),
            Extent::Count { .. } | Extent::Session(_) => number,
        };
        // Windows that are shorter than their step leave gaps.
        if let Extent::Time { to, step, .. } = extent
            && pane == (time + to).0.div_euclid(step.0)
        {
            return false;
        }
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

    /// When it closes next after `now`. With `skips_empty`, only a close that has events counts.
    pub fn next_close(&self, extent: Extent, now: Time, skips_empty: bool) -> Option<Time> {
        match extent {
            Extent::Time { to, step, .. } if skips_empty => {
                Some(after(now.max(self.events.front()?.time + to), step))
            }
            Extent::Time { step, .. } => Some(after(now, step)),
            Extent::Session(gap) => Some(self.events.range(self.shown..).next_back()?.time + gap),
            Extent::Count { .. } => None,
        }
    }

    /// Whether some close after `now` will hold an event that is here.
    pub fn has_more_closes(&self, extent: Extent, now: Time) -> bool {
        match (extent, self.events.back()) {
            (Extent::Time { step, .. }, Some(last)) => last.pane > now.0.div_euclid(step.0),
            (Extent::Session(_), _) => self.events.len() > self.shown,
            _ => false,
        }
    }

    /// Closes the window, if this is a time at which it does.
    pub fn close(&mut self, extent: Extent, now: Time) {
        match extent {
            Extent::Time { from, to, step } if now.0.rem_euclid(step.0) == 0 => {
                self.drop_first(self.events.partition_point(|held| held.time < now - from));
                self.shown = self.events.partition_point(|held| held.time < now - to);
            }
            Extent::Session(_) if self.next_close(extent, now, true) == Some(now) => {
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
            Extent::Time { from, to, step } if from.0 - to.0 <= step.0 => {
                self.drop_first(self.shown)
            }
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

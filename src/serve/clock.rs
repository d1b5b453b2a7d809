//! When events stop waiting for stragglers. The wall clock is an argument here, and never read.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Event, Time};

/// Past so many triples the earliest events wait no longer, which bounds the memory of a burst.
const MOST_HELD: usize = 1 << 21;

/// How the clock moves.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How far an event may lag behind the latest one.
    pub max_delay: Duration,
    /// After this long a silence, the clock moves on with the wall clock.
    pub idle: Duration,
    /// An event that is further ahead than this moves the clock only if the next one agrees.
    pub max_leap: Duration,
    /// Whether event time may run ahead of the wall clock.
    pub is_simulated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Clock {
    /// An event that ends earlier is late.
    pub watermark: Time,
    /// The latest end that has been believed.
    pub latest: Option<Time>,
    /// The end of the last event, if it was too far ahead to be believed.
    leap: Option<Time>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { watermark: Time::MIN, latest: None, leap: None }
    }
}

impl Clock {
    /// `None` before the first event.
    pub fn time(&self) -> Option<Time> {
        (self.watermark > Time::MIN).then_some(self.watermark)
    }

    /// The latest end that an event may have, so as not to be set aside as early.
    pub fn horizon(&self, now: Time, held: &Held, timing: &Timing) -> Time {
        let room = if held.excess().is_some() { Duration::ZERO } else { timing.max_leap };
        match timing.is_simulated {
            true if held.excess().is_none() => Time::MAX,
            true => self.watermark + timing.max_leap,
            false => now + room,
        }
    }

    /// Takes note of an event that is not late, and says whether it was believed.
    pub fn observe(&mut self, end: Time, now: Time, timing: &Timing) -> bool {
        let end = if timing.is_simulated { end } else { end.min(now) };
        if let Some(earlier) = self.leap.take().filter(|_| self.is_leap(end, timing)) {
            self.latest = self.latest.max(Some(earlier.min(end)));
        }
        match self.is_leap(end, timing) {
            true => self.leap = Some(end),
            false => self.latest = self.latest.max(Some(end)),
        }
        self.leap.is_none()
    }

    /// Follows the latest event, but none that ends after `ceiling`.
    pub fn follow(&mut self, ceiling: Time, timing: &Timing) {
        if let Some(latest) = self.latest {
            self.watermark = self.watermark.max(latest.min(ceiling) - timing.max_delay);
        }
    }

    /// Moves on after a silence, from the latest event at the pace of the wall clock.
    pub fn idle(&mut self, silence: Duration, timing: &Timing) {
        if let Some(latest) = self.latest.filter(|_| silence >= timing.idle) {
            self.watermark = self.watermark.max(latest + silence - timing.idle);
        }
    }

    /// Lets the events that there is no room for go, as far as they have been believed.
    pub fn make_room(&mut self, held: &Held) {
        if let (Some(end), Some(latest)) = (held.excess(), self.latest) {
            self.watermark = self.watermark.max(end.min(latest));
        }
    }

    /// Moves on to a time, as if an event had ended there and the wait were over.
    pub fn jump(&mut self, time: Time) {
        self.watermark = self.watermark.max(time);
        self.latest = self.latest.max(Some(self.watermark));
    }

    fn is_leap(&self, end: Time, timing: &Timing) -> bool {
        self.latest.is_some_and(|latest| end > latest.max(self.watermark) + timing.max_leap)
    }
}

/// The events that the clock has not reached, in stream order.
#[derive(Default)]
pub(super) struct Held {
    events: VecDeque<Event>,
    weight: usize,
}

/// Its triples, with a long string counting as several.
pub(super) fn weight(event: &Event) -> usize {
    let text = event.asserted().iter().filter_map(|triple| triple.object.as_string());
    1 + event.asserted().len() + text.map(str::len).sum::<usize>() / 64
}

impl Held {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter()
    }

    /// Adds events that are in stream order among themselves. Ties go by arrival.
    pub fn add(&mut self, events: Vec<Event>) {
        let Some(first) = events.first().map(|event| event.interval.end) else { return };
        self.weight += events.iter().map(weight).sum::<usize>();
        let in_place = self.events.partition_point(|event| event.interval.end <= first);
        if in_place == self.events.len() {
            return self.events.extend(events);
        }
        let mut rest: Vec<Event> = self.events.drain(in_place..).chain(events).collect();
        rest.sort_by_key(|event| event.interval.end);
        self.events.extend(rest);
    }

    pub fn release(&mut self, watermark: Time) -> Vec<Event> {
        let count = self.events.partition_point(|event| event.interval.end <= watermark);
        let due: Vec<Event> = self.events.drain(..count).collect();
        self.weight -= due.iter().map(weight).sum::<usize>();
        due
    }

    /// The end of the last event that must go for the others to fit.
    fn excess(&self) -> Option<Time> {
        let mut over = self.weight.checked_sub(MOST_HELD)?;
        let is_last =
            |event: &&Event| over.checked_sub(weight(event)).inspect(|&left| over = left).is_none();
        self.events.iter().find(is_last).map(|event| event.interval.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing {
        max_delay: Duration::seconds(5),
        idle: Duration::seconds(5),
        max_leap: Duration::seconds(100),
        is_simulated: false,
    };

    fn second(n: i64) -> Time {
        Time(0) + Duration::seconds(n)
    }

    fn after(ends: &[i64], now: i64) -> Clock {
        let mut clock = Clock::default();
        ends.iter().for_each(|&end| _ = clock.observe(second(end), second(now), &TIMING));
        clock.follow(Time::MAX, &TIMING);
        clock
    }

    #[test]
    fn follows_the_latest_event_less_the_delay() {
        assert_eq!(after(&[10, 30, 27], 9000).watermark, second(25));
    }

    #[test]
    fn a_leap_counts_only_if_the_next_event_agrees() {
        assert_eq!(after(&[10, 5000, 11, 6000], 9000).watermark, second(6));
        assert_eq!(after(&[10, 5000, 5001], 9000).watermark, second(4996));
        assert_eq!(after(&[10, 8000, 500], 9000).watermark, second(495));
    }

    #[test]
    fn never_passes_the_wall_clock() {
        assert_eq!(after(&[10, 70, 71], 20).watermark, second(15));
    }

    #[test]
    fn moves_on_in_a_silence() {
        let mut clock = after(&[10], 9000);
        clock.idle(Duration::seconds(4), &TIMING);
        assert_eq!(clock.watermark, second(5));
        clock.idle(Duration::seconds(65), &TIMING);
        assert_eq!(clock.watermark, second(70));
    }
}

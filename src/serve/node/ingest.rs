//! Takes events and the passing of time.

use std::fs::File;
use std::time::Instant;

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::journal::{Mark, Packed, Step, mark_name};
use super::{Node, now};
use crate::archive::Span;
use crate::model::{Duration, Event, Time};
use crate::output::{Format, Writer};
use crate::serve::ServeError;
use crate::serve::refusal::{Failure, Refusal};

/// The file in the folder that late and early events are kept in.
const SET_ASIDE: &str = "set-aside.nq";
/// How many idempotency keys are remembered. They are on disk, not in memory.
const KEYS: u64 = 1_000_000;

/// The events of one request, in stream order.
pub(in crate::serve) struct Delivery {
    events: Vec<Event>,
    packed: Packed,
    /// Hashes of the idempotency key and of the body.
    key: Option<(u128, u64)>,
    mark: Option<Mark>,
}

impl Delivery {
    pub fn new(events: Vec<Event>, key: Option<(u128, u64)>) -> Self {
        Self { packed: Packed::new(&events), events, key, mark: None }
    }

    /// A mark alone, which shares a commit as events do.
    pub fn marking(mark: Mark) -> Self {
        Self { events: Vec::new(), packed: Packed::default(), key: None, mark: Some(mark) }
    }

    pub fn with(self, mark: Option<Mark>) -> Self {
        Self { mark, ..self }
    }

    /// When its last event ends.
    pub fn end(&self) -> Option<Time> {
        self.events.last().map(|event| event.interval.end)
    }
}

/// What became of a request's events.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::serve) struct Receipt {
    pub accepted: u64,
    pub late: u64,
    pub early: u64,
    /// Whether the idempotency key had been used, so that nothing was added.
    pub repeated: bool,
    pub warnings: Vec<String>,
}

impl Node {
    /// Takes a request's events. They are safe after the next commit.
    pub(super) fn deliver(&mut self, delivery: Delivery) -> Result<Receipt, Failure> {
        let Delivery { mut events, packed, key, mark } = delivery;
        mark.into_iter().for_each(|mark| self.journal.mark(mark));
        if events.is_empty() && key.is_none() {
            return Ok(Receipt::default());
        }
        if let Some(receipt) = key.map(|key| self.recall(key)).transpose()?.flatten() {
            return Ok(receipt);
        }
        let (now, timing) = (now(), self.options.timing);
        let last = self.clock.horizon(now, &self.held, &timing).max(self.clock.watermark);
        let ends = Span { first: self.clock.watermark, last };
        let early = events.split_off(events.partition_point(|event| event.interval.end <= last));
        let count = events.partition_point(|event| event.interval.end < ends.first);
        let late: Vec<Event> = events.drain(..count).collect();
        let mut receipt = self.set_aside(&late, &early)?;

        let mut is_heard = false;
        for event in &events {
            is_heard |= self.clock.observe(event.interval.end, now, &timing);
        }
        self.clock.follow(self.lanes.ceiling(), &timing);
        receipt.warnings.extend(events.last().and_then(|last| self.warning_of_a_leap(last)));
        receipt.accepted = events.len() as u64;
        self.counts.accepted += receipt.accepted;
        self.held.add(events);
        self.clock.make_room(&self.held);
        key.map_or(Ok(()), |key| self.remember(key, &receipt))?;
        self.traffic.add(packed.weight);
        self.record(Some((packed, ends)));
        self.release()?;
        if is_heard {
            self.heard = Instant::now();
        }
        Ok(receipt)
    }

    /// What a connector has marked under a name.
    pub fn marked<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, ServeError> {
        self.journal.get(self.recorder.archive(), &mark_name(name))
    }

    /// Lets the clock follow the sources that it waited for, and the wall clock if they are idle.
    pub(super) fn tick(&mut self) -> Result<(), ServeError> {
        let (before, ceiling, timing) = (self.clock, self.lanes.ceiling(), &self.options.timing);
        self.clock.follow(ceiling, timing);
        if ceiling == Time::MAX {
            let silence = self.lanes.listened_until().saturating_duration_since(self.heard);
            self.clock.idle(Duration(silence.as_micros() as i64), timing);
        }
        // A move that leads to nothing is implied by the next step.
        if self.clock != before && self.release()? {
            self.record(None);
        }
        Ok(())
    }

    /// Takes the sender's word that no more events will end before `time`.
    pub fn jump(&mut self, time: Time) -> Result<(), Failure> {
        let now = now();
        if !self.options.timing.is_simulated && Time(time.0 - 1) > now {
            let message = format!("it is only {now}, and the clock cannot go back from the future");
            return Err(Refusal::bad(message).with("help", "start with --simulated").into());
        }
        self.clock.jump(time);
        self.heard = Instant::now();
        self.record(None);
        self.release()?;
        Ok(self.commit()?)
    }

    fn warning_of_a_leap(&self, Event { name, interval, .. }: &Event) -> Option<String> {
        let end = interval.end;
        (end > self.clock.latest? + self.options.timing.max_leap).then(|| {
            format!("the event {name} ends at {end}, far ahead of the others, so it waits for another as late")
        })
    }

    fn record(&mut self, posted: Option<(Packed, Span)>) {
        self.journal.add(Step { posted, clock: self.clock, counts: self.counts, edit: None });
    }

    /// Keeps events that the engine cannot take, in a file that can be read again.
    fn set_aside(&mut self, late: &[Event], early: &[Event]) -> Result<Receipt, ServeError> {
        let mut receipt =
            Receipt { late: late.len() as u64, early: early.len() as u64, ..Receipt::default() };
        let mut warn = |event: &Event, reason: String| {
            let Event { name, interval, .. } = event;
            receipt.warnings.push(format!(
                "the event {name} ends at {}, {reason}; it is kept in {SET_ASIDE}",
                interval.end
            ));
        };
        if let Some(event) = late.first() {
            warn(event, format!("and the clock is at {} (see --max-delay)", self.clock.watermark));
        }
        if let Some(event) = early.first() {
            warn(event, "which is in the future (see --simulated)".into());
        }
        if receipt.warnings.is_empty() {
            return Ok(receipt);
        }
        self.counts.late += receipt.late;
        self.counts.early += receipt.early;
        let path = self.options.folder.join(SET_ASIDE);
        let append = || {
            let file = File::options().create(true).append(true).open(&path)?;
            let mut writer = Writer::for_events(file, Format::Nquads, &[])?;
            late.iter().chain(early).try_for_each(|event| writer.write_event(event))?;
            writer.finish()?.sync_data()
        };
        append().map_err(ServeError::doing(format!("write {}", path.display())))?;
        Ok(receipt)
    }

    /// The receipt of an earlier request with this key.
    fn recall(&self, (key, body): (u128, u64)) -> Result<Option<Receipt>, Failure> {
        match self.journal.get::<(u64, Receipt)>(self.recorder.archive(), &key_name(key))? {
            Some((earlier, _)) if earlier != body => {
                let message = "this Idempotency-Key was used for another body; use a new key";
                Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message).into())
            }
            known => Ok(known.map(|(_, receipt)| Receipt { repeated: true, ..receipt })),
        }
    }

    /// Keys take turns in a ring of slots, and each makes the last one in its slot be forgotten.
    fn remember(&mut self, (key, body): (u128, u64), receipt: &Receipt) -> Result<(), ServeError> {
        let slot = format!("server/slot/{:07}", self.counts.keys % KEYS);
        if let Some(oldest) = self.journal.get(self.recorder.archive(), &slot)? {
            self.journal.set(key_name(oldest), None::<&()>);
        }
        self.journal.set(slot, Some(&key));
        self.journal.set(key_name(key), Some(&(body, receipt)));
        self.counts.keys += 1;
        Ok(())
    }
}

fn key_name(key: u128) -> String {
    format!("server/key/{key:032x}")
}

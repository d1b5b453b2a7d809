//! The way in for every source: messages become events and rejects, and are on disk together with
//! the source's position before it may acknowledge them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::future::try_join_all;
use hashbrown::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::archive::unlabelled_digest;
use crate::model::{Event, Term, Time, mix};
use crate::read::{Format, Input, TimePath};
use crate::serve::connect::status::Rejected;
use crate::serve::connect::{Break, Connector, Status, blocking};
use crate::serve::intake;
use crate::serve::lanes::Lane;
use crate::serve::node::{Delivery, Mark, Receipt};
use crate::serve::refusal::Refusal;

/// For so long a source that cannot be reached is not taken to be silent.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);
/// How much is kept of a message that is too large.
const EXCERPT: usize = 4 << 10;

/// A document with any number of events.
pub(in crate::serve::connect) struct Message {
    /// Where it came from, for the operator.
    pub place: String,
    pub bytes: Bytes,
    /// Its format and where its times are, for when the settings do not say.
    pub format: Option<Format>,
    pub time_path: Option<TimePath>,
}

impl Message {
    pub fn new(place: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { place: place.into(), bytes: bytes.into(), format: None, time_path: None }
    }
}

/// How to know what has come before.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::serve::connect) enum Identity {
    /// The source does, by its position.
    #[default]
    Position,
    /// By the place and the bytes of each message.
    Content,
    /// By each event, since a document may come again with more.
    Events,
}

#[derive(Default)]
pub(in crate::serve::connect) struct Batch {
    pub messages: Vec<Message>,
    pub identity: Identity,
    /// The position after the messages.
    pub mark: Option<Mark>,
    /// Whether the source knows of more.
    pub is_behind: bool,
    /// How many messages it has left out, because they had come before.
    pub repeated: u64,
}

/// Clones share a lane.
#[derive(Clone)]
pub(in crate::serve::connect) struct Inlet {
    pub connector: Connector,
    pub format: Option<Format>,
    stream: Term,
    lane: Arc<Lane>,
}

impl Inlet {
    pub fn new(connector: Connector, stream: Term, format: Option<Format>) -> Self {
        Self { lane: connector.node.lanes.add().into(), connector, format, stream }
    }

    /// An inlet for a partition, which has a backlog of its own.
    #[cfg(feature = "kafka")]
    pub fn another_lane(&self) -> Self {
        Self::new(self.connector.clone(), self.stream.clone(), self.format)
    }

    pub fn status(&self) -> &Status {
        &self.connector.status
    }

    /// Says that the source will be out of touch for a while, or longer if it fails.
    pub fn away(&self, planned: Duration) {
        self.lane.away(planned.saturating_add(LONGEST_OUTAGE));
    }

    /// Says that the source is known to have nothing.
    pub fn silent(&self) {
        self.lane.live();
    }

    /// Answers when the batch is on disk, with the totals and the number of rejects. An empty batch
    /// says that the source is in touch.
    pub async fn take(&self, batch: Batch) -> Result<(Receipt, usize), Break> {
        let (Batch { messages, identity, mark, is_behind, repeated }, this) = (batch, self.clone());
        let (deliveries, rejects) = blocking(move || this.pack(&messages, identity, mark)).await?;
        self.lane.turn().await;
        let (status, mut total) = (self.status(), Receipt::default());
        status.repeated.fetch_add(repeated, Relaxed);
        let reached = deliveries.iter().filter_map(Delivery::end).max();
        let deliver = |delivery| self.connector.node.deliver(delivery, None);
        for receipt in try_join_all(deliveries.into_iter().map(deliver)).await? {
            if receipt.repeated {
                status.repeated.fetch_add(1, Relaxed);
                continue;
            }
            receipt.warnings.iter().for_each(|warning| status.warn(warning));
            total.accepted += receipt.accepted;
            total.late += receipt.late;
            total.early += receipt.early;
        }
        status.passed.fetch_add(total.accepted, Relaxed);
        status.up();
        // There is no use in holding the clock for a backlog that it has passed.
        match is_behind && (total.accepted > 0 || total.late == 0) {
            true => self.lane.behind(reached.unwrap_or(Time::MIN)),
            false => self.lane.live(),
        }
        Ok((total, rejects))
    }

    /// Reads the messages, and puts their rejects on disk.
    fn pack(
        &self,
        messages: &[Message],
        identity: Identity,
        mark: Option<Mark>,
    ) -> Result<(Vec<Delivery>, usize), Break> {
        let (read, rejects): (Vec<_>, Vec<_>) = messages.par_iter().map(|it| self.read(it)).unzip();
        let rejects: Vec<_> = rejects.into_iter().flatten().collect();
        self.status().reject(&rejects)?;
        let seed = xxh3_64(self.status().name.as_bytes());
        let key = |bytes: &[u8], more| Some((xxh3_128_with_seed(bytes, mix(seed, more)), 0));
        let mut deliveries = Vec::new();
        match identity {
            Identity::Position => {
                let mut events: Vec<Event> = read.into_iter().flatten().collect();
                events.sort_by_key(|event| event.interval.end);
                let is_needed = !events.is_empty() || mark.is_some();
                deliveries.extend(is_needed.then(|| Delivery::new(events, None).with(mark)));
                return Ok((deliveries, rejects.len()));
            }
            Identity::Content => {
                for (Message { place, bytes, .. }, events) in messages.iter().zip(read) {
                    let key = key(bytes, xxh3_64(place.as_bytes()));
                    deliveries.extend((!events.is_empty()).then(|| Delivery::new(events, key)));
                }
            }
            Identity::Events => {
                for events in read {
                    let mut copies = HashMap::new();
                    deliveries.extend(events.into_iter().map(|event| {
                        let digest = lasting_digest(&event);
                        let copy = *copies.entry(digest).and_modify(|it| *it += 1).or_insert(0);
                        let key = key(&event.interval.end.0.to_le_bytes(), mix(digest, copy));
                        Delivery::new(vec![event], key)
                    }));
                }
                deliveries.sort_by_key(Delivery::end);
            }
        }
        deliveries.extend(mark.map(Delivery::marking));
        Ok((deliveries, rejects.len()))
    }

    fn read(&self, message: &Message) -> (Vec<Event>, Vec<Rejected>) {
        let rejected = |reason: &dyn ToString, text: &[u8]| Rejected {
            place: message.place.clone(),
            reason: reason.to_string(),
            text: text.into(),
        };
        let (bytes, limit) = (&message.bytes[..], self.connector.options.max_body as usize);
        let crate::order::Batch { events, set_aside } = match self.parse(message) {
            Ok(batch) => batch,
            Err(refusal) => {
                let kept = if bytes.len() > limit { EXCERPT.min(limit) } else { bytes.len() };
                return (Vec::new(), vec![rejected(&refusal, &bytes[..kept])]);
            }
        };
        let mut rejects = Vec::from_iter(set_aside.rejects.iter().map(|reject| {
            rejected(&reject.reason, [&*reject.header, &reject.text].concat().as_bytes())
        }));
        match set_aside.unused {
            Some(unused) if events.is_empty() => rejects.push(rejected(&unused, bytes)),
            Some(unused) => self.status().warn(&unused.to_string()),
            None => set_aside.warnings.iter().for_each(|warning| self.status().warn(warning)),
        }
        (events, rejects)
    }

    fn parse(&self, message: &Message) -> Result<crate::order::Batch<Event>, Refusal> {
        let options = &self.connector.options;
        let bytes = self.unpack(message.bytes.clone())?;
        let unknown = || Refusal::bad("its format is not known; give the source a `format`");
        let format = self.format.or(message.format).ok_or_else(unknown)?;
        let input = Input::bytes(&message.place, format, bytes).on(self.stream.clone());
        intake::read(input, message.time_path.as_ref(), options)
    }

    /// The text of a message that may be in gzip, if it is within the limit.
    pub fn unpack(&self, mut bytes: Bytes) -> Result<Bytes, Refusal> {
        let limit = self.connector.options.max_body;
        intake::within(bytes.len() as u64, limit)?;
        if bytes.starts_with(intake::GZIP) {
            bytes = intake::gunzip(&bytes, limit)?.into();
        }
        intake::check_unpacked(&bytes).map(|()| bytes)
    }
}

/// Stands for an event in whatever document it is: by its name, or if that is blank by its triples.
fn lasting_digest(event: &Event) -> u64 {
    let content = match event.name.as_iri() {
        Some(iri) => xxh3_64(iri.as_bytes()),
        None => unlabelled_digest(event.asserted()),
    };
    mix(content, event.interval.start.0 as u64)
}

//! The messages of one partition, from the first that the brokers still have.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::{PATIENCE, Topic, partitions};
use crate::read::dating::Dating;
use crate::read::source::input::Place;
use crate::read::source::{Origin, Source};
use crate::read::{Document, Format, ReadError};

/// Messages that have come are taken together up to this size, which is that of a pipe's chunk.
const ENOUGH_BYTES: usize = 64 << 10;
/// How often the first partition's reader looks for new partitions.
const SURVEY: Duration = Duration::from_secs(30);

/// Consecutive messages.
pub(crate) struct Messages {
    /// Stands for the partition, whose offsets are its lines.
    pub(crate) document: Arc<Document>,
    pub(crate) payloads: Vec<(u64, Vec<u8>)>,
    pub(crate) warning: Option<String>,
}

impl Source {
    /// The messages, if this is one partition. They end after an error.
    pub(crate) fn messages(
        &self,
    ) -> Option<impl Iterator<Item = Result<Messages, ReadError>> + Send + use<>> {
        let [Origin { name, place: Place::Topic(address), partition: Some(partition), .. }] =
            &self.origins[..]
        else {
            return None;
        };
        let document = Arc::new(Document {
            ordinal: 1,
            name: name.clone(),
            format: self.options.format.unwrap_or(Format::TriG),
            stream: self.stream.clone(),
            scope: String::new(),
            dating: Dating::new(&self.options),
            is_framed: true,
            warnings: Vec::new(),
            starter: None,
        });
        let mut reader = Reader {
            topic: Arc::clone(address.topic()?),
            partition: *partition,
            consumer: None,
            end: i64::MAX,
            is_done: false,
            is_down: false,
            surveyed_at: Instant::now(),
        };
        Some(std::iter::from_fn(move || {
            let mut messages =
                Messages { document: Arc::clone(&document), payloads: Vec::new(), warning: None };
            let filled = (!reader.is_done).then(|| reader.fill(&mut messages))?;
            reader.is_done |= filled.is_err();
            Some(filled.map(|()| messages).map_err(|cause| ReadError::Io {
                file: document.name.clone(),
                cause: io::Error::other(cause),
            }))
        }))
    }
}

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Reader {
    topic: Arc<Topic>,
    partition: i32,
    consumer: Option<BaseConsumer>,
    /// The offset at which to stop.
    end: i64,
    is_done: bool,
    /// Whether the user has been told of an outage since the last message.
    is_down: bool,
    surveyed_at: Instant,
}

impl Reader {
    /// Waits for some messages, a warning or the end.
    fn fill(&mut self, messages: &mut Messages) -> Outcome<()> {
        let Some(consumer) = &self.consumer else { return self.connect(messages) };
        let mut bytes = 0;
        while bytes < ENOUGH_BYTES && !self.is_done && messages.warning.is_none() {
            if self.topic.follows && self.partition == 0 && self.surveyed_at.elapsed() >= SURVEY {
                let count = partitions(consumer.client(), &self.topic.name, PATIENCE);
                if count.is_ok_and(|count| count > self.topic.partitions) {
                    return Err("the topic has new partitions; start the run again".into());
                }
                self.surveyed_at = Instant::now();
            }
            match consumer.poll(if bytes == 0 { SURVEY } else { Duration::ZERO }) {
                None if bytes == 0 => {}
                None => break,
                Some(Ok(message)) => {
                    (self.is_down, self.is_done) = (false, message.offset() + 1 >= self.end);
                    // A tombstone says nothing.
                    let payload = message.payload().filter(|_| message.offset() < self.end);
                    if let Some(payload @ [_, ..]) = payload {
                        bytes += payload.len();
                        messages.payloads.push((message.offset() as u64, payload.into()));
                    }
                }
                Some(Err(KafkaError::PartitionEOF(_))) => self.is_done = !self.topic.follows,
                // The library connects again by itself.
                Some(Err(KafkaError::MessageConsumption(
                    code @ (Code::BrokerTransportFailure | Code::AllBrokersDown | Code::Resolve),
                ))) => {
                    let is_news = !std::mem::replace(&mut self.is_down, true);
                    let name = &messages.document.name;
                    messages.warning =
                        is_news.then(|| format!("{name} waits for a broker: {code}"));
                }
                Some(Err(KafkaError::MessageConsumption(Code::AutoOffsetReset))) => {
                    return Err("the brokers have deleted messages before they were read".into());
                }
                Some(Err(error)) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn connect(&mut self, messages: &mut Messages) -> Outcome<()> {
        let (Topic { name, follows, .. }, consumer) = (&*self.topic, self.topic.connect()?);
        let (first, end) = consumer.fetch_watermarks(name, self.partition, PATIENCE)?;
        if !follows {
            (self.end, self.is_done) = (end, first >= end);
        } else if first >= end {
            let name = &messages.document.name;
            messages.warning =
                Some(format!("{name} is empty, and all results wait until it has an event"));
        }
        let mut start = TopicPartitionList::new();
        start.add_partition_offset(name, self.partition, Offset::Beginning)?;
        consumer.assign(&start)?;
        self.consumer = Some(consumer);
        Ok(())
    }
}

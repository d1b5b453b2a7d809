//! Kafka, through librdkafka. A source reads every partition, from offsets that it keeps itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::StreamExt;
use futures_util::future::select_all;
use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, Message as _, Offset, TopicPartitionList};
use serde::Deserialize;

use super::{BATCH, gather};
use crate::read::source::partitions;
use crate::serve::connect::settings::Secret;
use crate::serve::connect::sink::{Outlet, Parcel};
use crate::serve::connect::source::{Batch, Inlet, Message};
use crate::serve::connect::{Break, Session, blocking};

const PATIENCE: Duration = Duration::from_secs(5);
/// How often a source looks for new partitions.
const SURVEY: Duration = Duration::from_secs(30);

/// The properties that `properties` may change, and those that the delivery promise rests on.
type Properties = [&'static [(&'static str, &'static str)]; 2];

const CONSUMER: Properties = [
    &[("queued.max.messages.kbytes", "4096"), ("fetch.queue.backoff.ms", "10")],
    &[
        ("enable.auto.commit", "false"),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "earliest"),
    ],
];
const PRODUCER: Properties =
    [&[("message.timeout.ms", "30000")], &[("enable.idempotence", "true")]];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::serve::connect) struct Kafka {
    brokers: String,
    topic: String,
    #[serde(default)]
    properties: BTreeMap<String, Secret>,
}

impl Kafka {
    pub fn prepare(&mut self, _: &Path) -> Result<(), Break> {
        if [&self.brokers, &self.topic].iter().any(|text| text.is_empty() || text.contains('\0')) {
            return Err("`brokers` and `topic` must not be empty".into());
        }
        match self.config(CONSUMER, "fyke").create_native_config() {
            // The library's own message has the value, which may be a secret.
            Err(KafkaError::ClientConfig(_, _, name, _)) => {
                Err(format!("librdkafka has no property `{name}`, or refuses its value").into())
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }

    pub async fn consume(&self, inlet: &Inlet) -> Session {
        let name = format!("fyke-{}", inlet.status().name);
        let consumer: Arc<StreamConsumer> =
            Arc::new(self.config(CONSUMER, &name).set("group.id", self.group(&name)).create()?);
        let Err(cause) = self.read(&consumer, inlet).await;
        // Closing may wait for a broker that has gone.
        tokio::task::spawn_blocking(|| drop(consumer));
        Err(cause)
    }

    async fn read(&self, consumer: &Arc<StreamConsumer>, inlet: &Inlet) -> Session {
        let survey = || {
            let (consumer, topic) = (consumer.clone(), self.topic.clone());
            blocking(move || Ok(partitions(consumer.client(), &topic, PATIENCE)?))
        };
        let (count, mut starts, mut readers) = (survey().await?, TopicPartitionList::new(), vec![]);
        for partition in 0..count {
            let next: Option<i64> = inlet.connector.recall(&self.position(partition)).await?;
            let start = next.map_or(Offset::Beginning, Offset::Offset);
            starts.add_partition_offset(&self.topic, partition, start)?;
            // The queue is split off before any message can come.
            let queue = consumer.split_partition_queue(&self.topic, partition);
            let (queue, lane) = (queue.ok_or("a partition has gone")?, inlet.another_lane());
            readers.push(Box::pin(async move {
                let items = queue.stream().map(|item| match item {
                    Ok(it) => Ok(Some((it.offset(), Bytes::copy_from_slice(payload(&it))))),
                    Err(KafkaError::PartitionEOF(_)) => Ok(None),
                    Err(error) => Err(error),
                });
                self.read_partition(consumer, partition, next, items, &lane).await
            }));
        }
        consumer.assign(&starts)?;
        inlet.take(Batch::default()).await?;
        // Polling also serves the library's callbacks. It gets over lesser errors by itself.
        let watch = async {
            loop {
                match tokio::time::timeout(SURVEY, consumer.recv()).await.map(|it| it.map(drop)) {
                    Ok(Err(KafkaError::MessageConsumption(Code::BrokerTransportFailure))) => {}
                    Ok(Err(error)) => return Err(error.into()),
                    Ok(Ok(())) => return Err("a message came outside its partition's queue".into()),
                    Err(_) if survey().await? != count => Err("the topic has new partitions")?,
                    Err(_) => {}
                }
            }
        };
        tokio::select! { ended = watch => ended, (ended, ..) = select_all(readers) => ended }
    }

    /// An item is an offset and a payload, or `None` at the end of the partition.
    async fn read_partition(
        &self,
        consumer: &StreamConsumer,
        partition: i32,
        mut next: Option<i64>,
        mut items: impl futures_util::Stream<Item = Result<Option<(i64, Bytes)>, KafkaError>> + Unpin,
        inlet: &Inlet,
    ) -> Session {
        let (topic, mut expected) = (&self.topic, next);
        loop {
            let items = gather(&mut items, |item| item.as_ref().map_or(&[], |it| &it.1)).await?;
            let mut batch =
                Batch { is_behind: items[items.len() - 1].is_some(), ..Batch::default() };
            for (offset, payload) in items.into_iter().flatten() {
                // A transaction's marker takes one offset.
                if let Some(expected) =
                    expected.take().filter(|it| !(0..=1).contains(&(offset - it)))
                {
                    inlet.status().warn(&format!(
                        "partition {partition} goes on at {offset}, not {expected}; messages may have expired"
                    ));
                }
                batch.messages.push(Message::new(format!("{topic}/{partition}@{offset}"), payload));
                next = Some(offset + 1);
            }
            let moved = next.filter(|_| !batch.messages.is_empty());
            batch.mark = moved.map(|next| inlet.connector.mark(&self.position(partition), &next));
            inlet.take(batch).await?;
            // The group's offsets only tell others how far the source has come.
            if let Some(next) = moved {
                let mut offsets = TopicPartitionList::new();
                offsets.add_partition_offset(topic, partition, Offset::Offset(next))?;
                consumer.commit(&offsets, CommitMode::Async)?;
            }
        }
    }

    pub async fn produce(&self, mut outlet: Outlet) -> Session {
        let name = format!("fyke-{}", outlet.connector.status.name);
        let producer: FutureProducer = self.config(PRODUCER, &name).create()?;
        let (prober, topic) = (producer.clone(), self.topic.clone());
        blocking(move || Ok(partitions(prober.client(), &topic, PATIENCE)?)).await?;
        loop {
            let (parcels, mut refused) = (outlet.next(BATCH).await?, Vec::new());
            // One key keeps a query's matches in one partition, and so in order.
            let (key, media_type) = (outlet.query.clone(), outlet.media_type());
            let send = |parcel: &Parcel| {
                let id = parcel.id.to_string();
                let headers =
                    [("content-type", media_type), ("fyke-id", &id), ("fyke-match", &parcel.name)];
                let headers = headers.into_iter().fold(OwnedHeaders::new(), |all, (key, value)| {
                    all.insert(Header { key, value: Some(value) })
                });
                let record = FutureRecord::to(&self.topic).key(&key).headers(headers);
                producer.send_result(record.payload(&parcel.body[..])).map_err(|failed| failed.0)
            };
            for (parcel, sent) in parcels.iter().zip(Vec::from_iter(parcels.iter().map(send))) {
                let failure = match sent {
                    Ok(delivery) => delivery.await?.err().map(|failed| failed.0),
                    Err(error) => Some(error),
                };
                match failure {
                    Some(error @ KafkaError::MessageProduction(Code::MessageSizeTooLarge)) => {
                        refused.push(parcel.refused(error));
                    }
                    Some(error) => return Err(error.into()),
                    None => {}
                }
            }
            outlet.settle(refused).await?;
        }
    }

    fn config(&self, [defaults, fixed]: Properties, name: &str) -> ClientConfig {
        let own = self.properties.iter().map(|(name, value)| (name.as_str(), value.expose()));
        let names = [("bootstrap.servers", self.brokers.as_str()), ("client.id", name)];
        let all = names.into_iter().chain(defaults.iter().copied()).chain(own);
        all.chain(fixed.iter().copied()).map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn group<'a>(&'a self, default: &'a str) -> &'a str {
        self.properties.get("group.id").map_or(default, Secret::expose)
    }

    fn position(&self, partition: i32) -> String {
        format!("kafka/{}/{partition}", self.topic)
    }
}

fn payload(message: &impl rdkafka::Message) -> &[u8] {
    message.payload().unwrap_or_default()
}

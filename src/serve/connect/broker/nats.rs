//! NATS JetStream: a durable pull consumer as a source, and publishing with message ids as a sink.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::{GetStreamByNameErrorKind, PublishErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{ConnectOptions, Event};
use axum::body::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use url::Url;

use super::{BATCH, BATCH_BYTES, gather, weight};
use crate::fetch::Trust;
use crate::serve::connect::settings::{Parsed, Secret, prepare_address};
use crate::serve::connect::sink::Outlet;
use crate::serve::connect::source::{Batch, Inlet, Message};
use crate::serve::connect::{Break, Session};

const HEARTBEAT: Duration = Duration::from_secs(5);
/// Leaves room for the messages of broken connections, which stay unacknowledged until they come again.
const MOST_UNACKNOWLEDGED: i64 = 64 * BATCH as i64;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::serve::connect) struct Nats {
    url: Parsed<Url>,
    subject: String,
    consumer: Option<String>,
    username: Option<String>,
    password: Option<Secret>,
    token: Option<Secret>,
    tls: Option<Trust>,
}

/// A message's place in its stream. The time tells it from one with that number in a stream that
/// has been made anew.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Position {
    sequence: u64,
    nanoseconds: i128,
}

impl Nats {
    pub fn prepare(&mut self, is_source: bool, folder: &Path) -> Result<(), Break> {
        prepare_address(&self.url.0, ["nats", "tls"], &mut self.tls, folder)?;
        let is_bad = |token: &str| {
            token.is_empty()
                || token.contains(char::is_whitespace)
                || !is_source && ["*", ">"].contains(&token)
        };
        if self.subject.split('.').any(is_bad) {
            Err("`subject` is not valid; only a source may have `*` and `>`".into())
        } else if self.consumer.is_some() && !is_source {
            Err("a sink has no `consumer`".into())
        } else if self.username.is_some() != self.password.is_some() {
            Err("give both `username` and `password`".into())
        } else {
            Ok(())
        }
    }

    pub async fn consume(&self, inlet: &Inlet) -> Session {
        self.connected(async |context| self.read(context, inlet).await).await
    }

    async fn read(&self, context: Context, inlet: &Inlet) -> Session {
        let stream = context.get_stream(self.stream_name(&context).await?).await?;
        let name = self.consumer.clone().unwrap_or(format!("fyke-{}", inlet.status().name));
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: self.subject.clone(),
            max_ack_pending: MOST_UNACKNOWLEDGED,
            ..pull::Config::default()
        };
        let consumer: PullConsumer = stream.create_consumer(config).await?;
        let key = format!("nats/{}", stream.cached_info().config.name);
        let position = inlet.connector.recall(&key).await?.unwrap_or_default();
        let mut reader = Reader { inlet, key, position };
        reader.recover(&stream, &consumer, &self.subject).await?;

        let mut delivered = consumer.cached_info().delivered.consumer_sequence;
        let room = 2 * BATCH_BYTES.max(context.client().server_info().max_payload);
        let pull = consumer.stream().max_messages_per_batch(2 * BATCH).max_bytes_per_batch(room);
        let mut messages = pull.heartbeat(HEARTBEAT).messages().await?;
        loop {
            let received = gather(&mut messages, |message| &message.payload).await?;
            let mut batch = Batch::default();
            for message in &received {
                let info = message.info()?;
                delivered += 1;
                if info.consumer_sequence != delivered {
                    return Err(format!("the consumer {name} has given messages to another").into());
                }
                let nanoseconds = info.published.unix_timestamp_nanos();
                let position = Position { sequence: info.stream_sequence, nanoseconds };
                reader.add(&mut batch, position, &message.subject, &message.payload);
                batch.is_behind = info.pending > 0;
            }
            reader.commit(batch).await?;
            for message in received {
                message.ack().await?;
            }
        }
    }

    pub async fn publish(&self, mut outlet: Outlet) -> Session {
        self.connected(async |context| {
            self.stream_name(&context).await?;
            let identity = outlet.connector.identity().await?;
            loop {
                let (parcels, mut sent, mut refused) = (outlet.next(BATCH).await?, vec![], vec![]);
                for parcel in &parcels {
                    let message = (PublishMessage::build().payload(parcel.body.clone()))
                        .message_id(format!("{identity:016x}-{}", parcel.id))
                        .header("Content-Type", outlet.media_type())
                        .header("Fyke-Id", parcel.id.to_string())
                        .header("Fyke-Match", parcel.name.as_str());
                    sent.push(context.send_publish(self.subject.clone(), message).await);
                }
                for (parcel, sent) in parcels.iter().zip(sent) {
                    match async { sent?.await }.await {
                        Err(error) if is_too_large(&error) => refused.push(parcel.refused(error)),
                        outcome => _ = outcome?,
                    }
                }
                outlet.settle(refused).await?;
            }
        })
        .await
    }

    async fn stream_name(&self, context: &Context) -> Result<String, Break> {
        context.stream_by_subject(&self.subject).await.map_err(|error| match error.kind() {
            GetStreamByNameErrorKind::NotFound => {
                format!("no JetStream stream has the subject {}", self.subject).into()
            }
            _ => error.into(),
        })
    }

    /// Runs a session until the connection is lost, which the client would hide by connecting again.
    async fn connected(&self, session: impl AsyncFnOnce(Context) -> Session) -> Session {
        let (lost, url) = (Arc::new(Notify::new()), &self.url.0);
        let watcher = lost.clone();
        let mut options = ConnectOptions::new().name("fyke").ping_interval(HEARTBEAT);
        options = options.event_callback(move |event| {
            if matches!(event, Event::Disconnected) {
                watcher.notify_one();
            }
            async {}
        });
        if let Some((username, password)) = self.username.clone().zip(self.password.as_ref()) {
            options = options.user_and_password(username, password.expose().into());
        }
        if let Some(token) = &self.token {
            options = options.token(token.expose().into());
        }
        if url.scheme() == "tls" {
            let config = self.tls.clone().unwrap_or_default().for_rustls()?;
            options = options.require_tls(true).tls_client_config(config);
        }
        let client = options.max_reconnects(1).connect(url.as_str()).await?;
        tokio::select! {
            ended = session(jetstream::new(client)) => ended,
            () = lost.notified() => Err("the connection was lost".into()),
        }
    }
}

fn is_too_large(error: &jetstream::context::PublishError) -> bool {
    let cause = std::error::Error::source(error).and_then(|it| it.downcast_ref());
    error.kind() == PublishErrorKind::MaxPayloadExceeded
        || cause.map(jetstream::Error::error_code)
            == Some(ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM)
}

/// Takes each message of a stream once, given that the first delivery of each is in order.
struct Reader<'a> {
    inlet: &'a Inlet,
    key: String,
    position: Position,
}

impl Reader<'_> {
    /// Fetches what was delivered to an earlier connection and not written. The broker would send it
    /// again only later, and out of order.
    async fn recover(
        &mut self,
        stream: &Stream,
        consumer: &PullConsumer,
        subject: &str,
    ) -> Result<(), Break> {
        let (info, mut batch, mut bytes) = (consumer.cached_info(), Batch::default(), 0);
        let created = stream.cached_info().created.unix_timestamp_nanos();
        let mut last = match self.position.nanoseconds < created {
            true => info.ack_floor.stream_sequence,
            false => self.position.sequence,
        };
        while last < info.delivered.stream_sequence {
            let message = match stream.get_first_raw_message_by_subject(subject, last + 1).await {
                Ok(message) if message.sequence <= info.delivered.stream_sequence => message,
                Err(error) if error.kind() != LastRawMessageErrorKind::NoMessageFound => {
                    Err(error)?
                }
                _ => break,
            };
            let nanoseconds = message.time.unix_timestamp_nanos();
            (last, bytes) = (message.sequence, bytes + weight(&message.payload));
            let position = Position { sequence: last, nanoseconds };
            self.add(&mut batch, position, &message.subject, &message.payload);
            if batch.messages.len() == BATCH || bytes > BATCH_BYTES {
                bytes = 0;
                self.commit(Batch { is_behind: true, ..std::mem::take(&mut batch) }).await?;
            }
        }
        self.commit(Batch { is_behind: info.num_pending > 0, ..batch }).await
    }

    fn add(&mut self, batch: &mut Batch, position: Position, subject: &str, payload: &Bytes) {
        let Position { sequence, nanoseconds } = position;
        if sequence > self.position.sequence || nanoseconds > self.position.nanoseconds {
            self.position = position;
            batch.messages.push(Message::new(format!("{subject}@{sequence}"), payload.clone()));
        } else {
            batch.repeated += 1;
        }
    }

    async fn commit(&self, batch: Batch) -> Result<(), Break> {
        let has_moved = !batch.messages.is_empty();
        let mark = has_moved.then(|| self.inlet.connector.mark(&self.key, &self.position));
        self.inlet.take(Batch { mark, ..batch }).await.map(drop)
    }
}

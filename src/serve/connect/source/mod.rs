//! Sources, and their settings.

mod file;
mod inlet;
mod page;
mod poll;
mod tcp;

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

pub(super) use self::inlet::{Batch, Identity, Inlet, Message};
use super::broker::kafka::Kafka;
use super::broker::mqtt::Mqtt;
use super::broker::nats::Nats;
use super::settings::Parsed;
use super::{Break, Connector, Session};
use crate::read::Format;
use crate::serve::intake;
use crate::serve::refusal::Refusal;

/// The last event of a growing text is taken to be whole when nothing has followed it for so long.
const QUIET: Duration = Duration::from_millis(200);
/// How much of such a text is read at once.
const STRETCH: usize = 1 << 20;

#[derive(Clone, Deserialize)]
pub(in crate::serve) struct Source {
    stream: Option<String>,
    format: Option<Parsed<Format>>,
    #[serde(flatten)]
    protocol: Protocol,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Protocol {
    Mqtt(Mqtt),
    Nats(Nats),
    Kafka(Kafka),
    Tcp(tcp::Tcp),
    File(file::Followed),
    Url(poll::Polled),
    Ldes(poll::Polled),
}

impl Source {
    pub(super) fn prepare(&mut self, folder: &Path) -> Result<(), Break> {
        intake::stream(self.stream.as_deref())?;
        match &mut self.protocol {
            Protocol::Url(polled) | Protocol::Ldes(polled) => return polled.prepare(folder),
            Protocol::Mqtt(mqtt) => mqtt.prepare(true, folder)?,
            Protocol::Nats(nats) => nats.prepare(true, folder)?,
            Protocol::Kafka(kafka) => kafka.prepare(folder)?,
            Protocol::Tcp(tcp) => tcp.check()?,
            Protocol::File(file) => {
                file.path = folder.join(&file.path);
                self.format = self.format.or(Format::from_path(&file.path).map(Parsed));
            }
        }
        let is_endless = matches!(self.protocol, Protocol::Tcp(_) | Protocol::File(_));
        match &mut self.format {
            None => Err("it needs a `format`, such as \"trig\", \"nq\" or \"jsonl\"")?,
            Some(Parsed(Format::RdfXml)) if is_endless => Err("RDF/XML can only be read whole")?,
            Some(Parsed(format @ Format::Json)) if is_endless => *format = Format::JsonLines,
            Some(_) => {}
        }
        Ok(())
    }

    pub(super) fn inlet(&self, connector: Connector) -> Result<Inlet, Refusal> {
        let stream = intake::stream(self.stream.as_deref())?;
        Ok(Inlet::new(connector, stream, self.format.map(|format| format.0)))
    }

    pub(super) async fn run(&self, inlet: &Inlet) -> Session {
        let ended = match &self.protocol {
            Protocol::Mqtt(mqtt) => mqtt.subscribe(inlet).await,
            Protocol::Nats(nats) => nats.consume(inlet).await,
            Protocol::Kafka(kafka) => kafka.consume(inlet).await,
            Protocol::Tcp(tcp) => tcp.listen(inlet).await,
            Protocol::File(file) => file.follow(inlet).await,
            Protocol::Url(polled) => polled.poll(inlet, false).await,
            Protocol::Ldes(polled) => polled.poll(inlet, true).await,
        };
        match &self.protocol {
            // A file that is not there has nothing to say.
            Protocol::File(file) if !file.path.exists() => inlet.silent(),
            _ => inlet.away(Duration::ZERO),
        }
        ended
    }

    /// The time between its polls, if it makes any.
    pub(super) fn period(&self) -> Duration {
        match &self.protocol {
            Protocol::Url(polled) | Protocol::Ldes(polled) => polled.period(),
            _ => Duration::ZERO,
        }
    }
}

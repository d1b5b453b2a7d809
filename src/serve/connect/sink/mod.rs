//! Sinks, and their settings.

mod http;
mod outlet;

use std::path::Path;

use serde::Deserialize;

pub(super) use self::outlet::{Outlet, Parcel};
use super::broker::kafka::Kafka;
use super::broker::mqtt::Mqtt;
use super::broker::nats::Nats;
use super::settings::{Endpoint, Parsed};
use super::{Break, Connector, Session};
use crate::output::Format;
use crate::serve::refusal::Refusal;

#[derive(Clone, Deserialize)]
pub(in crate::serve) struct Sink {
    query: String,
    format: Option<Parsed<Format>>,
    #[serde(default)]
    start: Start,
    #[serde(flatten)]
    protocol: Protocol,
}

/// Where a new sink begins.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Start {
    First,
    #[default]
    Next,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Protocol {
    Mqtt(Mqtt),
    Nats(Nats),
    Kafka(Kafka),
    Webhook(Endpoint),
    GraphStore(http::GraphStore),
}

impl Sink {
    pub(super) fn prepare(&mut self, folder: &Path) -> Result<(), Break> {
        let format = self.format();
        if !format.is_graph() && format != Format::Json {
            return Err("`format` must be json, or an RDF format such as trig".into());
        }
        match &mut self.protocol {
            Protocol::Mqtt(mqtt) => mqtt.prepare(false, folder),
            Protocol::Nats(nats) => nats.prepare(false, folder),
            Protocol::Kafka(kafka) => kafka.prepare(folder),
            Protocol::Webhook(endpoint) => endpoint.prepare(folder),
            Protocol::GraphStore(store) => store.prepare(format, folder),
        }
    }

    /// The number of the last match that it has delivered, or is not to.
    pub(super) async fn cursor(&self, connector: &Connector) -> Result<u64, Refusal> {
        let first = match self.start {
            Start::First => 0,
            Start::Next => connector.node.call(|node| Ok(node.last_match())).await?,
        };
        connector.establish(&self.query, first).await
    }

    pub(super) async fn run(&self, connector: &Connector) -> Session {
        let after = self.cursor(connector).await?;
        let outlet = Outlet::new(connector.clone(), &self.query, self.format(), after).await?;
        match &self.protocol {
            Protocol::Mqtt(mqtt) => mqtt.publish(outlet).await,
            Protocol::Nats(nats) => nats.publish(outlet).await,
            Protocol::Kafka(kafka) => kafka.produce(outlet).await,
            Protocol::Webhook(endpoint) => http::call(endpoint, outlet).await,
            Protocol::GraphStore(store) => store.fill(outlet).await,
        }
    }

    fn format(&self) -> Format {
        match (self.format, &self.protocol) {
            (Some(Parsed(format)), _) => format,
            (None, Protocol::GraphStore(_)) => Format::Turtle,
            (None, _) => Format::Json,
        }
    }
}

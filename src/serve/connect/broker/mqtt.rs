//! MQTT 3.1.1, with QoS 1 both ways.

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use futures_util::stream;
use rumqttc::{
    AsyncClient, Event, EventLoop, MqttOptions, Packet, QoS, SubscribeReasonCode, Transport,
};
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use super::{BATCH, gather};
use crate::fetch::Trust;
use crate::serve::connect::settings::{Parsed, Secret, prepare_address};
use crate::serve::connect::sink::Outlet;
use crate::serve::connect::source::{Batch, Identity, Inlet, Message};
use crate::serve::connect::{Break, Connector, Session};

/// The protocol's own limits. A message that could not be received could not be set aside either.
const LARGEST_PACKET: usize = 256 << 20;
const MOST_IN_FLIGHT: usize = 1 << 16;
const KEEP_ALIVE: Duration = Duration::from_secs(20);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::serve::connect) struct Mqtt {
    url: Parsed<Url>,
    topic: String,
    client_id: Option<String>,
    username: Option<String>,
    password: Option<Secret>,
    tls: Option<Trust>,
}

impl Mqtt {
    pub fn prepare(&mut self, is_source: bool, folder: &Path) -> Result<(), Break> {
        prepare_address(&self.url.0, ["mqtt", "mqtts"], &mut self.tls, folder)?;
        let is_valid = if is_source { rumqttc::valid_filter } else { rumqttc::valid_topic };
        if self.topic.is_empty() || !is_valid(&self.topic) {
            Err("`topic` is not valid; only a source may have `+` and `#`, each as a whole level"
                .into())
        } else if self.client_id.as_deref() == Some("") {
            Err("`client_id` must not be empty".into())
        } else if self.password.is_some() && self.username.is_none() {
            Err("`password` needs a `username`".into())
        } else {
            Ok(())
        }
    }

    /// The broker keeps a source's session, and so its messages while the server is away.
    pub async fn subscribe(&self, inlet: &Inlet) -> Session {
        let (client, connection) = self.connect(&inlet.connector, true).await?;
        client.try_subscribe(&self.topic, QoS::AtLeastOnce)?;
        let mut events = pin!(stream::unfold(connection, async |mut connection| {
            Some((connection.poll().await, connection))
        }));
        loop {
            let (mut received, mut is_subscribed) = (Vec::new(), false);
            for event in gather(&mut events, payload).await? {
                match event {
                    Event::Incoming(Packet::Publish(message)) => received.push(message),
                    Event::Incoming(Packet::SubAck(answer)) => {
                        if answer.return_codes.contains(&SubscribeReasonCode::Failure) {
                            return Err("the broker refuses the subscription".into());
                        }
                        is_subscribed = true;
                    }
                    _ => {}
                }
            }
            if received.is_empty() && !is_subscribed {
                continue;
            }
            let messages = received.iter().map(|it| Message::new(&it.topic, it.payload.clone()));
            // MQTT gives a message no lasting number.
            let identity = Identity::Content;
            inlet
                .take(Batch { messages: messages.collect(), identity, ..Batch::default() })
                .await?;
            received.iter().try_for_each(|message| client.try_ack(message))?;
        }
    }

    pub async fn publish(&self, mut outlet: Outlet) -> Session {
        let (client, mut connection) = self.connect(&outlet.connector, false).await?;
        let acknowledged = Semaphore::new(0);
        let listen = async {
            loop {
                if let Event::Incoming(Packet::PubAck(_)) = connection.poll().await? {
                    acknowledged.add_permits(1);
                }
            }
        };
        let send = async {
            loop {
                let parcels = outlet.next(BATCH).await?;
                for parcel in &parcels {
                    client.try_publish(
                        &self.topic,
                        QoS::AtLeastOnce,
                        false,
                        parcel.body.clone(),
                    )?;
                }
                acknowledged.acquire_many(parcels.len() as u32).await?.forget();
                outlet.settle(Vec::new()).await?;
            }
        };
        tokio::select! { ended = listen => ended, ended = send => ended }
    }

    async fn connect(
        &self,
        connector: &Connector,
        keeps_session: bool,
    ) -> Result<(AsyncClient, EventLoop), Break> {
        let Self { url: Parsed(url), client_id, username, password, tls, .. } = self;
        let is_secure = url.scheme() == "mqtts";
        let id = match client_id {
            Some(id) => id.clone(),
            // No broker may refuse an id of up to 23 letters and digits.
            None => format!("fyke{:016x}", connector.identity().await?),
        };
        let port = url.port().unwrap_or(if is_secure { 8883 } else { 1883 });
        let mut options = MqttOptions::new(id, url.host_str().unwrap_or_default(), port);
        options.set_clean_session(!keeps_session).set_manual_acks(true).set_keep_alive(KEEP_ALIVE);
        options.set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET);
        if let Some(username) = username {
            options.set_credentials(username, password.as_ref().map_or("", Secret::expose));
        }
        if is_secure {
            let config = tls.clone().unwrap_or_default().for_rustls()?;
            options.set_transport(Transport::tls_with_config(config.into()));
        }
        let (client, mut connection) = AsyncClient::new(options, MOST_IN_FLIGHT);
        connection.network_options.set_tcp_nodelay(true);
        connection.poll().await?;
        Ok((client, connection))
    }
}

fn payload(event: &Event) -> &[u8] {
    match event {
        Event::Incoming(Packet::Publish(message)) => &message.payload,
        _ => &[],
    }
}

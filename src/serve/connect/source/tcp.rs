//! A TCP port, to which programs on this machine write a stream of events.

use std::net::SocketAddr;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Batch, Inlet, Message, QUIET, STRETCH};
use crate::read::source::Ending;
use crate::read::{Format, Framer};
use crate::serve::connect::{Break, Session};

/// Further connections wait in the operating system's queue.
const CONNECTIONS: usize = 64;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tcp {
    listen: SocketAddr,
}

impl Tcp {
    pub fn check(&self) -> Result<(), Break> {
        if self.listen.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        Err(
            "plain TCP has no tokens, so `listen` must be a loopback address such as 127.0.0.1:7879; \
             other machines can POST to /events",
        )?
    }

    pub async fn listen(&self, inlet: &Inlet) -> Session {
        let (format, places) = (inlet.format.ok_or("no format")?, Semaphore::new(CONNECTIONS));
        let (socket, places) = (TcpListener::bind(self.listen).await, Arc::new(places));
        let socket =
            socket.map_err(|error| format!("cannot listen on {}: {error}", self.listen))?;
        inlet.take(Batch::default()).await?;
        loop {
            let place = places.clone().acquire_owned().await?;
            let ((connection, peer), inlet) = (socket.accept().await?, inlet.clone());
            tokio::spawn(async move {
                if let Err(cause) = receive(connection, &peer.to_string(), format, &inlet).await {
                    inlet.status().warn(&format!("{peer}: {cause}"));
                }
                drop(place);
            });
        }
    }
}

/// Reads to the end, and then tells the sender what became of its events.
async fn receive(
    mut connection: TcpStream,
    peer: &str,
    format: Format,
    inlet: &Inlet,
) -> Result<(), Break> {
    let (mut framer, mut text, mut is_greeted) = (Framer::default(), Vec::new(), false);
    let (limit, mut counts) = (inlet.connector.options.max_body as usize, [0; 4]);
    let (mut ending, mut failure) = (Ending::Pause, None);
    while ending != Ending::End {
        let patience = if ending == Ending::Pause { std::time::Duration::MAX } else { QUIET };
        text.reserve(STRETCH);
        ending = match timeout(patience, connection.read_buf(&mut text)).await {
            Ok(Ok(1..)) => Ending::MidRecord,
            Ok(outcome) => {
                failure = outcome.err();
                Ending::End
            }
            Err(_) => Ending::Pause,
        };
        // Any web page can make a browser send a request to a port on loopback.
        if !is_greeted && let Some(end) = memchr::memchr(b'\n', &text) {
            is_greeted = true;
            if text[..end].ends_with(b" HTTP/1.1\r") {
                return Err("this port is not for HTTP".into());
            }
        }
        let mut batch = Batch::default();
        while let Some(frame) = framer.cut(format, &text, ending) {
            text.drain(..frame.length);
            batch.messages.extend(frame.document.map(|document| Message::new(peer, document)));
        }
        // The inlet sets this aside. There is no telling where the next event starts.
        if text.len() > limit {
            batch.messages.push(Message::new(peer, std::mem::take(&mut text)));
            ending = Ending::End;
        }
        if !batch.messages.is_empty() {
            let (receipt, rejects) = inlet.take(batch).await?;
            let more = [receipt.accepted, receipt.early, receipt.late, rejects as u64];
            counts = std::array::from_fn(|index| counts[index] + more[index]);
        }
    }
    let [accepted, early, late, rejected] = counts;
    let answer =
        json!({ "accepted": accepted, "early": early, "late": late, "rejected": rejected });
    // The sender need not have waited for this.
    _ = connection.write_all(format!("{answer}\n").as_bytes()).await;
    failure.map_or(Ok(()), |error| Err(error.into()))
}

//! A query's results as Server-Sent Events, whose ids are the matches' numbers in the archive.
//!
//! A reader follows the node's news while it keeps up, and reads the archive while it does not, so
//! the node never waits for it and keeps no queue for it.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc};
use tokio::task::block_in_place;

use super::access::{Reader, text};
use super::body::{Part, streamed};
use super::{Outcome, Params, Server, Shared};
use crate::archive::Snapshot;
use crate::model::Event;
use crate::output::{Format, Writer};
use crate::results::Shape;
use crate::serve::node::News;
use crate::serve::refusal::Refusal;

/// Proxies cut a connection that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// How many archived matches go into one part of the answer.
const PAGE: usize = 512;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Position {
    after: Option<u64>,
}

pub(super) async fn follow(
    caller: Reader,
    State(server): Shared,
    Path(name): Path<String>,
    params: Params<Position>,
    headers: HeaderMap,
) -> Outcome {
    let resumed = text(&headers, "last-event-id").filter(|id| !id.is_empty()).map(str::parse);
    let resumed = resumed.transpose().map_err(|_| Refusal::bad("Last-Event-ID is not a number"))?;
    let after = resumed.or(params?.after);
    let permit = server.readers.clone().try_acquire_owned().map_err(|_| Refusal::busy())?;
    let (shape, (last, news)) =
        server.node.call(move |node| Ok((node.shape(&name)?, node.subscribe()))).await?;
    caller.check(&shape.query)?;
    if after > Some(last) {
        let message = format!("the last id here is {last}, so that one is from another archive");
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    let (out, parts) = mpsc::channel(2);
    let mut follower = Follower { server, shape, sent: after.unwrap_or(last), out };
    tokio::spawn(async move {
        let outcome = follower.run(last, news).await;
        _ = follower.out.send(outcome.map(|()| Bytes::new())).await;
        drop(permit);
    });
    // With an id from the start, a reader that is cut off before its first match misses nothing.
    let first = if after.is_some() { ":\n\n".into() } else { format!("id: {last}\n\n") };
    let headers =
        [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, streamed(first.into(), parts)).into_response())
}

struct Follower {
    server: Arc<Server>,
    shape: Arc<Shape>,
    /// All the query's matches up to this number have been sent.
    sent: u64,
    out: mpsc::Sender<Part>,
}

impl Follower {
    async fn run(
        &mut self,
        last: u64,
        mut news: broadcast::Receiver<Arc<News>>,
    ) -> Result<(), Refusal> {
        let mut stopping = self.server.stopping.clone();
        let mut heartbeat =
            tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
        self.catch_up(last).await?;
        loop {
            let next = tokio::select! {
                next = news.recv() => next,
                _ = heartbeat.tick() => {
                    self.send(b":\n\n".into()).await?;
                    continue;
                }
                _ = stopping.changed() => return Ok(()),
                () = self.out.closed() => return Ok(()),
            };
            match next.as_deref() {
                Ok(&News::Matches { after, last, matches: Some(ref matches) })
                    if after <= self.sent =>
                {
                    let mut text = Vec::new();
                    for (id, found) in (after + 1..).zip(matches) {
                        if id > self.sent && found.shape().query == self.shape.query {
                            self.shape = found.shape().clone();
                            self.write(&mut text, id, &found.to_event()).map_err(failed)?;
                        }
                    }
                    self.sent = self.sent.max(last);
                    self.send(text).await?;
                }
                Ok(&News::Matches { last, .. }) => self.catch_up(last).await?,
                Ok(News::Removed(query)) if *query == self.shape.query => return Ok(()),
                Err(RecvError::Closed) => return Ok(()),
                Ok(News::Removed(_)) => {}
                Err(RecvError::Lagged(_)) => {
                    let last;
                    (last, news) = self.server.node.call(|node| Ok(node.subscribe())).await?;
                    self.catch_up(last).await?;
                }
            }
        }
    }

    /// Sends from the archive at least the matches up to `last`, which have been committed.
    async fn catch_up(&mut self, last: u64) -> Result<(), Refusal> {
        if self.sent >= last {
            return Ok(());
        }
        let archive =
            block_in_place(|| Snapshot::open(&self.server.options.folder)).map_err(failed)?;
        let mut blocks = archive.matches_after(self.sent, Some(self.shape.query.clone()));
        while let Some(records) = block_in_place(|| blocks.next()) {
            for page in records.map_err(failed)?.chunks(PAGE) {
                let mut text = Vec::new();
                for record in page {
                    self.write(&mut text, record.sequence, &record.event).map_err(failed)?;
                    self.sent = record.sequence;
                }
                self.send(text).await?;
            }
        }
        self.sent = self.sent.max(last);
        Ok(())
    }

    /// Writes a match as one line of JSON, with the rows that `--format jsonl` gives.
    fn write(&self, text: &mut Vec<u8>, id: u64, event: &Event) -> io::Result<()> {
        let mut rows =
            Writer::for_matches(Vec::new(), Format::Jsonl, std::slice::from_ref(&self.shape))?;
        rows.write_archived(event)?;
        let rows = rows.finish()?;
        let (name, start, end) =
            (json!(event.name.as_iri()), event.interval.start, event.interval.end);
        write!(
            text,
            "id: {id}\ndata: {{\"match\":{name},\"start\":\"{start}\",\"end\":\"{end}\",\"rows\":["
        )?;
        text.extend(
            rows.trim_ascii_end().iter().map(|&byte| if byte == b'\n' { b',' } else { byte }),
        );
        text.write_all(b"]}\n\n")
    }

    async fn send(&self, text: Vec<u8>) -> Result<(), Refusal> {
        if text.is_empty() {
            return Ok(());
        }
        self.out.send(Ok(Bytes::from(text))).await.map_err(failed)
    }
}

fn failed(error: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error)
}

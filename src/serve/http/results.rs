//! A query's results as Server-Sent Events, whose ids are the matches' numbers in the archive.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::access::Reader;
use super::body::{Part, streamed};
use super::{Outcome, Params, Shared, header_text};
use crate::serve::follow::Follower;
use crate::serve::refusal::Refusal;

/// Proxies cut a connection that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// How many matches go into one part of the answer.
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
    let resumed =
        header_text(&headers, "last-event-id").filter(|id| !id.is_empty()).map(str::parse);
    let resumed = resumed.transpose().map_err(|_| Refusal::bad("Last-Event-ID is not a number"))?;
    let after = resumed.or(params?.after);
    let permit = server.readers.clone().try_acquire_owned().map_err(|_| Refusal::busy())?;
    let follower = Follower::new(&server.node, &server.options, name, after).await?;
    caller.check(&follower.shape.query)?;
    // With an id from the start, a reader that is cut off before its first match misses nothing.
    let first = after.map_or(format!("id: {}\n\n", follower.position), |_| ":\n\n".into());
    let ((out, parts), stopping) = (mpsc::channel(2), server.stopping.clone());
    tokio::spawn(async move {
        let outcome = relay(follower, &out, stopping).await;
        _ = out.send(outcome.map(|()| Bytes::new())).await;
        drop(permit);
    });
    let headers =
        [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, streamed(first.into(), parts)).into_response())
}

async fn relay(
    mut follower: Follower,
    out: &mpsc::Sender<Part>,
    mut stopping: watch::Receiver<()>,
) -> Result<(), Refusal> {
    loop {
        let next = tokio::select! {
            next = timeout(HEARTBEAT, follower.next(PAGE)) => next,
            _ = stopping.changed() => return Ok(()),
            () = out.closed() => return Ok(()),
        };
        let Some(page) = next.unwrap_or(Ok(Some(Vec::new()))).map_err(Refusal::failed)? else {
            return Ok(());
        };
        let mut text = if page.is_empty() { b":\n\n".to_vec() } else { Vec::new() };
        for (id, found) in page {
            text.extend(format!("id: {id}\ndata: ").bytes());
            follower.write_json(&mut text, &found).map_err(Refusal::failed)?;
            text.extend(b"\n\n");
        }
        out.send(Ok(text.into())).await.map_err(Refusal::failed)?;
    }
}

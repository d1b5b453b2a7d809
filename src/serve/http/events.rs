//! `/events` and `/clock`.

use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::access::{Admin, Ingester, Overseer};
use super::body::Upload;
use super::{Outcome, Params, Shared, blocking, parse_time, reply};
use crate::model::{Event, Time};
use crate::order::Batch;
use crate::read::{Format, Input};
use crate::serve::node::{Delivery, Node};
use crate::serve::refusal::Refusal;
use crate::serve::{Options, intake};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Destination {
    stream: Option<String>,
}

pub(super) async fn post(
    caller: Ingester,
    State(server): Shared,
    params: Params<Destination>,
    headers: HeaderMap,
    upload: Upload,
) -> Outcome {
    let stream = intake::stream(params?.stream.as_deref())?;
    let format = Format::from_media_type(&upload.media_type).or(server.options.reading.format);
    let usual =
        "application/trig, application/n-quads, text/turtle, application/ld+json or text/csv";
    let format = format.ok_or_else(|| upload.unsupported(usual))?;
    let (options, Upload { bytes, permit, .. }) = (server.options.clone(), upload);
    let (delivery, warnings, permit) = blocking(move || {
        let key = headers
            .get("idempotency-key")
            .map(|key| (xxh3_128_with_seed(key.as_bytes(), stream.digest()), xxh3_64(&bytes)));
        let (events, warnings) = parse(Input::bytes("body", format, bytes).on(stream), &options)?;
        // A body may name the stream of each event itself.
        events.iter().try_for_each(|event| caller.check(&event.stream))?;
        Ok((Delivery::new(events, key), warnings, permit))
    })
    .await?;
    let mut receipt = server.node.deliver(delivery, Some(permit)).await?;
    receipt.warnings.extend(warnings);
    reply(json!(receipt))
}

/// A body's events and warnings, unless any record of it is bad.
fn parse(input: Input, options: &Options) -> Result<(Vec<Event>, Vec<String>), Refusal> {
    let Batch { events, mut set_aside } = intake::read(input, None, options)?;
    if let Some(first) = set_aside.rejects.iter().min_by_key(|reject| reject.line) {
        return Err(Refusal::bad(&first.reason).with("line", first.line));
    }
    match set_aside.unused {
        Some(unused) if events.is_empty() => Err(Refusal::bad(&unused).with("line", unused.line)),
        unused => {
            set_aside.warnings.extend(unused.map(|unused| unused.to_string()));
            Ok((events, set_aside.warnings))
        }
    }
}

pub(super) async fn clock(_: Overseer, State(server): Shared) -> Outcome {
    reply(server.node.call(|node| Ok(describe(node))).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Until {
    until: String,
}

pub(super) async fn move_clock(_: Admin, State(server): Shared, params: Params<Until>) -> Outcome {
    let after = Time(parse_time(&params?.until)?.0.saturating_add(1));
    reply(server.node.call(move |node| node.jump(after).map(|()| describe(node))).await?)
}

fn describe(node: &Node) -> Value {
    json!({
        "clock": node.clock.time().map(|time| time.to_string()),
        "accepted": node.counts.accepted,
        "late": node.counts.late,
        "early": node.counts.early,
        "waiting": node.held.len(),
    })
}

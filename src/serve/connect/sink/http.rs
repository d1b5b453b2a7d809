//! Sinks that make one request for each match: webhooks, and the SPARQL Graph Store Protocol.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use serde::Deserialize;
use url::Url;

use super::{Outlet, Parcel};
use crate::fetch::{FetchError, text};
use crate::output::Format;
use crate::serve::connect::settings::Endpoint;
use crate::serve::connect::{Break, Pause, Session, blocking};

/// The answers that blame the match, so that sending it again would not help.
const FINAL: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::CONFLICT,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNPROCESSABLE_ENTITY,
];
/// The longest `Retry-After` that is heeded, in seconds.
const LONGEST_PAUSE: u64 = 300;
/// How much of an answer is read. A shorter one leaves the connection fit for the next request.
const ANSWER: u64 = 4 << 10;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GraphStore {
    /// The one graph to add every match to: an IRI, or `default`.
    graph: Option<String>,
    #[serde(flatten)]
    endpoint: Endpoint,
}

impl GraphStore {
    pub fn prepare(&mut self, format: Format, folder: &Path) -> Result<(), Break> {
        if ![Format::Turtle, Format::Ntriples, Format::RdfXml].contains(&format) {
            return Err("the `format` of a graph store is turtle, ntriples or rdfxml".into());
        }
        match self.graph.as_deref().filter(|&name| name != "default").map(oxiri::Iri::parse) {
            Some(Err(error)) => {
                Err(format!("`graph` is not a full IRI or default: {error}").into())
            }
            _ => self.endpoint.prepare(folder),
        }
    }

    pub async fn fill(&self, outlet: Outlet) -> Session {
        send(&self.endpoint, outlet, |url, parcel| {
            let mut query = url.query_pairs_mut();
            match self.graph.as_deref() {
                Some("default") => query.append_key_only("default"),
                graph => query.append_pair("graph", graph.unwrap_or(&parcel.name)),
            };
            if self.graph.is_some() { Method::POST } else { Method::PUT }
        })
        .await
    }
}

pub(super) async fn call(webhook: &Endpoint, outlet: Outlet) -> Session {
    send(webhook, outlet, |_, _| Method::POST).await
}

/// Sends each match to where `address` says, and the next only when that one is settled.
async fn send(
    endpoint: &Endpoint,
    mut outlet: Outlet,
    address: impl Fn(&mut Url, &Parcel) -> Method,
) -> Session {
    let client = tokio::task::block_in_place(|| endpoint.client())?;
    loop {
        let Some(parcel) = outlet.next(1).await?.pop() else { continue };
        let (mut url, client) = (endpoint.url.0.clone(), client.clone());
        let method = address(&mut url, &parcel);
        let headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, outlet.media_type().parse()?),
            (HeaderName::from_static("idempotency-key"), parcel.name.parse()?),
            (HeaderName::from_static("fyke-id"), parcel.id.into()),
        ]);
        let refused = blocking(move || {
            let mut response = client.send(method, &url, headers, Some(&parcel.body))?;
            let (status, mut said) = (response.status(), Vec::new());
            _ = response.body_mut().as_reader().take(ANSWER).read_to_end(&mut said);
            let reason = FetchError::Status(status).to_string();
            if FINAL.contains(&status) {
                let said = String::from_utf8_lossy(said.trim_ascii());
                return Ok(vec![parcel.refused(format!("{reason}: {said}"))]);
            }
            let seconds = text(&response, header::RETRY_AFTER).and_then(|it| it.parse().ok());
            let pause = Duration::from_secs(seconds.unwrap_or(0).min(LONGEST_PAUSE));
            if status.is_success() { Ok(Vec::new()) } else { Err(Pause(reason, pause).into()) }
        });
        outlet.settle(refused.await?).await?;
    }
}

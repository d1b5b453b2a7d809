//! `/knowledge`: the Graph Store Protocol, for its one graph.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;

use super::access::{Admin, Overseer};
use super::body::Upload;
use super::negotiate::{GRAPHS, negotiate};
use super::{Outcome, Params, Shared, blocking, reply};
use crate::model::vocab;
use crate::output::Writer;
use crate::serve::node::Document;
use crate::serve::refusal::Refusal;

/// The protocol's ways to name a graph.
#[derive(Deserialize)]
pub(super) struct Target {
    graph: Option<String>,
}

fn check_target(params: Params<Target>) -> Result<(), Refusal> {
    match params?.graph.as_deref() {
        Some(iri) if Some(iri) != vocab::fyke::KNOWLEDGE.as_iri() => {
            Err(Refusal::missing("graph", iri)
                .with("help", "the knowledge is one graph; use ?default"))
        }
        _ => Ok(()),
    }
}

pub(super) fn edited([deleted, inserted]: [usize; 2]) -> Outcome {
    reply(json!({ "deleted": deleted, "inserted": inserted, "dropped_runs": 0 }))
}

pub(super) async fn get(
    _: Overseer,
    State(server): Shared,
    params: Params<Target>,
    headers: HeaderMap,
) -> Outcome {
    check_target(params)?;
    let (media_type, format) = negotiate(&headers, GRAPHS)?;
    let worker = server.worker().await?;
    let read = server.node.call(|node| {
        let triples = node.engine.knowledge().asserted().filter(|triple| triple.is_rdf());
        Ok((triples.cloned().collect::<Vec<_>>(), node.prefixes()))
    });
    let (mut triples, prefixes) = read.await?;
    let text = worker.run(move || {
        triples.sort();
        let write = || {
            let mut writer = Writer::for_triples(Vec::new(), format, &prefixes)?;
            writer.write_triples(&triples)?;
            writer.finish()
        };
        write().map_err(Refusal::bad)
    });
    Ok(([(header::CONTENT_TYPE, media_type)], text.await?).into_response())
}

pub(super) async fn put(
    _: Admin,
    server: Shared,
    params: Params<Target>,
    upload: Upload,
) -> Outcome {
    load(server, params, upload, true).await
}

pub(super) async fn post(
    _: Admin,
    server: Shared,
    params: Params<Target>,
    upload: Upload,
) -> Outcome {
    load(server, params, upload, false).await
}

async fn load(
    State(server): Shared,
    params: Params<Target>,
    upload: Upload,
    replaces: bool,
) -> Outcome {
    check_target(params)?;
    let Some((_, format)) = GRAPHS.iter().find(|offer| offer.0 == upload.media_type) else {
        return Err(upload.unsupported("text/turtle, application/rdf+xml or another RDF format"));
    };
    let text = upload.text()?;
    let document = blocking(move || Document::parse(format.extension(), &text)).await?;
    edited(server.node.call(move |node| node.load(document, replaces)).await?)
}

pub(super) async fn delete(_: Admin, State(server): Shared, params: Params<Target>) -> Outcome {
    check_target(params)?;
    edited(server.node.call(|node| node.replace_knowledge(Vec::new())).await?)
}

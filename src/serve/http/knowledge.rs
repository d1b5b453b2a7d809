//! `/knowledge` (the Graph Store Protocol, for its one graph), `/rules` and `/infer`.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Admin, Overseer};
use super::body::Upload;
use super::queries::check_name;
use super::sparql::{GRAPHS, negotiate};
use super::{Outcome, Params, Shared, blocking, reply, stored};
use crate::enrich::{Entailment, Knowledge};
use crate::model::{Triple, vocab};
use crate::output::Writer;
use crate::plan::Functions;
use crate::serve::limit::Limit;
use crate::serve::node::Document;
use crate::serve::refusal::Refusal;

/// How many inferences a trial of rules shows.
const SHOWN: usize = 500;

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
    let permit = server.worker().await?;
    let read = server.node.call(|node| {
        let triples = node.engine.knowledge().asserted().filter(|triple| triple.is_rdf());
        Ok((triples.cloned().collect::<Vec<_>>(), node.prefixes()))
    });
    let (mut triples, prefixes) = read.await?;
    let text = blocking(move || {
        let _permit = permit;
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

pub(super) async fn list_rules(_: Overseer, State(server): Shared) -> Outcome {
    reply(server.node.call(|node| Ok(node.rules().keys().cloned().collect())).await?)
}

pub(super) async fn get_rules(
    _: Overseer,
    State(server): Shared,
    Path(name): Path<String>,
) -> Outcome {
    let text = server.node.call(move |node| {
        Ok(node.rules().get(&name).cloned().ok_or_else(|| Refusal::missing("rule file", &name))?)
    });
    Ok(text.await?.into_response())
}

pub(super) async fn put_rules(
    _: Admin,
    State(server): Shared,
    Path(name): Path<String>,
    upload: Upload,
) -> Outcome {
    check_name(&name)?;
    let text = upload.text()?;
    let put = server.node.call(move |node| {
        Ok((!node.rules().contains_key(&name), node.put_rules(&name, Some(text))?))
    });
    let (is_new, warnings) = put.await?;
    stored(is_new, json!({ "dropped_runs": 0, "warnings": Value::from_iter(warnings.lines()) }))
}

pub(super) async fn delete_rules(
    _: Admin,
    State(server): Shared,
    Path(name): Path<String>,
) -> Outcome {
    server.node.call(move |node| node.put_rules(&name, None)).await?;
    reply(json!({ "dropped_runs": 0 }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    /// Turtle.
    data: String,
    rules: String,
    syntax: RuleSyntax,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum RuleSyntax {
    Sparql,
    Shacl,
    N3,
}

/// What some rules and OWL 2 RL infer from sample data, and how. The server's knowledge has no part.
pub(super) async fn infer(_: Admin, State(server): Shared, upload: Upload) -> Outcome {
    let permit = server.worker().await?;
    let answer = blocking(move || {
        let (_permit, trial) = (permit, serde_json::from_slice(&upload.bytes));
        let Trial { data, rules, syntax } = trial.map_err(Refusal::bad)?;
        let mut builder = Knowledge::builder(Entailment::OwlRl, &Functions::default());
        builder.knowledge_text("/data.ttl", &data)?;
        if !rules.trim().is_empty() {
            builder
                .rules_text(["/rules.rq", "/rules.ttl", "/rules.n3"][syntax as usize], &rules)?;
        }
        let explainer = Limit::apply("the inferring", &server.options, |limit| {
            builder.watch(&limit.watch);
            Ok(builder.explain()?)
        })?;
        let mut inferred: Vec<&Triple> =
            explainer.inferred().filter(|triple| triple.is_rdf()).collect();
        inferred.sort();
        let prefixes = explainer.knowledge().prefixes();
        let explained = inferred.iter().take(SHOWN).map(|triple| {
            json!({ "triple": prefixes.shorten(triple), "why": explainer.why(triple).to_string() })
        });
        Ok(json!({ "count": inferred.len(), "inferred": Value::from_iter(explained) }))
    });
    reply(answer.await?)
}

//! `/rules` and `/infer`.

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Admin, Overseer};
use super::body::Upload;
use super::{Outcome, Shared, check_name, reply, stored};
use crate::enrich::{Entailment, Knowledge};
use crate::model::Triple;
use crate::plan::Functions;
use crate::serve::limit::Limit;
use crate::serve::refusal::Refusal;

/// How many inferences a trial of rules shows.
const SHOWN: usize = 500;

pub(super) async fn list(_: Overseer, State(server): Shared) -> Outcome {
    reply(server.node.call(|node| Ok(node.rules().keys().cloned().collect())).await?)
}

pub(super) async fn get(_: Overseer, State(server): Shared, Path(name): Path<String>) -> Outcome {
    let text = server.node.call(move |node| {
        Ok(node.rules().get(&name).cloned().ok_or_else(|| Refusal::missing("rule file", &name))?)
    });
    Ok(text.await?.into_response())
}

pub(super) async fn put(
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

pub(super) async fn delete(_: Admin, State(server): Shared, Path(name): Path<String>) -> Outcome {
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
    let answer = server.worker().await?.run(move || {
        let trial = serde_json::from_slice(&upload.bytes);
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

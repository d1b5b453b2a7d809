//! `/queries` and `/check`.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Admin, Overseer};
use super::body::Upload;
use super::{Outcome, Params, Shared, check_name, parse_time, reply, stored};
use crate::serve::node::Node;
use crate::serve::refusal::{Refusal, describe};
use crate::{Diagnostic, Engine, OpenRun, QuerySummary, QueryText, Settings, StepSummary};

/// How many open runs are listed by default, and at most.
const USUAL_RUNS: usize = 100;
const MOST_RUNS: usize = 100_000;

pub(super) async fn list(_: Overseer, State(server): Shared) -> Outcome {
    let all = server.node.call(|node| {
        let summaries = node.engine.summary().queries;
        Ok(node
            .queries()
            .zip(&summaries)
            .map(|(query, summary)| status(query.0, summary))
            .collect())
    });
    reply(all.await?)
}

pub(super) async fn get(_: Overseer, State(server): Shared, Path(name): Path<String>) -> Outcome {
    reply(server.node.call(move |node| Ok(details(node, &name)?)).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    from: Option<String>,
}

pub(super) async fn put(
    _: Admin,
    State(server): Shared,
    Path(name): Path<String>,
    params: Params<Start>,
    upload: Upload,
) -> Outcome {
    check_name(&name)?;
    let (text, from) = (upload.text()?, params?.from.as_deref().map(parse_time).transpose()?);
    let mut rehearsal = None;
    if let Some(from) = from {
        let (worker, name, text) = (server.worker().await?, name.clone(), text.clone());
        let ready = server.node.call(move |node| {
            node.catch_up()?;
            Ok(node.rehearsal(&name, &text, from)?)
        });
        let ready = ready.await?;
        rehearsal = Some(worker.run(|| ready.run_ahead()).await?);
    }
    let done = server.node.call(move |node| {
        let put = node.put_query(&name, &text, rehearsal)?;
        let mut body = json!({ "name": name, "iri": node.shape(&name)?.query.as_iri() });
        (body["dropped_runs"], body["warnings"]) = (put.dropped.into(), warnings(&put.warnings));
        Ok((put.is_new, body))
    });
    let (is_new, body) = done.await?;
    stored(is_new, body)
}

pub(super) async fn delete(_: Admin, State(server): Shared, Path(name): Path<String>) -> Outcome {
    let dropped = server.node.call(move |node| node.delete_query(&name)).await?;
    reply(json!({ "dropped_runs": dropped }))
}

pub(super) async fn set_paused<const IS_PAUSED: bool>(
    _: Admin,
    State(server): Shared,
    Path(name): Path<String>,
) -> Outcome {
    let dropped = server.node.call(move |node| node.set_paused(&name, IS_PAUSED)).await?;
    reply(json!({ "dropped_runs": dropped }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    limit: Option<usize>,
}

pub(super) async fn runs(
    _: Overseer,
    State(server): Shared,
    Path(name): Path<String>,
    params: Params<Page>,
) -> Outcome {
    let limit = params?.limit.unwrap_or(USUAL_RUNS).min(MOST_RUNS);
    let runs = server.node.call(move |node| {
        let shape = node.shape(&name)?;
        Ok(node.engine.open_runs(&shape.query).take(limit).collect::<Vec<_>>())
    });
    let run = |OpenRun { waits_for, values }| {
        let values = values.into_iter().map(|(name, value)| (name, value.to_string()));
        json!({ "waits_for": waits_for, "values": BTreeMap::from_iter(values) })
    };
    reply(runs.await?.into_iter().map(run).collect())
}

/// Compiles a query without adding it.
pub(super) async fn check(_: Overseer, State(server): Shared, upload: Upload) -> Outcome {
    let checked = server.worker().await?.run(move || {
        let mut engine = Engine::new(Settings::default());
        let (shape, found) = engine.register(&QueryText::new("query.fyke", upload.text()?))?;
        Ok(json!({ "warnings": warnings(&found), "automaton": engine.sketch(&shape.query) }))
    });
    reply(checked.await?)
}

fn warnings(found: &[Diagnostic]) -> Value {
    found.iter().map(|warning| describe(warning, "warning")).collect()
}

fn status(name: &str, summary: &QuerySummary) -> Value {
    let step = |step: &StepSummary| {
        let StepSummary { name, fitted, awaited } = step;
        json!({ "name": name, "fitted": fitted, "awaited": awaited })
    };
    let state = match summary.stop {
        Some(_) => "stopped",
        None if summary.is_paused => "paused",
        None => "running",
    };
    json!({
        "name": name,
        "iri": summary.shape.query.as_iri(),
        "state": state,
        "stopped_by": summary.stop.as_ref().map(ToString::to_string),
        "matches": summary.results,
        "open_runs": summary.open,
        "memory": summary.memory,
        "steps": Value::from_iter(summary.steps.iter().map(step)),
        "diagnosis": summary.diagnosis,
    })
}

fn details(node: &mut Node, name: &str) -> Result<Value, Refusal> {
    let summaries = node.engine.summary().queries;
    let found = node.queries().zip(&summaries).find(|(query, _)| query.0 == name);
    let ((_, text, shape), summary) = found.ok_or_else(|| Refusal::missing("query", name))?;
    let mut body = status(name, summary);
    body["text"] = text.into();
    body["columns"] = json!(shape.columns);
    body["automaton"] = node.engine.sketch(&shape.query).into();
    body["last_id"] = node.last_match().into();
    Ok(body)
}

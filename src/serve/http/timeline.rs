//! One match, as the events that it took.

use std::time::Instant;

use axum::extract::{Path, State};
use hashbrown::HashMap;
use serde_json::{Value, json};

use super::access::Overseer;
use super::{Outcome, Shared, reply};
use crate::archive::{Kind, Limits, Link, QueryError, Record, Snapshot, Span};
use crate::enrich::Prefixes;
use crate::model::{Term, Triple};
use crate::serve::refusal::Refusal;

pub(super) async fn get(
    _: Overseer,
    State(server): Shared,
    Path((name, id)): Path<(String, String)>,
) -> Outcome {
    let id = id.parse().map_err(|_| Refusal::missing("match", &id))?;
    let worker = server.worker().await?;
    let ready = server.node.call(move |node| {
        node.catch_up()?;
        Ok((node.shape(&name)?, node.prefixes()))
    });
    let (shape, known) = ready.await?;
    let timeline = worker.run(move || {
        let mut prefixes = Prefixes::default();
        known.iter().chain(&shape.prefixes).for_each(|(name, iri)| prefixes.declare(name, iri));
        let archive = Snapshot::open(&server.options.folder).map_err(QueryError::from)?;
        let found = find(&archive, &shape.query, id)?;
        let found = found.ok_or_else(|| Refusal::missing("match", &id.to_string()))?;
        let events = taken(&archive, &found, server.options.sparql)?;
        let spell = |triples: &[Triple]| {
            Value::from_iter(triples.iter().map(|triple| prefixes.shorten(triple)))
        };
        let entry = |link: &Link| {
            let event = &events.get(&link.event)?.event;
            Some(json!({
                "step": link.step.as_iri().and_then(|iri| iri.rsplit(':').next()),
                "event": prefixes.shorten(&link.event),
                "start": event.interval.start.to_string(),
                "end": event.interval.end.to_string(),
                "asserted": spell(event.asserted()),
                "inferred": spell(event.inferred()),
            }))
        };
        Ok(found.took.iter().filter_map(entry).collect())
    });
    reply(timeline.await?)
}

fn find(archive: &Snapshot, query: &Term, id: u64) -> Result<Option<Record>, QueryError> {
    for records in archive.matches_after(id.saturating_sub(1), Some(query.clone())) {
        if let Some(first) = records?.into_iter().next() {
            return Ok((first.sequence == id).then_some(first));
        }
    }
    Ok(None)
}

/// The records that a match took, by their names.
fn taken(
    archive: &Snapshot,
    found: &Record,
    limits: Limits,
) -> Result<HashMap<Term, Record>, QueryError> {
    let (began, interval) = (Instant::now(), found.event.interval);
    let names: hashbrown::HashSet<_> = found.took.iter().map(|link| &link.event).collect();
    let mut blocks = archive
        .records(&[Kind::Event, Kind::Match], Span { first: interval.start, last: interval.end });
    let mut taken = HashMap::new();
    while taken.len() < names.len()
        && let Some(records) = blocks.next()
    {
        if began.elapsed() > limits.time {
            return Err(QueryError::Time(limits.time));
        }
        let wanted = records?.into_iter().filter(|record| names.contains(&record.name));
        taken.extend(wanted.map(|record| (record.name.clone(), record)));
    }
    Ok(taken)
}

//! `/metrics`, in Prometheus's text format.

use std::fmt::{Display, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::access::Overseer;
use super::{Outcome, Shared};
use crate::QuerySummary;
use crate::model::Time;
use crate::serve::connect::Status;
use crate::serve::node::{Node, now};

pub(super) async fn get(_: Overseer, State(server): Shared) -> Outcome {
    let mut report = server.node.call(|node| Ok(report(node))).await?;
    report.connectors(&server.connectors);
    let text = report.0;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

#[derive(Default)]
struct Report(String);

impl Report {
    fn family<T: Display>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, T)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for (labels, value) in samples {
            _ = writeln!(self.0, "{name}{labels} {value}");
        }
    }

    fn one(&mut self, name: &str, help: &str, value: Option<impl Display>) {
        self.family(name, help, value.map(|value| (String::new(), value)));
    }

    fn connectors(&mut self, all: &[Arc<Status>]) {
        let mut each = |name: &str, help, value: fn(&Status) -> u64| {
            let sample = |it: &Arc<Status>| {
                (format!("{{role=\"{}\",name=\"{}\"}}", it.role, it.name), value(it))
            };
            self.family(&format!("fyke_connector_{name}"), help, all.iter().map(sample));
        };
        each("up", "Whether a source or a sink works.", |it| it.is_up.load(Relaxed).into());
        each("failures_total", "Its tries that have failed.", |it| it.failures.load(Relaxed));
        each("passed_total", "Events accepted, or matches delivered.", |it| {
            it.passed.load(Relaxed)
        });
        each("repeated_total", "What came again and added nothing.", |it| {
            it.repeated.load(Relaxed)
        });
        each("rejected_total", "What is kept in rejected.jsonl.", |it| it.rejected.load(Relaxed));
    }
}

fn report(node: &mut Node) -> Report {
    let (mut report, summary, counts) = (Report::default(), node.engine.summary(), node.counts);
    for (name, help, value) in [
        ("fyke_events_accepted_total", "Events that were acknowledged in time.", counts.accepted),
        ("fyke_events_processed_total", "Events that the queries have seen.", summary.events),
        ("fyke_events_late_total", "Events set aside as behind the clock.", counts.late),
        ("fyke_events_early_total", "Events set aside as in the future.", counts.early),
        ("fyke_events_inconsistent_total", "Faults that rules found in events.", summary.notices),
        ("fyke_events_waiting", "Events that wait for the clock.", node.held.len() as u64),
    ] {
        report.one(name, help, Some(value));
    }
    let (clock, seconds) = (node.clock.time(), |time: Time| time.0 as f64 / 1e6);
    let lag = clock.map(|clock| seconds(now()) - seconds(clock));
    let resident = memory_stats::memory_stats().map(|stats| stats.physical_mem);
    report.one("fyke_clock_seconds", "The clock, since 1970.", clock.map(seconds));
    report.one("fyke_lag_seconds", "How far the clock is behind the wall clock.", lag);
    report.one("process_resident_memory_bytes", "Resident memory.", resident);

    let queries = || node.queries().map(|query| query.0).zip(&summary.queries);
    let mut each = |name, help, value: fn(&QuerySummary) -> u64| {
        let sample = |(name, query)| (format!("{{query=\"{name}\"}}"), value(query));
        report.family(name, help, queries().map(sample));
    };
    each("fyke_query_matches_total", "Results that a query has reported.", |query| query.results);
    each("fyke_query_open_runs", "Its open runs or windows.", |query| query.open as u64);
    each("fyke_query_memory_bytes", "About what its state takes.", |query| query.memory as u64);
    each("fyke_query_paused", "Whether it is paused.", |query| query.is_paused.into());
    each("fyke_query_stopped", "Whether a limit has stopped it.", |query| {
        query.stop.is_some().into()
    });
    let fitted = queries().flat_map(|(name, query)| {
        let labels = move |step| format!("{{query=\"{name}\",step={}}}", serde_json::json!(step));
        query.steps.iter().map(move |step| (labels(&step.name), step.fitted))
    });
    report.family("fyke_step_fitted_total", "Events that fitted a step.", fitted);
    report
}

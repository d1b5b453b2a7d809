//! The explanation of a window query.

use super::diagram::{Edge, Figure, Node};
use super::{Page, list, way};
use crate::engine::query::Query;
use crate::language::syntax::{Emit, Extent};
use crate::model::Duration;
use crate::rewrite::{Collection, Core, Method, WindowProgram};

pub(super) fn explain(query: &Query, program: &WindowProgram, page: &mut Page) {
    let key = if program.keys.is_empty() { "none".into() } else { list(&program.keys) };
    page.line(1, format_args!("key: {key}"));
    let empty = if program.reports_empty { ", REPORT EMPTY" } else { "" };
    page.line(1, format_args!("reports: {}{empty}", emit(program)));
    let windows = program.shape.steps.iter().zip(&program.windows);
    for ((name, spec), subquery) in windows.zip(&query.reader.intake.subqueries) {
        let stream = query.printer().inline(&subquery.streams[0]);
        page.line(0, "");
        page.line(1, format_args!("window {name} [{}] on {stream}", extent(spec.extent)));
        if spec.is_keyed {
            page.subquery(subquery, query.printer());
        }
    }
    page.line(0, "");
    page.block(
        1,
        format_args!("at each close ({})", way(&program.plan)),
        query.printer().pattern(&program.pattern),
    );
    if let Some(core) = &program.core {
        explain_core(core, page);
    }
}

fn explain_core(core: &Core, page: &mut Page) {
    let topic = match core.collection {
        Collection::Groups(_) => "aggregation",
        Collection::All => "rows",
        Collection::Distinct => "distinct rows",
        Collection::Best(_) => "the best rows of each step",
    };
    let method = match core.method {
        Method::ByEvent => {
            "incremental; each event is evaluated once, when it enters the window".into()
        }
        Method::ByTriple { .. } => {
            "incremental; each triple is joined once, when it enters the window".into()
        }
        Method::Afresh(reason) => format!("in full at each close, because {reason}"),
    };
    if core.is_star {
        let alone = "incremental; each event is evaluated alone, when it enters the window";
        page.line(1, format_args!("{topic}: {alone}"));
        page.line(1, format_args!("if events share a subject: {method}"));
    } else {
        page.line(1, format_args!("{topic}: {method}"));
    }
}

fn emit(program: &WindowProgram) -> &'static str {
    match program.emit {
        Emit::All => "RSTREAM",
        Emit::New => "ISTREAM",
        Emit::Gone => "DSTREAM",
    }
}

fn extent(extent: Extent) -> String {
    match extent {
        Extent::Time { from, to: Duration::ZERO, step } => format!("RANGE {from} STEP {step}"),
        Extent::Time { from, to, step } => format!("FROM NOW-{from} TO NOW-{to} STEP {step}"),
        Extent::Count { size, step, of_triples } => {
            format!("{} {size} STEP {step}", if of_triples { "TRIPLES" } else { "ELEMENTS" })
        }
        Extent::Session(gap) => format!("SESSION {gap}"),
    }
}

pub(super) fn figure(program: &WindowProgram) -> Figure {
    let windows = program.shape.steps.iter().zip(&program.windows).map(|(name, spec)| Node {
        name: name.clone(),
        note: extent(spec.extent),
        is_marked: false,
    });
    let to = program.windows.len();
    Figure {
        title: program.shape.short_name(),
        nodes: windows
            .chain([Node { name: emit(program).into(), note: String::new(), is_marked: true }])
            .collect(),
        edges: (0..to).map(|from| Edge { from, to, label: "closes".into() }).collect(),
    }
}

//! The explanation of a window query.

use super::diagram::{Edge, Figure, Node};
use super::{Page, list, way};
use crate::engine::query::Query;
use crate::language::syntax::{Emit, Extent};
use crate::model::Duration;
use crate::rewrite::{Method, WindowProgram};

pub(super) fn explain(query: &Query, program: &WindowProgram, page: &mut Page) {
    page.line(
        1,
        format_args!(
            "key: {}",
            if program.keys.is_empty() { "none".into() } else { list(&program.keys) }
        ),
    );
    page.line(
        1,
        format_args!(
            "reports: {}{}",
            emit(program),
            if program.reports_empty { ", REPORT EMPTY" } else { "" }
        ),
    );
    for ((name, spec), subquery) in
        program.shape.steps.iter().zip(&program.windows).zip(&query.reader.intake.subqueries)
    {
        page.line(0, "");
        page.line(
            1,
            format_args!(
                "window {name} [{}] on {}",
                extent(spec.extent),
                query.printer().inline(&subquery.streams[0])
            ),
        );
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
    if program.is_listing {
        page.line(
            1,
            "rows: incremental; each event is evaluated alone, unless events share a subject",
        );
    }
    let Some(grouping) = &program.grouping else { return };
    let method = match grouping.method {
        Method::ByEvent => {
            "incremental; each event is evaluated once, when it enters the window".into()
        }
        Method::ByTriple(_) => {
            "incremental; each triple is joined once, when it enters the window".into()
        }
        Method::Afresh(reason) => format!("in full at each close, because {reason}"),
    };
    if grouping.is_star {
        page.line(
            1,
            "aggregation: incremental; each event is evaluated alone, when it enters the window",
        );
        page.line(1, format_args!("if events share a subject: {method}"));
    } else {
        page.line(1, format_args!("aggregation: {method}"));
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

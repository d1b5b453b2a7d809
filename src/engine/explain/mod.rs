//! What the rewriter made of the queries, for people to read.

mod diagram;
mod network;
mod pattern;
#[cfg(feature = "server")]
mod sketch;
mod window;

use std::fmt::Write;

use self::diagram::{Diagram, Figure};
use super::Engine;
use super::operator::Operator;
use super::query::Query;
use super::ties::{Analysis, Tie};
use crate::enrich::EVERYTHING;
use crate::language::{Printer, Reference};
use crate::plan::Plan;
use crate::rewrite::SubQuery;

/// How to write an explanation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Notation {
    /// The sub-queries as SPARQL, the keys, the automata and the network.
    Text,
    /// The automata and the network, for Graphviz.
    #[cfg_attr(feature = "cli", value(alias = "graphviz"))]
    Dot,
    /// The automata and the network, for Mermaid.
    Mermaid,
}

impl Engine {
    /// Each query's stateless sub-queries, key and automaton, how the queries feed each other, and
    /// which run in parallel and why.
    pub fn explain(&self, notation: Notation) -> String {
        let analysis = Analysis::new(&self.queries, &self.knowledge);
        let mut figures: Vec<_> = self.queries.iter().map(Query::figure).collect();
        if self.queries.len() > 1 {
            figures.insert(0, self.network_figure(&analysis));
        }
        match notation {
            Notation::Dot => Diagram(figures).dot(),
            Notation::Mermaid => Diagram(figures).mermaid(),
            Notation::Text => {
                let queries = self.queries.iter().map(|query| {
                    query.explain(&self.schedule(query, &analysis), &place(query, &analysis))
                });
                let network = figures
                    .first()
                    .filter(|_| self.queries.len() > 1)
                    .map(|network| format!("network\n{}", network.list()));
                queries.chain(network).collect::<Vec<_>>().join("\n")
            }
        }
    }

    fn schedule(&self, query: &Query, analysis: &Analysis<'_>) -> String {
        let name = |other: usize| self.queries[other].shape().short_name();
        match analysis.tie(query) {
            None => query.parallelism(),
            Some(Tie::Updates) => "event by event, because it updates the knowledge".into(),
            Some(Tie::Feeds(reader)) => {
                format!("event by event, because it feeds {}", name(reader))
            }
            Some(Tie::FedBy(source)) => {
                format!("event by event, because {} feeds it", name(source))
            }
            Some(Tie::ReadsUpdates) => {
                "event by event, because it reads knowledge that an update can change".into()
            }
        }
    }
}

/// Where a query's state is when several processes share the work.
fn place(query: &Query, analysis: &Analysis<'_>) -> String {
    if query.reads_archive() {
        return "cannot run, because it reads fyke:archive".into();
    } else if analysis.tie(query).is_some() {
        return "on one worker, process 0, with the other queries that go event by event".into();
    }
    let place = match &query.operator {
        Operator::Window(..) => "on one worker, as all windows are".into(),
        Operator::Pattern(program, _) => match &program.variables[..program.routing] {
            [] => "on one worker, because it has no key".into(),
            key => format!("on all workers, by {}", list(key)),
        },
    };
    match analysis.changes_enrichment(EVERYTHING) {
        true => place + "; with --archive on process 0, because updates change what is inferred",
        false => place,
    }
}

/// Indented lines of text.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, depth: usize, text: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{:1$}{text}", "", 2 * depth);
    }

    fn block(&mut self, depth: usize, title: impl std::fmt::Display, lines: Vec<String>) {
        self.line(depth, format_args!("{title}:"));
        lines.iter().for_each(|line| self.line(depth + 1, line));
    }

    fn subquery(&mut self, subquery: &SubQuery, printer: Printer<'_>) {
        let streams: Vec<_> =
            subquery.streams.iter().map(|stream| printer.inline(stream)).collect();
        let streams = if streams.is_empty() { "every input".into() } else { streams.join(", ") };
        let title =
            format!("stateless sub-query, on each event of {streams} ({})", way(&subquery.plan));
        self.block(2, title, printer.query(&subquery.variables, &subquery.pattern));
    }
}

/// Says which way a plan goes.
fn way(plan: &Plan) -> String {
    match plan.library_calls() {
        [] => "compiled".into(),
        calls => format!("compiled; Oxigraph evaluates {}", calls.join(", ")),
    }
}

impl Query {
    fn explain(&self, schedule: &str, place: &str) -> String {
        let (mut page, shape) = (Page::default(), self.shape());
        page.line(0, format_args!("query {} ({})", shape.short_name(), self.text.file()));
        shape
            .prefixes
            .iter()
            .for_each(|(prefix, iri)| page.line(1, format_args!("PREFIX {prefix}: <{iri}>")));
        page.line(1, format_args!("runs: {schedule}"));
        page.line(1, format_args!("in a cluster: {place}"));
        match &self.operator {
            Operator::Pattern(program, _) => pattern::explain(self, program, &mut page),
            Operator::Window(program, _) => window::explain(self, program, &mut page),
        }
        page.0
    }

    fn parallelism(&self) -> String {
        let Operator::Pattern(program, _) = &self.operator else {
            return "enrichment in parallel; the windows on one thread, beside the other queries"
                .into();
        };
        match &program.variables[..program.routing] {
            [] => "sub-queries in parallel; the matcher on one thread, because no key divides the events".into(),
            key => format!("sub-queries in parallel; the matcher in parallel by {}", list(key)),
        }
    }

    fn figure(&self) -> Figure {
        match &self.operator {
            Operator::Pattern(program, _) => pattern::figure(program),
            Operator::Window(program, _) => window::figure(program),
        }
    }
}

fn list<'a>(variables: impl IntoIterator<Item = &'a oxrdf::Variable>) -> String {
    variables
        .into_iter()
        .map(|variable| Reference::of(variable).to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

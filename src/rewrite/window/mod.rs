//! Compiles a window query: each window's intake, the aggregation, and the rest of the body.

mod grouping;
mod program;

use std::sync::Arc;

use oxrdf::{NamedNode, Variable};
use spargebra::algebra::{Expression, Function, GraphPattern};

pub use self::program::*;
use super::check::{patterned, unbound};
use super::{Intake, Planner, head, step};
use crate::language::syntax::{Query, Windowed};
use crate::language::{Diagnostic, Reference, Result};
use crate::model::{Term, vocab};
use crate::plan::Plan;
use crate::plan::variables::{self, Node};

/// The names by which a plan finds the graphs that the query does not name. No query can write them.
const OUTSIDE: &str = "the default graph";
const TABLE: &str = "the groups";

/// Compiles patterns over the graphs of a [`WindowProgram`].
struct Scope<'a> {
    planner: Planner<'a>,
    syntax: &'a Windowed,
    graphs: Vec<Term>,
    parameters: Vec<Variable>,
}

impl Scope<'_> {
    /// Joins start from the earliest graph, so the windows come first and the default graph is named too.
    fn plan(&self, pattern: GraphPattern, seeds: &[Variable]) -> Result<Plan> {
        let pattern = GraphPattern::Graph {
            name: NamedNode::new_unchecked(OUTSIDE).into(),
            inner: Box::new(pattern),
        };
        self.planner.plan_over(
            &self.graphs,
            &pattern,
            &[&self.parameters, seeds].concat(),
            &[],
            &[&self.syntax.body.spots],
        )
    }
}

pub fn rewrite_windowed(
    query: &Query,
    syntax: &Windowed,
    planner: Planner<'_>,
) -> Result<(Intake, WindowProgram, Vec<Diagnostic>)> {
    check(syntax)?;
    let keys: Vec<_> = syntax
        .partition
        .iter()
        .flat_map(|partition| &partition.keys)
        .map(|key| key.value.clone())
        .collect();
    let bounds = (0..syntax.windows.len()).map(|window| window.to_string());
    let bounds = bounds.flat_map(|window| {
        [Reference::Start(&window).variable(), Reference::End(&window).variable()]
    });
    let names = syntax.windows.iter().map(|window| window.name.clone().unwrap_or(false.into()));
    let scope = Scope {
        planner,
        syntax,
        graphs: names
            .chain([Term::iri(OUTSIDE), vocab::fyke::KNOWLEDGE.clone(), Term::iri(TABLE)])
            .collect(),
        parameters: (0..keys.len()).map(Reference::key).chain(bounds).collect(),
    };

    let mut body = syntax.body.algebra.clone();
    let grouping = grouping::extract(&mut body, &scope)?;
    let columns = projected(&body);
    let plan = scope.plan(body, &[])?;
    let labels = syntax.windows.iter().map(|window| {
        crate::language::Printer { prefixes: &query.prologue.prefixes }
            .inline(window.name.as_ref().unwrap_or(&window.stream.value))
    });
    let outputs = columns.iter().map(|column| plan.slot(column)).collect();
    let mut program = WindowProgram {
        shape: Arc::new(head::shape(query, &columns, labels.collect())),
        windows: Vec::new(),
        emit: syntax.emit,
        reports_empty: syntax.reports_empty,
        is_steady: false,
        keys: keys.clone(),
        action: head::action(&query.head.value, &columns, |variable| {
            columns.iter().position(|column| column == variable)
        }),
        pattern: syntax.body.algebra.clone(),
        outputs,
        plan,
        grouping,
        is_listing: grouping::is_listing(&syntax.body.algebra, &scope),
    };
    let has_own_windows = syntax.windows.iter().any(|window| !window.extent.is_timed());
    program.windows = (syntax.windows.iter().enumerate())
        .map(|(index, window)| {
            let graph = if window.name.is_some() { 1 + index } else { 1 + syntax.windows.len() };
            let reads: Vec<_> =
                program.plans().flat_map(|plan| plan.reads(graph)).cloned().collect();
            let is_time = |predicate: &Term| {
                *predicate == *vocab::fyke::START || *predicate == *vocab::fyke::END
            };
            WindowSpec {
                extent: window.extent,
                is_named: window.name.is_some(),
                is_keyed: !(keys.is_empty() || has_own_windows && window.extent.is_timed()),
                reads_times: reads
                    .iter()
                    .any(|[_, predicate, _]| predicate.as_ref().is_some_and(is_time)),
                reads,
            }
        })
        .collect();

    program.is_steady =
        program.reads_knowledge().next().is_none() && !changes_with_time(&program.pattern);

    let partition = syntax.partition.as_ref().and_then(|partition| partition.pattern.as_ref());
    let subqueries = syntax.windows.iter().zip(&program.windows).map(|(window, spec)| {
        let (partition, streams) =
            (partition.filter(|_| spec.is_keyed), vec![window.stream.value.clone()]);
        let (pattern, spots) = (
            partition.map(|pattern| pattern.algebra.clone()),
            Vec::from_iter(partition.map(|pattern| &pattern.spots)),
        );
        let subquery = step::subquery(
            pattern.unwrap_or_default(),
            if spec.is_keyed { keys.clone() } else { Vec::new() },
            streams,
            planner,
            &spots,
        )?;
        Ok(super::SubQuery { routed: false, ..subquery })
    });
    let intake = Intake {
        subqueries: subqueries.collect::<Result<_>>()?,
        routing: 0,
        windows: Vec::new(),
        needs_name: vec![false; syntax.windows.len()],
        needs_graph: true,
    };
    // With REPORT EMPTY, a window that nothing reads is a timer.
    let is_unread =
        !syntax.reports_empty && !grouping::reads_window((&program.pattern).into(), &scope);
    let warning = is_unread.then(|| {
        Diagnostic::warning(&syntax.body.spots.whole, "no pattern reads a window")
            .help("patterns outside `WINDOW :name { }` read the knowledge")
    });
    Ok((intake, program, Vec::from_iter(warning)))
}

/// Whether a pattern can give other solutions at another close, over the same graphs.
fn changes_with_time(pattern: &GraphPattern) -> bool {
    Node::from(pattern).descendants().any(|node| match node {
        Node::Expression(Expression::FunctionCall(Function::Custom(name), _)) => {
            name.as_str().contains("START·") || name.as_str().contains("END·")
        }
        Node::Expression(Expression::FunctionCall(function, _)) => matches!(
            function,
            Function::Now | Function::Rand | Function::Uuid | Function::StrUuid | Function::BNode
        ),
        _ => false,
    })
}

fn projected(select: &GraphPattern) -> Vec<Variable> {
    let mut columns = Vec::new();
    select.on_in_scope_variable(|variable| columns.push(variable.clone()));
    columns
}

fn check(syntax: &Windowed) -> Result<()> {
    let (body, known) = (&syntax.body, patterned(&syntax.body.algebra));
    if let Some(spot) = body.spots.variables.iter().find(|spot| !known.contains(&spot.value)) {
        return Err(match Reference::of(&spot.value) {
            Reference::Plain(_) => unbound(&spot.value, &spot.span, &known),
            reference => Diagnostic::error(
                &spot.span,
                format!("{reference} has a meaning only in a pattern query"),
            )
            .help("a window has START(:w) and END(:w), and its events `?e fyke:start ?t`"),
        });
    }
    let Some(partition) = &syntax.partition else { return Ok(()) };
    let bound = partition
        .pattern
        .iter()
        .flat_map(|pattern| variables::in_scope(&pattern.algebra))
        .collect::<Vec<_>>();
    if let Some(key) = partition.keys.iter().find(|key| !bound.contains(&key.value)) {
        return Err(Diagnostic::error(
            &key.span,
            format!("no partition pattern says which events belong to {}", key.value),
        )
        .help(format!(
            "bind the key from each event, like `PARTITION BY {0} {{ ?obs :sensor {0} }}`",
            key.value
        )));
    }
    let pattern = partition
        .pattern
        .iter()
        .map(|pattern| (patterned(&pattern.algebra), &pattern.spots.variables));
    pattern
        .flat_map(|(known, spots)| {
            spots
                .iter()
                .find(|spot| !known.contains(&spot.value))
                .map(|spot| unbound(&spot.value, &spot.span, &known))
        })
        .next()
        .map_or(Ok(()), Err)
}

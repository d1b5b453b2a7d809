//! Compiles a window query: each window's intake, the core of the body, and the rest of it.
//!
//! The core is the part whose solutions can be kept from close to close: what an aggregation ranges
//! over ([`grouping`]), or else what the solution modifiers do ([`listing`]). The rest of the body
//! reads a table in its place. [`incremental`] decides how its solutions are found.

mod check;
mod grouping;
mod incremental;
mod listing;
mod program;
mod scope;

use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use self::incremental::changes_with_time;
pub use self::program::*;
use self::scope::Scope;
use super::{Intake, Planner, SubQuery, head, step};
use crate::language::syntax::{Query, Windowed};
use crate::language::{Diagnostic, Printer, Result};
use crate::model::Term;
use crate::model::vocab::fyke;

pub fn rewrite_windowed(
    query: &Query,
    syntax: &Windowed,
    planner: Planner<'_>,
) -> Result<(Intake, WindowProgram, Vec<Diagnostic>)> {
    check::variables(syntax)?;
    let keys = syntax.partition.iter().flat_map(|partition| &partition.keys);
    let keys: Vec<_> = keys.map(|key| key.value.clone()).collect();
    let scope = Scope::new(planner, syntax, keys.len());

    let mut body = syntax.body.algebra.clone();
    let columns = projected(&body);
    let core = match grouping::extract(&mut body, &scope)? {
        None => listing::extract(&mut body, &scope)?,
        found => found,
    };
    let plan = scope.plan(body, &[])?;
    let printer = Printer { prefixes: &query.prologue.prefixes };
    let labels = (syntax.windows.iter())
        .map(|window| printer.inline(window.name.as_ref().unwrap_or(&window.stream.value)));
    let mut program = WindowProgram {
        shape: Arc::new(head::shape(query, &columns, labels.collect())),
        windows: Vec::new(),
        emit: syntax.emit,
        reports_empty: syntax.reports_empty,
        is_steady: false,
        keys,
        action: head::action(&query.head.value, &columns, |variable| {
            columns.iter().position(|column| column == variable)
        }),
        pattern: syntax.body.algebra.clone(),
        outputs: columns.iter().map(|column| plan.slot(column)).collect(),
        plan,
        core,
    };
    program.windows = specs(syntax, &program);
    program.is_steady =
        program.reads_knowledge().next().is_none() && !changes_with_time(&program.pattern);
    let intake = intake(syntax, &program, planner)?;
    Ok((intake, program, Vec::from_iter(check::unread_windows(&scope))))
}

fn specs(syntax: &Windowed, program: &WindowProgram) -> Vec<WindowSpec> {
    let has_own_windows = syntax.windows.iter().any(|window| !window.extent.is_timed());
    let is_time = |predicate: &Term| *predicate == *fyke::START || *predicate == *fyke::END;
    let specs = syntax.windows.iter().enumerate().map(|(index, window)| {
        let graph = if window.name.is_some() { 1 + index } else { outside(syntax.windows.len()) };
        let reads: Vec<_> = program.plans().flat_map(|plan| plan.reads(graph)).cloned().collect();
        let is_shared = has_own_windows && window.extent.is_timed();
        WindowSpec {
            extent: window.extent,
            is_named: window.name.is_some(),
            is_keyed: !program.keys.is_empty() && !is_shared,
            reads_times: reads.iter().flat_map(|[_, predicate, _]| predicate).any(is_time),
            reads,
        }
    });
    specs.collect()
}

/// One sub-query for each window, which gives the keys that an event belongs to.
fn intake(syntax: &Windowed, program: &WindowProgram, planner: Planner<'_>) -> Result<Intake> {
    let partition = syntax.partition.as_ref().and_then(|partition| partition.pattern.as_ref());
    let subqueries = syntax.windows.iter().zip(&program.windows).map(|(window, spec)| {
        let partition = partition.filter(|_| spec.is_keyed);
        let subquery = step::subquery(
            partition.map(|pattern| pattern.algebra.clone()).unwrap_or_default(),
            if spec.is_keyed { program.keys.clone() } else { Vec::new() },
            vec![window.stream.value.clone()],
            planner,
            partition.map(|pattern| &pattern.spots).as_slice(),
        )?;
        Ok(SubQuery { routed: false, ..subquery })
    });
    Ok(Intake {
        subqueries: subqueries.collect::<Result<_>>()?,
        routing: 0,
        windows: Vec::new(),
        needs_name: vec![false; syntax.windows.len()],
        needs_graph: true,
    })
}

fn projected(select: &GraphPattern) -> Vec<Variable> {
    let mut columns = Vec::new();
    select.on_in_scope_variable(|variable| columns.push(variable.clone()));
    columns
}

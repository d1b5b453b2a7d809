//! The rewriter: splits a pattern query into stateless sub-queries and an automaton.
//!
//! The passes run in this order: [`automaton`] unrolls the sequence, [`roles`] works out what each
//! variable is for, [`check`] refuses mistakes, [`split`] cuts each step where it starts to depend
//! on the run, [`step`], [`attempt`] and [`head`] compile the parts, and [`index`] decides how runs are found.

mod attempt;
pub mod automaton;
mod check;
mod head;
mod index;
mod layout;
mod planner;
mod postponing;
mod program;
mod rank;
mod roles;
mod side;
mod split;
mod step;
mod threshold;
mod window;

use std::sync::Arc;

use self::automaton::Automaton;
use self::layout::Layout;
pub use self::planner::Planner;
pub use self::postponing::Postponing;
pub use self::program::*;
pub use self::rank::{Rank, Reach};
use self::roles::Roles;
pub use self::side::Side;
use self::step::StepCompiler;
pub use self::window::*;
use crate::language::syntax::{Limit, Pattern, Query, Report, Strategy};
use crate::language::{Diagnostic, Result};
use crate::plan::Aggregate;

/// Rewrites a query, and says what looks wrong in it without being an error.
pub fn rewrite(
    query: &Query,
    pattern: &Pattern,
    planner: Planner<'_>,
) -> Result<(Intake, Program, Vec<Diagnostic>)> {
    let clauses = &pattern.clauses;
    let (steps, mut warnings) = check::used_steps(pattern)?;
    let automaton = Automaton::new(&pattern.sequence, &steps)?;
    let roles = Roles::new(query, pattern, steps, &automaton);
    check::errors(query, &roles, &automaton)?;
    warnings.extend(check::warnings(query, &roles));

    let strategy = clauses.strategy.as_ref().map_or(Strategy::Next, |strategy| strategy.value);
    let counts_partition = strategy == Strategy::Strict || clauses.within_events.is_some();
    let splits: Vec<_> =
        (0..roles.steps.len()).map(|step| split::split_step(step, &roles)).collect();
    let mut layout = Layout::new(&roles, &splits);
    let mut compilers = Vec::new();
    for (step, split) in splits.iter().enumerate() {
        compilers.push(StepCompiler::new(step, split, &roles, &layout, planner)?);
    }

    let (attempts, attempt_of) = attempt::attempts(&automaton, &compilers, &mut layout)?;
    let negated =
        roles.negated.iter().map(|step| Ok((step, compilers[step].negated_guard(&mut layout)?)));
    let negated = negated.collect::<Result<_>>()?;
    let (projection, shape) = head::projection(query, &roles, &mut layout, planner)?;

    let mut steps: Vec<_> = compilers.iter().map(|compiler| compiler.step(&layout)).collect();
    let (classes, class_of) =
        index::classes(&automaton, &compilers, &mut steps, negated, &layout, counts_partition);
    let mut subqueries: Vec<_> = compilers.into_iter().map(|compiler| compiler.subquery).collect();
    if counts_partition {
        subqueries.push(step::membership(&roles, &layout, planner)?);
    }

    let returns = roles.returns().map(|(_, each)| {
        Aggregate::new(&each.aggregate.algebra, planner.functions)
            .map_err(|error| planner.explain(&error, &[&each.aggregate.spots]))
    });
    let longest_window = clauses.streams.iter().filter_map(|stream| stream.window).max();
    let reads_archive = projection.0.plan.reads(ARCHIVE).next().is_some();
    let mut program = Program {
        postponing: Postponing::Never,
        first_steps: automaton.awaited(automaton::START),
        has_negations: !roles.negated.is_empty(),
        shape: Arc::new(shape),
        reads_archive,
        is_ambiguous: automaton.is_ambiguous(),
        strategy,
        reports_each: strategy == Strategy::Any
            || clauses.report.as_ref().is_some_and(|report| report.value == Report::Each),
        skips: clauses.skip_past_last_event,
        within: match clauses.within.as_ref().map(|within| &within.value) {
            Some(Limit::Parameter(variable)) => Within::Parameter(layout.slot(variable)),
            Some(Limit::Fixed(limit)) => Within::Fixed(*limit),
            None => longest_window.map_or(Within::Unlimited, Within::Fixed),
        },
        within_events: clauses.within_events.as_ref().map(|limit| limit.value),
        counts_partition,
        activation: head::activation(&roles, &mut layout, planner)?,
        returns: returns.collect::<Result<_>>()?,
        key: roles.key.iter().map(|variable| layout.slot(variable)).collect(),
        identity: roles.identity.iter().map(|variable| layout.origin(variable)).collect(),
        routing: layout.routing.len(),
        variables: layout.into_variables(),
        automaton,
        steps,
        attempts,
        attempt_of,
        classes,
        class_of,
        projection,
    };
    program.postpone(longest_window.is_some());
    let intake = Intake {
        needs_name: (0..subqueries.len()).map(|step| program.needs_name(step)).collect(),
        subqueries,
        routing: program.routing,
        windows: clauses
            .streams
            .iter()
            .filter_map(|stream| Some((stream.iri.value.clone(), stream.window?)))
            .collect(),
        needs_graph: program.guards().any(|guard| guard.plan.reads(EVENT).next().is_some()),
    };
    Ok((intake, program, warnings))
}

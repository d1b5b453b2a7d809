//! Compiles what a run asks of the knowledge: `ACTIVE WHEN` at its start, the Tail and the head at its end.

use oxrdf::Variable;
use spargebra::algebra::Expression;

use super::layout::Layout;
use super::roles::{Roles, template_variables};
use super::{Activation, Origin, Planner, split};
use crate::language::syntax::{Head, Query, Spots};
use crate::language::{Reference, Result};
use crate::plan::variables::{self, Variables};
use crate::plan::{Slot, Template};
use crate::results::{Action, Projection, Shape};

pub(super) fn activation(
    roles: &Roles<'_>,
    layout: &mut Layout,
    planner: Planner<'_>,
) -> Result<Option<Activation>> {
    let Some(pattern) = &roles.clauses.active_when else { return Ok(None) };
    let plan = planner.plan(&pattern.algebra, &layout.routing, &[], &[&pattern.spots])?;
    let used = &roles.parameters & &roles.shared;
    let parameters = used
        .iter()
        .filter_map(|variable| Some((plan.slot(variable)?, layout.slot(variable))))
        .collect();
    Ok(Some(Activation { plan, parameters }))
}

pub(super) fn projection(
    query: &Query,
    roles: &Roles<'_>,
    layout: &mut Layout,
    planner: Planner<'_>,
) -> Result<((Projection, Vec<Origin>), Shape)> {
    let tail = &roles.pattern.tail;
    let (mut pattern, mut columns, mut spots) =
        (tail.algebra.clone(), Vec::new(), vec![&tail.spots]);
    let mut sources = Vec::new();
    match &query.head.value {
        Head::SelectAll => {
            columns = written_order(&(&roles.values() | &variables::in_scope(&pattern)), roles);
            sources.clone_from(&columns);
        }
        Head::Select(selected) => {
            let read: Variables = selected
                .iter()
                .flat_map(|column| variables::visible(&column.value.algebra))
                .collect();
            for column in selected {
                let name = &column.name.value;
                sources.push(match &column.value.algebra {
                    // A mere renaming needs no work for each match.
                    Expression::Variable(source) if source == name || !read.contains(name) => {
                        source.clone()
                    }
                    value => {
                        pattern = split::extend(pattern, name.clone(), value.clone());
                        name.clone()
                    }
                });
                columns.push(name.clone());
                spots.push(&column.value.spots);
            }
        }
        head => sources.extend(template_variables(head)),
    }

    let from_run = |variable: &Variable| {
        roles.shared.contains(variable) || Reference::of(variable).step().is_some()
    };
    let read: Variables =
        variables::visible(&pattern).into_iter().chain(sources.iter().cloned()).collect();
    let parameters: Vec<_> = read.into_iter().filter(from_run).collect();
    let plan = planner.plan(&pattern, &parameters, &[], &spots)?;
    let action = action(&query.head.value, &sources, |variable| plan.slot(variable));
    let projection = Projection::new(plan, action);
    let steps = roles.steps.iter().map(|step| step.name.value.clone()).collect();
    Ok((
        (projection, parameters.iter().map(|variable| layout.origin(variable)).collect()),
        shape(query, &columns, steps),
    ))
}

/// What a head does with each solution. A `SELECT` takes its columns from `sources`.
pub(super) fn action(
    head: &Head,
    sources: &[Variable],
    slot: impl Fn(&Variable) -> Option<Slot>,
) -> Action {
    let compile = |patterns| Template::compile(patterns, &slot);
    match head {
        Head::SelectAll | Head::Select(_) => Action::Select(sources.iter().map(&slot).collect()),
        Head::Construct(template) => Action::Construct(compile(&template.algebra)),
        Head::Update { delete, insert } => {
            Action::Update { delete: compile(&delete.algebra), insert: compile(&insert.algebra) }
        }
    }
}

pub(super) fn shape(query: &Query, columns: &[Variable], steps: Vec<String>) -> Shape {
    let selects = matches!(query.head.value, Head::SelectAll | Head::Select(_));
    Shape {
        query: query.name.clone(),
        digest: query.digest,
        columns: selects.then(|| columns.iter().map(|column| column.as_str().into()).collect()),
        steps,
        prefixes: query.prologue.prefixes.clone(),
    }
}

/// Variables in the order in which the query first mentions them.
fn written_order(variables: &Variables, roles: &Roles<'_>) -> Vec<Variable> {
    let outside_steps = std::iter::once(&roles.pattern.tail)
        .chain(&roles.clauses.active_when)
        .map(|pattern| &pattern.spots);
    let spots: Vec<&Spots> =
        (0..roles.steps.len()).flat_map(|step| roles.spots(step)).chain(outside_steps).collect();
    let mentions = spots
        .iter()
        .flat_map(|spots| &spots.variables)
        .chain(roles.returns().map(|(_, each)| &each.name));
    let mut ordered: Vec<_> = variables.iter().cloned().collect();
    let mentions: Vec<_> = mentions.collect();
    ordered.sort_by_cached_key(|variable| {
        mentions.iter().filter(|spot| spot.value == *variable).map(|spot| spot.span.start).min()
    });
    ordered
}

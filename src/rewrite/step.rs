//! Compiles the two parts of a step: its sub-query and its guards.

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use super::automaton::StepId;
use super::layout::Layout;
use super::roles::Roles;
use super::split::{self, Dependence, Split};
use super::{Guard, Origin, Planner, Step, SubQuery};
use crate::language::syntax::{Name, Spots};
use crate::language::{Reference, Result};
use crate::model::Term;
use crate::plan::variables::{self, Variables};

pub(super) struct StepCompiler<'a> {
    pub id: StepId,
    pub split: &'a Split,
    pub roles: &'a Roles<'a>,
    pub subquery: SubQuery,
    pub planner: Planner<'a>,
}

impl<'a> StepCompiler<'a> {
    pub fn new(
        id: StepId,
        split: &'a Split,
        roles: &'a Roles<'a>,
        layout: &Layout,
        planner: Planner<'a>,
    ) -> Result<Self> {
        let read = (split.rest.iter().flat_map(variables::visible))
            .chain(
                split
                    .conditions
                    .iter()
                    .chain(split.bindings.iter().map(|(_, value)| value))
                    .flat_map(variables::visible),
            )
            .chain(split.arguments.iter().flatten().cloned())
            .chain(
                if roles.positive.contains(id) { &roles.shared } else { &roles.fixed }
                    .iter()
                    .cloned(),
            );
        let needed = &read.collect::<Variables>() & &variables::in_scope(&split.stateless);
        let certain = &variables::certain(&split.stateless) | &roles.common();
        let routed = layout.routing.iter().all(|variable| certain.contains(variable));
        let routing = if routed { &layout.routing[..] } else { &[] };
        let columns = routing
            .iter()
            .chain(needed.iter().filter(|variable| !routing.contains(variable)))
            .cloned()
            .collect();
        let streams = streams(roles, &roles.steps[id].on);
        let subquery = SubQuery {
            routed,
            ..subquery(split.stateless.clone(), columns, streams, planner, &roles.spots(id))?
        };
        Ok(Self { id, split, roles, subquery, planner })
    }

    pub fn name(&self) -> &str {
        &self.roles.steps[self.id].name.value
    }

    pub fn column(&self, variable: &Variable) -> Option<usize> {
        self.subquery.variables.iter().position(|known| known == variable)
    }

    /// Call this last, when the layout has every slot that something asks for.
    pub fn step(&self, layout: &Layout) -> Step {
        let fixed = self
            .subquery
            .variables
            .iter()
            .enumerate()
            .filter(|(_, variable)| self.roles.fixed.contains(*variable));
        let first_return = self.roles.returns().take_while(|&(step, _)| step < self.id).count();
        let [start, end, name] = layout.marks(self.name());
        Step {
            routed: self.subquery.routed,
            joins: fixed
                .filter_map(|(column, variable)| Some((column, layout.find(variable)?)))
                .collect(),
            start,
            end,
            name,
            returns: first_return..first_return + self.split.arguments.len(),
            lookups: Vec::new(),
            negated: None,
        }
    }

    pub fn negated_guard(&self, layout: &mut Layout) -> Result<Option<Guard>> {
        let pattern = split::filter(
            self.split.rest.clone().unwrap_or_default(),
            self.split.conditions.iter().cloned(),
        );
        let mut guard = self.guard(pattern, &Variables::new(), layout)?;
        for input in guard
            .iter_mut()
            .flat_map(|guard| &mut guard.inputs)
            .filter(|input| matches!(input, Origin::Start(_)))
        {
            *input = Origin::Start(None);
        }
        Ok(guard)
    }

    /// Compiles what depends on the run, if anything does. `outputs` must be in its rows.
    pub fn guard(
        &self,
        pattern: GraphPattern,
        outputs: &Variables,
        layout: &mut Layout,
    ) -> Result<Option<Guard>> {
        let inputs = self.roles.inputs(self.id);
        if pattern == GraphPattern::default() && outputs.is_disjoint(&inputs) {
            return Ok(None);
        }
        let (mut parameters, mut given) = (Vec::new(), Vec::new());
        for variable in &variables::visible(&pattern) | outputs {
            let is_fixed =
                self.roles.fixed.contains(&variable) && self.roles.shared.contains(&variable);
            let origin = match (Reference::of(&variable), self.column(&variable)) {
                (_, Some(column)) if is_fixed => Origin::Joined(layout.slot(&variable), column),
                (_, Some(column)) => {
                    given.push((variable, Origin::Column(column)));
                    continue;
                }
                (Reference::Start(step), _) if step == self.name() => {
                    Origin::Start(Some(layout.slot(&variable)))
                }
                (Reference::End(step), _) if step == self.name() => Origin::End,
                (Reference::Event(step), _) if step == self.name() => Origin::Name,
                _ if is_fixed || inputs.contains(&variable) => layout.origin(&variable),
                _ => continue,
            };
            parameters.push((variable, origin));
        }
        self.compile(pattern, parameters, given).map(Some)
    }

    pub fn compile(
        &self,
        pattern: GraphPattern,
        parameters: Vec<(Variable, Origin)>,
        given: Vec<(Variable, Origin)>,
    ) -> Result<Guard> {
        let [(parameters, first), (given, then)] =
            [parameters, given].map(|inputs| inputs.into_iter().unzip::<_, _, Vec<_>, Vec<_>>());
        let plan = self.planner.plan(&pattern, &parameters, &given, &self.roles.spots(self.id))?;
        Ok(Guard { pattern, plan, inputs: [first, then].concat() })
    }
}

/// The sub-query that says which partitions an event is in.
pub(super) fn membership(
    roles: &Roles<'_>,
    layout: &Layout,
    planner: Planner<'_>,
) -> Result<SubQuery> {
    let partition = roles.partition_pattern();
    let pattern =
        partition.map(|pattern| stateless_part(&pattern.algebra, roles)).unwrap_or_default();
    let spots: Vec<_> = partition.iter().map(|pattern| &pattern.spots).collect();
    subquery(pattern, layout.routing.clone(), streams(roles, &[]), planner, &spots)
}

/// The partition pattern, less what uses the steps' own values or the run's.
pub(super) fn stateless_part(partition: &GraphPattern, roles: &Roles<'_>) -> GraphPattern {
    let foreign = |variable: &Variable| {
        !roles.providers(variable).is_empty() || roles.parameters.contains(variable)
    };
    let inputs =
        (&variables::visible(partition) - &roles.common()).into_iter().filter(foreign).collect();
    Dependence { inputs, joined: Variables::new() }.split(partition).stateless
}

pub(super) fn subquery(
    pattern: GraphPattern,
    variables: Vec<Variable>,
    streams: Vec<Term>,
    planner: Planner<'_>,
    from: &[&Spots],
) -> Result<SubQuery> {
    let plan = planner.plan(&pattern, &[], &[], from)?;
    let columns = variables.iter().filter_map(|variable| plan.slot(variable)).collect();
    Ok(SubQuery { pattern, plan, variables, columns, routed: true, streams })
}

fn streams(roles: &Roles<'_>, on: &[Name]) -> Vec<Term> {
    let named = |alias: &Option<String>| {
        on.is_empty() || on.iter().any(|name| Some(&name.value) == alias.as_ref())
    };
    roles
        .clauses
        .streams
        .iter()
        .filter(|stream| named(&stream.alias))
        .map(|stream| stream.iri.value.clone())
        .collect()
}

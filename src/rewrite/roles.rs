//! What each variable is for: which steps bind it, whether it is fixed, and who reads it.

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use super::automaton::{Automaton, StepId, Steps};
use crate::language::Reference;
use crate::language::syntax::{
    Clauses, Fragment, Head, Limit, Pattern, Query, Return, Spots, Step,
};
use crate::plan::variables::{self, Variables};

pub(super) struct Roles<'a> {
    pub pattern: &'a Pattern,
    pub clauses: &'a Clauses,
    /// The steps that the sequence names, in the order of their `DEFINE`s.
    pub steps: Vec<&'a Step>,
    pub positive: Steps,
    pub negated: Steps,
    /// For each step, the steps that a run may have taken when it is tried. A negation sees all.
    pub before: Vec<Steps>,
    /// For each step, the variables that it binds, with the partition pattern's.
    pub bound: Vec<Variables>,
    /// The variables that `ACTIVE WHEN` binds.
    pub parameters: Variables,
    pub fixed: Variables,
    pub key: Vec<Variable>,
    /// The variables that are read outside the step that binds them, or through `PREV`.
    pub shared: Variables,
    /// Those of them that tell matches apart: a step's own `PREV` is no use outside it.
    pub identity: Variables,
}

impl<'a> Roles<'a> {
    pub fn new(
        query: &Query,
        pattern: &'a Pattern,
        steps: Vec<&'a Step>,
        automaton: &Automaton,
    ) -> Self {
        let clauses = &pattern.clauses;
        let positive: Steps = automaton.moves.iter().map(|each| each.step).collect();
        let negated: Steps = automaton.negations().map(|negation| negation.step).collect();
        let mut before: Vec<_> = (0..steps.len())
            .map(|step| if negated.contains(step) { positive } else { Steps::NONE })
            .collect();
        for (state, taken) in automaton.may_have_taken().into_iter().enumerate() {
            automaton
                .moves_from(state)
                .for_each(|each| before[each.step] = before[each.step] | taken);
        }
        let mut roles = Self {
            pattern,
            clauses,
            positive,
            negated,
            before,
            bound: steps.iter().map(|step| variables::in_scope(&step.whole)).collect(),
            steps,
            parameters: clauses
                .active_when
                .iter()
                .flat_map(|pattern| variables::in_scope(&pattern.algebra))
                .collect(),
            fixed: Variables::new(),
            key: Vec::new(),
            shared: Variables::new(),
            identity: Variables::new(),
        };
        roles.fix();
        roles.identity = roles.used_outside(query);
        let previous = (0..roles.steps.len()).flat_map(|step| roles.reads(step));
        let previous: Variables = previous.map(|variable| subject(&variable)).collect();
        roles.shared = &(&previous & &roles.values()) | &roles.identity;
        roles
    }

    fn fix(&mut self) {
        let common = self.common();
        let joined = |variable: &&Variable| {
            self.binders(variable).len() + usize::from(self.parameters.contains(*variable)) > 1
        };
        self.fixed = self
            .bound
            .iter()
            .flatten()
            .filter(|variable| !common.contains(variable))
            .filter(joined)
            .cloned()
            .collect();
        self.key = match &self.clauses.partition {
            Some(partition) => partition
                .keys
                .iter()
                .map(|key| key.value.clone())
                .collect::<Variables>()
                .into_iter()
                .collect(),
            None => self
                .fixed
                .iter()
                .filter(|variable| (self.positive - self.binders(variable)).is_empty())
                .cloned()
                .collect(),
        };
        self.fixed.extend(self.key.iter().cloned());
    }

    fn used_outside(&self, query: &Query) -> Variables {
        let by_steps = (0..self.steps.len()).flat_map(|step| {
            let is_foreign =
                move |variable: &Variable| self.providers(variable) != Steps::only(step);
            self.reads(step).into_iter().filter(is_foreign)
        });
        let by_head = match &query.head.value {
            Head::SelectAll => self.values(),
            Head::Select(columns) => columns
                .iter()
                .flat_map(|column| variables::visible(&column.value.algebra))
                .collect(),
            head => template_variables(head),
        };
        let by_limit = self.clauses.within.iter().filter_map(|within| match &within.value {
            Limit::Parameter(variable) => Some(variable.clone()),
            Limit::Fixed(_) => None,
        });
        let read = by_steps
            .chain(by_head)
            .chain(by_limit)
            .chain(variables::visible(&self.pattern.tail.algebra));
        let read: Variables =
            read.map(|variable| subject(&variable)).chain(self.fixed.iter().cloned()).collect();
        &read & &self.values()
    }

    pub fn partition_pattern(&self) -> Option<&'a Fragment<GraphPattern>> {
        self.clauses.partition.as_ref()?.pattern.as_ref()
    }

    /// The variables that the partition pattern binds.
    pub fn common(&self) -> Variables {
        self.partition_pattern()
            .iter()
            .flat_map(|pattern| variables::in_scope(&pattern.algebra))
            .collect()
    }

    /// Every variable that a match may have a value for.
    pub fn values(&self) -> Variables {
        let bound = self.positive.iter().flat_map(|step| &self.bound[step]);
        bound
            .chain(self.returns().map(|(_, each)| &each.name.value))
            .chain(&self.parameters)
            .cloned()
            .collect()
    }

    /// The steps whose patterns bind a variable.
    pub fn binders(&self, variable: &Variable) -> Steps {
        (0..self.steps.len()).filter(|&step| self.bound[step].contains(variable)).collect()
    }

    /// The steps that give a value to a variable, be it bound, returned, or a `START` and its like.
    pub fn providers(&self, variable: &Variable) -> Steps {
        if let Some(step) = Reference::of(variable).step() {
            return self.named(step).into_iter().collect();
        }
        let variable = subject(variable);
        self.binders(&variable)
            | self
                .returns()
                .filter(|(_, each)| each.name.value == variable)
                .map(|(step, _)| step)
                .collect()
    }

    pub fn named(&self, name: &str) -> Option<StepId> {
        self.steps.iter().position(|step| step.name.value == name)
    }

    pub fn returns(&self) -> impl Iterator<Item = (StepId, &'a Return)> {
        self.steps
            .iter()
            .enumerate()
            .flat_map(|(index, step)| step.returns.iter().map(move |each| (index, each)))
    }

    /// The variables that a step mentions and does not bind.
    pub fn reads(&self, step: StepId) -> Variables {
        let arguments = self.steps[step]
            .returns
            .iter()
            .filter_map(|each| variables::argument(&each.aggregate.algebra));
        let mentioned = arguments
            .flat_map(variables::visible)
            .chain(variables::visible(&self.steps[step].whole));
        &mentioned.collect::<Variables>() - &self.bound[step]
    }

    /// Those of [`Self::reads`] that come from the run, and are not just local to an `EXISTS`.
    pub fn inputs(&self, step: StepId) -> Variables {
        let is_input = |variable: &Variable| {
            self.providers(variable).meets(self.positive)
                || Reference::of(variable).step().is_some()
                || self.parameters.contains(&subject(variable))
        };
        self.reads(step).into_iter().filter(is_input).collect()
    }

    /// The pieces of the query's text that a step is made of.
    pub fn spots(&self, step: StepId) -> Vec<&Spots> {
        let step = self.steps[step];
        let patterns = std::iter::once(&step.body)
            .chain(self.partition_pattern())
            .map(|pattern| &pattern.spots);
        patterns.chain(step.returns.iter().map(|each| &each.aggregate.spots)).collect()
    }
}

/// `?v` for `PREV(?v)`, and any other variable itself.
pub(super) fn subject(variable: &Variable) -> Variable {
    match Reference::of(variable) {
        Reference::Previous(name) => Variable::new_unchecked(name),
        _ => variable.clone(),
    }
}

pub(super) fn template_variables(head: &Head) -> Variables {
    head.templates()
        .into_iter()
        .flat_map(|template| &template.algebra)
        .flat_map(variables::of_triple)
        .cloned()
        .collect()
}

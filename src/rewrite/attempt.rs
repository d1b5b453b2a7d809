//! How a run tries a move, and the conditions that wait for a sibling in an `AND`.

use indexmap::IndexSet;
use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern};

use super::automaton::{Automaton, Move, Steps};
use super::layout::Layout;
use super::step::StepCompiler;
use super::{Attempt, Export, Guard, split};
use crate::language::{Diagnostic, Reference, Result};
use crate::plan::variables;

/// The attempts, and the index of each move's. Moves share one unless they differ in which siblings
/// of an `AND` are already taken.
pub(super) fn attempts(
    automaton: &Automaton,
    steps: &[StepCompiler<'_>],
    layout: &mut Layout,
) -> Result<(Vec<Attempt>, Vec<usize>)> {
    let (mut attempts, mut attempt_of, mut known) = (Vec::new(), Vec::new(), IndexSet::new());
    for each in &automaton.moves {
        let (index, is_new) = known.insert_full((each.step, each.taken, each.pending));
        if is_new {
            attempts.push(attempt(each, steps, layout)?);
        }
        attempt_of.push(index);
    }
    Ok((attempts, attempt_of))
}

/// A condition that uses a sibling waits until the last of them is tried.
fn attempt(each: &Move, steps: &[StepCompiler<'_>], layout: &mut Layout) -> Result<Attempt> {
    let step = &steps[each.step];
    let (roles, split) = (step.roles, step.split);
    let (later, now): (Vec<_>, Vec<_>) =
        split.conditions.iter().partition(|condition| step.uses(condition).meets(each.pending));

    let mut kept: Vec<_> = (&roles.bound[step.id] & &roles.shared)
        .into_iter()
        .map(|variable| (variable.clone(), variable))
        .collect();
    kept.extend(later.into_iter().flat_map(|condition| step.stashes(condition)));
    let outputs = kept
        .iter()
        .map(|(variable, _)| variable)
        .chain(split.arguments.iter().flatten())
        .cloned()
        .collect();
    let pattern = split::filter(split.rest.clone().unwrap_or_default(), now.into_iter().cloned());
    let pattern = split
        .bindings
        .iter()
        .cloned()
        .fold(pattern, |inner, (variable, value)| split::extend(inner, variable, value));
    let guard = step.guard(pattern, &outputs, layout)?;

    let place = |variable: &Variable| {
        guard.as_ref().map_or_else(|| step.column(variable), |guard| guard.plan.slot(variable))
    };
    let exports = kept.iter().filter_map(|(variable, kept)| {
        Some(Export {
            from: place(variable)?,
            slot: layout.slot(kept),
            fixed: roles.fixed.contains(kept),
        })
    });
    let exports = exports.collect();
    let arguments = split
        .arguments
        .iter()
        .map(|arguments| arguments.iter().filter_map(place).collect())
        .collect();

    let mut checks = Vec::new();
    for sibling in each.taken.iter().map(|sibling| &steps[sibling]) {
        for condition in &sibling.split.conditions {
            if sibling.uses(condition).contains(each.step)
                && !sibling.uses(condition).meets(each.pending)
            {
                checks.push(sibling.check(condition, layout)?);
            }
        }
    }
    Ok(Attempt { guard, exports, arguments, checks })
}

impl StepCompiler<'_> {
    /// The other steps that a condition takes values from.
    fn uses(&self, condition: &Expression) -> Steps {
        let inputs = &variables::visible(condition) & &self.roles.inputs(self.id);
        let from_others = inputs
            .iter()
            .map(|variable| self.roles.providers(variable))
            .filter(|steps| !steps.contains(self.id));
        from_others.fold(Steps::NONE, |all, steps| all | steps)
    }

    /// The values that a condition has only while this step's event is tried, and their hiding places.
    fn stashes(&self, condition: &Expression) -> impl Iterator<Item = (Variable, Variable)> {
        let is_fleeting = |variable: &Variable| {
            self.roles.bound[self.id].contains(variable) && !self.roles.fixed.contains(variable)
                || matches!(Reference::of(variable), Reference::Previous(_))
        };
        let stash = |variable: &Variable| {
            Variable::new_unchecked(format!("KEPT·{}·{}", self.name(), variable.as_str()))
        };
        variables::visible(condition)
            .into_iter()
            .filter(is_fleeting)
            .map(move |variable| (variable.clone(), stash(&variable)))
    }

    /// A condition that waited for a sibling, as a test on the run that has taken both.
    fn check(&self, condition: &Expression, layout: &mut Layout) -> Result<Guard> {
        let mut parameters: Vec<_> = self
            .stashes(condition)
            .map(|(variable, stash)| (variable, layout.origin(&stash)))
            .collect();
        for variable in
            &variables::visible(condition) & &(&self.roles.inputs(self.id) | &self.roles.fixed)
        {
            if parameters.iter().all(|(stashed, _)| *stashed != variable) {
                parameters.push((variable.clone(), layout.origin(&variable)));
            }
        }
        let check = self.compile(
            split::filter(GraphPattern::default(), [condition.clone()]),
            parameters,
            Vec::new(),
        )?;
        if check.plan.reads(super::EVENT).next().is_some() {
            let message = format!(
                "a FILTER in {} both uses a sibling in an AND and reads the event with EXISTS",
                self.name()
            );
            return Err(Diagnostic::error(&self.roles.steps[self.id].name.span, message)
                .help("the sibling may come when this event is gone; keep what you need first, like `BIND(EXISTS { ... } AS ?has)`"));
        }
        Ok(check)
    }
}

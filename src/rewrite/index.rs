//! Decides how runs are filed, so that an event finds those it can change without a scan.

use hashbrown::HashMap;
use oxrdf::Variable;
use spargebra::algebra::Expression;

use super::automaton::{Automaton, START, Steps};
use super::layout::Layout;
use super::roles::subject;
use super::step::StepCompiler;
use super::threshold::{Sides, Threshold};
use super::{Class, Equality, Guard, Lookup, Negated, Reach, Side, Step};
use crate::language::Reference;

/// The classes, and the class of each state. Also tells each step where to look.
///
/// With `single`, all runs of a key are in one class, because each event affects them all.
pub(super) fn classes(
    automaton: &Automaton,
    compilers: &[StepCompiler<'_>],
    steps: &mut [Step],
    negated: Vec<(usize, Option<Guard>)>,
    layout: &Layout,
    single: bool,
) -> (Vec<Class>, Vec<usize>) {
    let taken = automaton.must_have_taken();
    let mut classes = vec![Class { equalities: Vec::new(), ranked_by: None }];
    let mut class_of = vec![0; automaton.states.len()];
    let mut known = HashMap::new();

    for state in (START + 1..automaton.states.len()).filter(|_| !single) {
        let awaited = automaton.awaited(state);
        let pending = automaton.moves_from(state).fold(Steps::NONE, |all, each| all | each.pending);
        class_of[state] = *known.entry((awaited, taken[state], pending)).or_insert_with(|| {
            let offers: Vec<_> = awaited
                .iter()
                .map(|step| equalities(&compilers[step], taken[state] - pending, layout))
                .collect();
            let offered_by_all = |equality: &Equality| {
                offers.iter().all(|offer| other_side(offer, equality).is_some())
            };
            let common: Vec<_> = offers
                .iter()
                .take(1)
                .flatten()
                .map(|(equality, _)| equality.clone())
                .filter(offered_by_all)
                .collect();
            // In an AND, a condition may wait for a sibling.
            let ranked_by = (awaited.iter().filter(|_| pending.is_empty()))
                .find_map(|step| ranked_by(&compilers[step], layout));
            for (step, offer) in awaited.iter().zip(&offers) {
                let sides =
                    common.iter().filter_map(|equality| other_side(offer, equality)).collect();
                let reach = reach(&compilers[step], ranked_by.as_ref(), layout);
                steps[step].lookups.push(Lookup { class: classes.len(), sides, reach });
            }
            classes.push(Class { equalities: common, ranked_by });
            classes.len() - 1
        });
    }

    let accepting =
        automaton.states.iter().zip(&taken).filter(|(state, _)| state.accepts.is_some());
    let in_every_match =
        accepting.map(|(_, &taken)| taken).reduce(|a, b| a & b).unwrap_or_default();
    for (step, guard) in negated {
        let (equalities, sides) =
            equalities(&compilers[step], in_every_match, layout).into_iter().unzip();
        let ranked_by = ranked_by(&compilers[step], layout);
        let reach = reach(&compilers[step], ranked_by.as_ref(), layout);
        steps[step].negated =
            Some(Negated { guard, lookup: Lookup { class: classes.len(), sides, reach } });
        classes.push(Class { equalities, ranked_by });
    }
    (classes, class_of)
}

fn other_side(offer: &[(Equality, Side)], wanted: &Equality) -> Option<Side> {
    offer.iter().find(|(equality, _)| equality == wanted).map(|(_, side)| side.clone())
}

/// What a solution of a step must equal in a run that has taken some steps, with its own side of each.
fn equalities(step: &StepCompiler<'_>, taken: Steps, layout: &Layout) -> Vec<(Equality, Side)> {
    let roles = step.roles;
    let is_there = |variable: &Variable| {
        roles.providers(variable).meets(taken) || roles.parameters.contains(variable)
    };
    let is_routing =
        |variable: &Variable| step.subquery.routed && layout.routing.contains(variable);
    let joins =
        roles.fixed.iter().filter(|&fixed| is_there(fixed) && !is_routing(fixed)).filter_map(
            |fixed| {
                let equality = Equality { side: Side::Cell(layout.find(fixed)?), by_value: false };
                Some((equality, Side::Cell(step.column(fixed)?)))
            },
        );
    let compared = step.split.conditions.iter().filter_map(|condition| {
        let (Expression::Equal(a, b) | Expression::SameTerm(a, b)) = condition else { return None };
        let by_value = matches!(condition, Expression::Equal(..));
        [(a, b), (b, a)].into_iter().find_map(|(own, theirs)| {
            let side = step.side_of_run(theirs, layout, is_there)?;
            Some((Equality { side, by_value }, step.side_of_event(own)?))
        })
    });
    joins.chain(compared).collect()
}

/// The first side of the run that a step's conditions set bounds to.
fn ranked_by(step: &StepCompiler<'_>, layout: &Layout) -> Option<Side> {
    thresholds(step, layout).next().map(|threshold| threshold.side)
}

/// All that a step's conditions say of a side of the run.
fn reach(step: &StepCompiler<'_>, side: Option<&Side>, layout: &Layout) -> Option<Reach> {
    let relevant = thresholds(step, layout).filter(|threshold| Some(&threshold.side) == side);
    relevant.reduce(Threshold::and).map(|threshold| threshold.reach)
}

fn thresholds(step: &StepCompiler<'_>, layout: &Layout) -> impl Iterator<Item = Threshold> {
    step.split.conditions.iter().filter_map(move |condition| {
        let event = &|expression: &_| step.side_of_event(expression);
        let run = &|expression: &_| step.side_of_run(expression, layout, |_| true);
        Threshold::of(condition, Sides { event, run })
    })
}

impl StepCompiler<'_> {
    fn side_of_event(&self, expression: &Expression) -> Option<Side> {
        Side::new(expression, |variable| self.column(variable), self.planner)
    }

    fn side_of_run(
        &self,
        expression: &Expression,
        layout: &Layout,
        admits: impl Fn(&Variable) -> bool,
    ) -> Option<Side> {
        let inputs = self.roles.inputs(self.id);
        let slot = |variable: &Variable| {
            // Inside a step, its own START, END and EVENT count the event being tried.
            let is_own = self.column(variable).is_some()
                || Reference::of(variable).step() == Some(self.name());
            layout
                .find(&subject(variable))
                .filter(|_| inputs.contains(variable) && !is_own && admits(variable))
        };
        Side::new(expression, slot, self.planner)
    }
}

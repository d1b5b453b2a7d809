//! Decides how runs are filed, so that an event finds those it can change without a scan.

use hashbrown::HashMap;
use oxrdf::Variable;
use spargebra::algebra::Expression;

use super::automaton::{Automaton, START, Steps};
use super::layout::Layout;
use super::roles::subject;
use super::step::StepCompiler;
use super::{Class, Equality, Guard, Lookup, Negated, Rank, Reach, Step, threshold};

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
    let mut classes = vec![Class { equalities: Vec::new(), rank: None }];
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
            let offered_by_all =
                |equality: &Equality| offers.iter().all(|offer| column(offer, equality).is_some());
            let common: Vec<_> = offers
                .iter()
                .take(1)
                .flatten()
                .map(|&(equality, _)| equality)
                .filter(offered_by_all)
                .collect();
            // In an AND, a condition may wait for a sibling.
            let thresholds =
                |step: usize| thresholds(&compilers[step], layout).filter(|_| pending.is_empty());
            let rank = awaited.iter().flat_map(thresholds).map(|(rank, _)| rank).next();
            for (step, offer) in awaited.iter().zip(&offers) {
                let columns =
                    common.iter().filter_map(|equality| column(offer, equality)).collect();
                let reach =
                    thresholds(step).find_map(|(own, reach)| (Some(own) == rank).then_some(reach));
                steps[step].lookups.push(Lookup { class: classes.len(), columns, reach });
            }
            classes.push(Class { equalities: common, rank });
            classes.len() - 1
        });
    }

    let accepting =
        automaton.states.iter().zip(&taken).filter(|(state, _)| state.accepts.is_some());
    let in_every_match =
        accepting.map(|(_, &taken)| taken).reduce(|a, b| a & b).unwrap_or_default();
    for (step, guard) in negated {
        let (equalities, columns) =
            equalities(&compilers[step], in_every_match, layout).into_iter().unzip();
        steps[step].negated =
            Some(Negated { guard, lookup: Lookup { class: classes.len(), columns, reach: None } });
        classes.push(Class { equalities, rank: None });
    }
    (classes, class_of)
}

fn column(offer: &[(Equality, usize)], wanted: &Equality) -> Option<usize> {
    offer.iter().find(|(equality, _)| equality == wanted).map(|&(_, column)| column)
}

/// What a solution of a step must equal in a run that has taken some steps, with the column of each.
fn equalities(step: &StepCompiler<'_>, taken: Steps, layout: &Layout) -> Vec<(Equality, usize)> {
    let roles = step.roles;
    let pair = |own: &Variable, theirs: &Variable, by_value| {
        let has_value = roles.binders(theirs).meets(taken) || roles.parameters.contains(theirs);
        Some((
            Equality { slot: layout.find(theirs).filter(|_| has_value)?, by_value },
            step.column(own)?,
        ))
    };
    let is_routing =
        |variable: &Variable| step.subquery.routed && layout.routing.contains(variable);
    let joins = roles
        .fixed
        .iter()
        .filter(|variable| !is_routing(variable))
        .filter_map(|variable| pair(variable, variable, false));

    let inputs = roles.inputs(step.id);
    let compared = step.split.conditions.iter().filter_map(|condition| {
        let (Expression::Equal(a, b) | Expression::SameTerm(a, b)) = condition else { return None };
        let (Expression::Variable(a), Expression::Variable(b)) = (&**a, &**b) else { return None };
        let (own, theirs) =
            [(a, b), (b, a)].into_iter().find(|(_, theirs)| inputs.contains(*theirs))?;
        pair(own, theirs, matches!(condition, Expression::Equal(..)))
    });
    joins.chain(compared).collect()
}

/// The step's conditions that compare a column with a value of the run.
fn thresholds(step: &StepCompiler<'_>, layout: &Layout) -> impl Iterator<Item = (Rank, Reach)> {
    let inputs = step.roles.inputs(step.id);
    step.split.conditions.iter().filter_map(move |condition| {
        let slot = |variable: &Variable| {
            let is_the_runs = inputs.contains(variable) && step.column(variable).is_none();
            layout.find(&subject(variable)).filter(|_| is_the_runs)
        };
        threshold::of(condition, |variable| step.column(variable), slot)
    })
}

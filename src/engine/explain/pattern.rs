//! The explanation of a pattern query.

use std::collections::BTreeSet;

use super::diagram::{Edge, Figure, Node};
use super::{Page, list, way};
use crate::engine::query::Query;
use crate::language::syntax::Strategy;
use crate::rewrite::automaton::{Negation, START, StepId};
use crate::rewrite::{Guard, Program, Within};

pub(super) fn explain(query: &Query, program: &Program, page: &mut Page) {
    let (printer, subqueries) = (query.printer(), &query.reader.intake.subqueries);
    let key = list(program.key.iter().map(|&slot| &program.variables[slot]));
    page.line(1, format_args!("key: {}", if key.is_empty() { "none" } else { &key }));
    page.line(1, format_args!("matching: {}", clauses(program).join(", ")));

    for (id, (step, subquery)) in program.steps.iter().zip(subqueries).enumerate() {
        page.line(0, "");
        page.line(1, format_args!("step {}", program.shape.steps[id]));
        page.subquery(subquery, printer);
        if !step.joins.is_empty() {
            let joined = list(step.joins.iter().map(|&(_, slot)| &program.variables[slot]));
            page.line(2, format_args!("joins with the run on: {joined}"));
        }
        for guard in guards(program, id) {
            let title = format!("guard, with the run's values ({})", way(&guard.plan));
            page.block(2, title, printer.pattern(&guard.pattern));
        }
    }
    if let Some(membership) = subqueries.get(program.steps.len()) {
        page.line(0, "");
        page.line(1, "partition");
        page.subquery(membership, printer);
    }
    page.line(0, "");
    page.line(1, "automaton");
    figure(program).list().lines().for_each(|line| page.line(1, line));
}

fn guards(program: &Program, step: StepId) -> impl Iterator<Item = &Guard> {
    let moves = program.automaton.moves.iter().zip(&program.attempt_of);
    let attempts: BTreeSet<_> =
        moves.filter(|(each, _)| each.step == step).map(|(_, &attempt)| attempt).collect();
    let positive = attempts.into_iter().flat_map(|attempt| program.attempts[attempt].guards());
    positive.chain(program.steps[step].negated.iter().flat_map(|negated| &negated.guard))
}

fn clauses(program: &Program) -> Vec<String> {
    let strategy = match program.strategy {
        Strategy::Next => "MATCH NEXT",
        Strategy::Strict => "MATCH STRICT",
        Strategy::Any => "MATCH ANY",
    };
    let within = match program.within {
        Within::Unlimited => None,
        Within::Fixed(limit) => Some(format!("WITHIN {limit}")),
        Within::Parameter(slot) => Some(format!("WITHIN {}", program.variables[slot])),
    };
    let report = if program.reports_each { "REPORT EACH" } else { "REPORT LONGEST" };
    let words = [strategy, report]
        .into_iter()
        .chain(program.skips.then_some("SKIP PAST LAST EVENT"))
        .map(String::from);
    words
        .chain(within)
        .chain(program.within_events.map(|count| format!("WITHIN {count} EVENTS")))
        .collect()
}

pub(super) fn figure(program: &Program) -> Figure {
    let (automaton, names) = (&program.automaton, &program.shape.steps);
    let absent = |negations: &[Negation]| -> Vec<_> {
        let within = |negation: &Negation| {
            negation.within.map(|limit| format!(" WITHIN {limit}")).unwrap_or_default()
        };
        negations
            .iter()
            .map(|negation| format!("!{}{}", names[negation.step], within(negation)))
            .collect()
    };
    let mut figure = Figure { title: program.shape.short_name(), ..Figure::default() };
    for (from, state) in automaton.states.iter().enumerate() {
        let note = match state.accepts.as_deref() {
            None => String::new(),
            Some([]) => "match".into(),
            Some(negations) => format!("match if {}", absent(negations).join(", ")),
        };
        figure.nodes.push(Node {
            name: if from == START { "start".into() } else { from.to_string() },
            is_marked: !note.is_empty(),
            note,
        });
        for each in automaton.moves_from(from) {
            figure.edges.push(Edge {
                from,
                to: each.to,
                label: [absent(&each.negations), vec![names[each.step].clone()]]
                    .concat()
                    .join(", "),
            });
        }
    }
    figure
}

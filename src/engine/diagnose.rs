//! Why a query has no matches.

use oxrdf::Variable;
use spargebra::algebra::{Expression, Function};

use super::query::Query;
use crate::language::Printer;
use crate::matcher::{StepTally, Tally};
use crate::model::{Graph, Term, Time};
use crate::plan::variables::Node;
use crate::plan::{Dataset, Obstacle, Row, Source};
use crate::rewrite::automaton::{START, StepId, Steps};
use crate::rewrite::{EVENT, Guard, Program};

impl Query {
    pub(super) fn diagnose(
        &self,
        program: &Program,
        tally: &Tally,
        knowledge: &Graph,
    ) -> Vec<String> {
        let names = &self.shape().steps;
        let of = |step: StepId| tally.steps.get(step).cloned().unwrap_or_default();
        let mut reasons = Vec::new();
        if tally.dropped > 0 {
            reasons.push(format!(
                "the sequence matched {} time(s), but the Tail had no solution for any",
                tally.dropped
            ));
        }
        let rejecters = (0..names.len()).filter(|&step| of(step).rejected > 0);
        reasons.extend(rejecters.map(|step| {
            format!(
                "{} run(s) had all they needed, but !{} rejected them",
                of(step).rejected,
                names[step]
            )
        }));
        if !reasons.is_empty() || tally.undecided > 0 {
            return reasons;
        }

        let blocked = blocked(program, |step| of(step).taken > 0);
        for step in blocked.iter() {
            let reason = match self.state.fitted[step] {
                0 => self.why_nothing_fitted(step, knowledge),
                fitted => format!(
                    "{fitted} event(s) fitted it, but {}",
                    self.why_not_taken(program, step, &of(step), tally, knowledge)
                ),
            };
            reasons.push(format!("runs stopped at {}: {reason}", names[step]));
        }
        if blocked.is_empty() {
            let how = if program.counts_partition && tally.broken > 0 {
                "another event of its partition or "
            } else {
                ""
            };
            reasons.push(format!("every step took events, but {how}the time limit ended each run before it had enough"));
        }
        reasons
    }

    pub(super) fn diagnose_windows(&self, knowledge: &Graph) -> Vec<String> {
        let empty = self
            .shape()
            .steps
            .iter()
            .enumerate()
            .filter(|&(window, _)| self.state.fitted[window] == 0);
        let reasons: Vec<_> = empty
            .map(|(window, name)| {
                format!(
                    "the window {name} stayed empty: {}",
                    self.why_nothing_fitted(window, knowledge)
                )
            })
            .collect();
        let otherwise = "the windows had events, but no close had a solution to report; patterns outside a WINDOW read the knowledge, and a count window closes only when it is full";
        if reasons.is_empty() { vec![otherwise.into()] } else { reasons }
    }

    pub(super) fn printer(&self) -> Printer<'_> {
        Printer { prefixes: &self.shape().prefixes }
    }

    fn why_nothing_fitted(&self, step: StepId, knowledge: &Graph) -> String {
        let (subquery, progress) =
            (&self.reader.intake.subqueries[step], &self.reader.progress[step]);
        let streams: Vec<_> =
            subquery.streams.iter().map(|stream| self.printer().inline(stream)).collect();
        let events = if streams.is_empty() {
            "no event".into()
        } else {
            format!("no event on {}", streams.join(" or "))
        };
        match progress.obstacle(&subquery.plan) {
            Some(obstacle) if !progress.was_tried() && !streams.is_empty() => {
                format!(
                    "{events} fitted it; either none came (--input STREAM_IRI=PATH names an input's stream), or {}",
                    self.describe(&obstacle, knowledge)
                )
            }
            Some(obstacle) => {
                format!("{events} fitted it; {}", self.describe(&obstacle, knowledge))
            }
            None if progress.was_tried() => format!("{events} gave its key a value"),
            None => format!("{events} came"),
        }
    }

    fn why_not_taken(
        &self,
        program: &Program,
        step: StepId,
        counts: &StepTally,
        tally: &Tally,
        knowledge: &Graph,
    ) -> String {
        if let Some((attempt, inputs)) = &counts.refused
            && let Some(guard) = &program.attempts[*attempt].guard
        {
            return format!("with the run's values {}", self.why_refused(guard, inputs, knowledge));
        }
        let key: Vec<_> = program.steps[step]
            .joins
            .iter()
            .map(|&(_, slot)| program.variables[slot].to_string())
            .collect();
        let is_first = program.automaton.awaited(START).contains(step);
        match counts.disagreed {
            Some(slot) => format!("they disagreed with the runs on {}", program.variables[slot]),
            None if is_first && tally.inactive > 0 => "ACTIVE WHEN had no solution".into(),
            None if counts.mistimed > 0 => {
                "they began before the event before them had ended, or ended past the time limit"
                    .into()
            }
            None if program.attempts.iter().any(|attempt| !attempt.checks.is_empty()) => {
                "a FILTER between siblings failed, or no run was waiting".into()
            }
            None if program.counts_partition && tally.broken > 0 => {
                "another event of the partition always came between".into()
            }
            None if key.is_empty() => {
                "none came while a run was waiting, within the time limit".into()
            }
            None => format!(
                "they disagreed with the waiting runs on {}, or came past the time limit",
                key.join(" or ")
            ),
        }
    }

    fn why_refused(&self, guard: &Guard, inputs: &Row, knowledge: &Graph) -> String {
        let graphs = [Source::Slice(&[]), Source::Graph(knowledge)];
        let (dataset, mut row) = (Dataset::new(&graphs, Time::default()), inputs.to_vec());
        let witnesses =
            (0..).map_while(|count| Some((count, guard.plan.witness(count, &dataset, &mut row)?)));
        let obstacle = witnesses.last().and_then(|(count, row)| guard.plan.obstacle(count, &row));
        // The event is gone, so only a guard that reads none of it fails again as it did.
        match obstacle.filter(|_| guard.plan.reads(EVENT).next().is_none()) {
            Some(obstacle) => self.describe(&obstacle, knowledge),
            None => {
                format!("`{}` had no solution", self.printer().pattern(&guard.pattern).join(" "))
            }
        }
    }

    fn describe(&self, obstacle: &Obstacle<'_>, knowledge: &Graph) -> String {
        let printer = self.printer();
        match obstacle {
            Obstacle::Triple { graph, text, pattern } => {
                let is_known = Source::Graph(knowledge).has(pattern.each_ref().map(Option::as_ref));
                let hint = match (*graph == EVENT, is_known) {
                    (true, true) => {
                        "; such a triple is in the knowledge, so read it with `GRAPH fyke:knowledge { ... }`"
                    }
                    (true, false) => "",
                    (false, true) => {
                        "; the knowledge has such triples, but not with the event's values"
                    }
                    (false, false) => "; the knowledge has no such triple",
                };
                format!("`{}` failed first{hint}", printer.inline(text))
            }
            Obstacle::Filter(condition, values) => {
                let sample: Vec<_> = values
                    .iter()
                    .map(|(variable, value)| printer.inline(format_args!("{variable} = {value}")))
                    .collect();
                let sample = if sample.is_empty() {
                    String::new()
                } else {
                    format!(", for instance with {}", sample.join(", "))
                };
                let hint = numeric_string(condition, values).map(|variable| {
                    format!("; the values of {0} are strings, not numbers, so compare `xsd:decimal({0})`", printer.inline(variable))
                });
                format!(
                    "`FILTER({})` failed first{sample}{}",
                    printer.condition(condition),
                    hint.unwrap_or_default()
                )
            }
            Obstacle::Other(what) => format!("{what} failed first"),
        }
    }
}

/// The steps that runs came to and never took.
fn blocked(program: &Program, was_taken: impl Fn(StepId) -> bool) -> Steps {
    let automaton = &program.automaton;
    let (mut reached, mut pending, mut blocked) =
        (vec![false; automaton.states.len()], vec![START], Steps::NONE);
    while let Some(state) = pending.pop() {
        for each in automaton.moves_from(state) {
            if !was_taken(each.step) {
                blocked = blocked | Steps::only(each.step);
            } else if !std::mem::replace(&mut reached[each.to], true) {
                pending.push(each.to);
            }
        }
    }
    blocked
}

/// A variable whose value is a string that spells a number, in a condition that is about numbers.
fn numeric_string<'a>(
    condition: &Expression,
    values: &'a [(Variable, Term)],
) -> Option<&'a Variable> {
    let is_about_text = Node::from(condition).descendants().any(|node| match node {
        Node::Expression(Expression::Literal(literal)) => Term::from(literal).as_string().is_some(),
        Node::Expression(Expression::FunctionCall(Function::Custom(_), _)) => true,
        _ => false,
    });
    let spells_number =
        |value: &Term| value.as_string().is_some_and(|text| text.trim().parse::<f64>().is_ok());
    values
        .iter()
        .find(|(_, value)| spells_number(value) && !is_about_text)
        .map(|(variable, _)| variable)
}

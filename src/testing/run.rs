//! Runs one test, and holds what happened to its expectations.

use std::sync::Arc;

use miette::{IntoDiagnostic, miette};

use super::script::{Expectation, Place, Test};
use super::setup::{self, Setup};
use super::{Runner, rows, triples};
use crate::enrich::{ExplainedEvent, Explainer, Knowledge, Problem};
use crate::model::{Event, Graph, Term, Time, Triple};
use crate::results::{Match, Shape};
use crate::{Engine, Summary};

/// The failures of a test.
pub(super) fn test(
    test: &Test,
    setup: &mut Setup<'_>,
    runner: &mut Runner,
) -> miette::Result<Vec<String>> {
    let start = setup.knowledge(&test.given)?;
    let mut engine = setup::engine(&test.given, start.knowledge())?;
    let inputs = setup::inputs(&test.given, &engine.default_stream())?;
    play(&mut engine, &inputs, test.given.until)?;

    let results: Vec<_> = engine.results().collect();
    let is_updated =
        engine.shapes().count() > 0 && engine.knowledge().digest() != start.knowledge().digest();
    let end = is_updated.then(|| Explainer::of(engine.knowledge())).transpose()?;
    let inputs: Vec<Vec<_>> = inputs
        .into_iter()
        .map(|events| events.into_iter().map(|event| start.enrich(event)).collect())
        .collect();
    let outputs = results.iter().map(|found| start.enrich(found.to_event())).collect();
    let summary = engine.summary();
    let run = Run {
        start: &start,
        end: end.as_ref().unwrap_or(&start),
        inputs,
        results,
        outputs,
        summary,
        engine: &engine,
    };
    [run.start, run.end].into_iter().for_each(|explainer| runner.count(explainer.rules()));
    run.events().for_each(|event| runner.count(start.rules_in(event)));
    run.failures(test)
}

fn play(engine: &mut Engine, inputs: &[Vec<Event>], until: Option<Time>) -> miette::Result<()> {
    let mut events = inputs.concat();
    events.sort_by_key(|event| event.interval.end);
    events.into_iter().try_for_each(|event| engine.push(event)).into_diagnostic()?;
    if let Some(until) = until {
        engine.advance(until);
    }
    engine.finish();
    Ok(())
}

/// What happened in a test.
struct Run<'a> {
    /// The knowledge before and after the events.
    start: &'a Explainer,
    end: &'a Explainer,
    inputs: Vec<Vec<ExplainedEvent>>,
    results: Vec<Match>,
    /// Each result as an event.
    outputs: Vec<ExplainedEvent>,
    summary: Summary,
    engine: &'a Engine,
}

impl Run<'_> {
    fn knowledge(&self) -> &Knowledge {
        self.start.knowledge()
    }

    fn events(&self) -> impl Iterator<Item = &ExplainedEvent> {
        self.inputs.iter().flatten().chain(&self.outputs)
    }

    fn failures(&self, test: &Test) -> miette::Result<Vec<String>> {
        let mut failures = self.troubles(test);
        for (line, expectation) in &test.expectations {
            let failure =
                self.check(expectation).map_err(|mistake| miette!("line {line}: {mistake}"))?;
            failures.extend((!failure.is_empty()).then(|| format!("line {line}: {failure}")));
        }
        if !failures.is_empty() && !self.knowledge().report().is_empty() {
            failures.push(self.knowledge().report().to_string());
        }
        Ok(failures)
    }

    fn problems(&self) -> indexmap::IndexSet<Problem> {
        let in_events = self.events().flat_map(|event| event.problems.iter().cloned());
        [self.start, self.end]
            .into_iter()
            .flat_map(|explainer| explainer.knowledge().inconsistencies())
            .chain(in_events)
            .collect()
    }

    /// What fails a test although it was not asked about.
    fn troubles(&self, test: &Test) -> Vec<String> {
        let may_clash = test
            .expectations
            .iter()
            .any(|(_, expectation)| matches!(expectation, Expectation::Inconsistent));
        let problems = self
            .problems()
            .into_iter()
            .filter(|problem| !may_clash || !matches!(problem, Problem::Inconsistent { .. }));
        let stops = self.engine.stopped().map(|(_, stop)| stop.to_string());
        problems.map(|problem| self.knowledge().prefixes().shorten(problem)).chain(stops).collect()
    }

    /// How an expectation fails, which is empty if it holds. An error is a mistake in the test.
    fn check(&self, expectation: &Expectation) -> Result<String, String> {
        let (shape, failure) = match expectation {
            Expectation::Inconsistent => {
                let is_found = self
                    .problems()
                    .iter()
                    .any(|problem| matches!(problem, Problem::Inconsistent { .. }));
                return Ok(if is_found { "" } else { "nothing is inconsistent" }.into());
            }
            Expectation::Triples { place, are_present, triples } => {
                return self.look(place, *are_present, triples);
            }
            Expectation::Count { query, count } => {
                let shape = self.shape(query)?;
                (shape, rows::compare_count(*count, &self.results_of(shape), self.knowledge()))
            }
            Expectation::Rows { query, columns, rows } => {
                let shape = self.shape(query)?;
                (
                    shape,
                    rows::compare(shape, columns, rows, &self.results_of(shape), self.knowledge())?,
                )
            }
        };
        Ok(self.with_diagnosis(failure, shape))
    }

    fn look(&self, place: &Place, are_present: bool, wanted: &[Triple]) -> Result<String, String> {
        let in_knowledge = |explainer: &Explainer| {
            let knowledge = explainer.knowledge();
            triples::compare(wanted, are_present, knowledge.graph(), knowledge, |triple| {
                explainer.why(triple).to_string()
            })
        };
        let in_events = |events: Vec<&ExplainedEvent>| {
            let graph: Graph =
                events.iter().flat_map(|explained| explained.event.whole()).cloned().collect();
            // Of several events, the one to explain is one that has the triple, or else its subject.
            let why = |triple: &Triple| {
                let likeness = |explained: &&&ExplainedEvent| {
                    let has = |other: &Triple| {
                        usize::from(other.subject == triple.subject) + usize::from(other == triple)
                    };
                    explained.event.whole().iter().map(has).max()
                };
                events
                    .iter()
                    .max_by_key(likeness)
                    .map(|event| self.start.why_in(event, triple).to_string())
                    .unwrap_or_default()
            };
            triples::compare(wanted, are_present, &graph, self.knowledge(), why)
        };
        Ok(match place {
            Place::Start => in_knowledge(self.start),
            Place::End => in_knowledge(self.end),
            Place::Input(index) => in_events(self.inputs[*index].iter().collect()),
            Place::Output(query) => {
                let shape = self.shape(query)?;
                let own =
                    self.outputs.iter().filter(|explained| explained.event.stream == shape.query);
                self.with_diagnosis(in_events(own.collect()), shape)
            }
        })
    }

    fn shape(&self, query: &Option<Term>) -> Result<&Arc<Shape>, String> {
        let fitting: Vec<_> = match query {
            Some(name) => self.engine.shapes().filter(|shape| shape.query == *name).collect(),
            None if self.engine.shapes().count() == 1 => self.engine.shapes().collect(),
            None => self.engine.final_shapes().collect(),
        };
        let names: Vec<_> = self
            .engine
            .shapes()
            .map(|shape| self.knowledge().prefixes().shorten(&shape.query))
            .collect();
        match fitting[..] {
            [shape] => Ok(shape),
            _ if names.is_empty() => Err("this test has no QUERY".into()),
            _ => Err(format!("say which query with OF, and one of {}", names.join(", "))),
        }
    }

    fn results_of(&self, shape: &Shape) -> Vec<&Match> {
        self.results.iter().filter(|found| found.shape().query == shape.query).collect()
    }

    /// Adds to a failure how far the query's runs got.
    fn with_diagnosis(&self, mut failure: String, shape: &Shape) -> String {
        let summary =
            self.summary.queries.iter().find(|summary| summary.shape.query == shape.query);
        let Some(summary) = summary.filter(|_| !failure.is_empty()) else { return failure };
        let fitted: Vec<_> =
            summary.steps.iter().map(|step| format!("{} {}", step.name, step.fitted)).collect();
        if !fitted.is_empty() {
            failure += &format!("\nevents that fitted each step: {}", fitted.join(", "));
        }
        for line in &summary.diagnosis {
            failure += &format!("\n{}", self.knowledge().prefixes().shorten(line));
        }
        if summary.undecided > 0 {
            failure += "\nsome runs still wait for an absence; UNTIL moves the clock";
        }
        failure
    }
}

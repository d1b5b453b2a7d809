//! What has happened so far.

use std::sync::Arc;

use super::Engine;
use super::operator::Operator;
use super::query::{Query, State};
use crate::enrich::Knowledge;
use crate::language::Reference;
use crate::limits::Stop;
use crate::model::{Term, Time};
use crate::results::Shape;

/// Counts since the engine started, or since the start of the run that it was restored from.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Input events.
    pub events: u64,
    /// How many [`Notice`](super::Notice)s there have been.
    pub notices: u64,
    /// In the order of registration.
    pub queries: Vec<QuerySummary>,
}

/// Counts for one query.
#[derive(Clone, Debug)]
pub struct QuerySummary {
    /// The query.
    pub shape: Arc<Shape>,
    /// How many results it has reported.
    pub results: u64,
    /// Its steps, or its windows.
    pub steps: Vec<StepSummary>,
    /// Runs that are open, or wait for an absence; or windows that hold events.
    pub open: usize,
    /// About how many bytes its state takes.
    pub memory: usize,
    /// Runs that still waited for an absence when the input ended.
    pub undecided: u64,
    /// Why it was stopped, if it was.
    pub stop: Option<Stop>,
    /// Whether it is paused.
    pub is_paused: bool,
    /// If it has no results, where its runs stopped and why, in sentences.
    pub diagnosis: Vec<String>,
}

/// Counts for one step.
#[derive(Clone, Debug)]
pub struct StepSummary {
    /// Its name.
    pub name: String,
    /// How many events fitted its stateless sub-query.
    pub fitted: u64,
    /// How many open runs could take it next.
    pub awaited: usize,
}

/// A match in progress.
#[derive(Clone, Debug)]
pub struct OpenRun {
    /// The steps that it could take next, and as `!Name` those whose absence it waits for.
    pub waits_for: Vec<String>,
    /// The values that it holds, each with its name as the query writes it.
    pub values: Vec<(String, Term)>,
}

impl Engine {
    /// What has happened so far.
    pub fn summary(&mut self) -> Summary {
        self.flush();
        let queries = self
            .queries
            .iter()
            .map(|query| query.summary(&self.knowledge, self.clock.time))
            .collect();
        Summary { events: self.events, notices: self.notices.count, queries }
    }

    /// The queries that a limit has stopped, with the reason.
    pub fn stopped(&self) -> impl Iterator<Item = (&Arc<Shape>, &Stop)> {
        self.queries.iter().filter_map(|query| Some((query.shape(), query.state.stop.as_ref()?)))
    }

    /// The open runs of a query.
    pub fn open_runs(&mut self, name: &Term) -> impl Iterator<Item = OpenRun> {
        self.flush();
        let now = self.clock.time;
        self.queries
            .iter()
            .find(|query| query.name() == name)
            .and_then(|query| query.open_runs(now))
            .into_iter()
            .flatten()
    }
}

impl Query {
    pub(super) fn summary(&self, knowledge: &Knowledge, now: Time) -> QuerySummary {
        let State { fitted, results, stop, is_paused, .. } = self.state.clone();
        let steps = self.shape().steps.iter().zip(fitted).map(|(name, fitted)| StepSummary {
            name: name.clone(),
            fitted,
            awaited: 0,
        });
        let (shape, steps, open) =
            (Arc::clone(self.shape()), steps.collect(), self.operator.open(now));
        let mut summary = QuerySummary {
            shape,
            results,
            steps,
            open,
            memory: 0,
            undecided: 0,
            stop,
            is_paused,
            diagnosis: Vec::new(),
        };
        let is_silent = results == 0 && summary.stop.is_none();
        match &self.operator {
            Operator::Pattern(program, matcher) => {
                let awaited = matcher
                    .open_runs(program, now)
                    .flat_map(|(state, _)| program.automaton.awaited(state).iter());
                awaited.for_each(|step| summary.steps[step].awaited += 1);
                let tally = matcher.tally();
                (summary.memory, summary.undecided) = (matcher.memory(), tally.undecided);
                if is_silent {
                    summary.diagnosis = self.diagnose(program, &tally, knowledge.graph());
                }
            }
            Operator::Window(_, windows) => {
                summary.memory = windows.memory();
                if is_silent {
                    summary.diagnosis = self.diagnose_windows(knowledge.graph());
                }
            }
        }
        summary
    }

    fn open_runs(&self, now: Time) -> Option<impl Iterator<Item = OpenRun>> {
        let (Operator::Pattern(program, matcher), names) = (&self.operator, &self.shape().steps)
        else {
            return None;
        };
        Some(matcher.open_runs(program, now).map(move |(state, values)| {
            let absent = program.automaton.states[state]
                .accepts
                .iter()
                .flatten()
                .map(|negation| format!("!{}", names[negation.step]));
            let named = program.variables.iter().zip(values).filter_map(|(variable, value)| {
                Some((Reference::of(variable).to_string(), value.clone()?))
            });
            OpenRun {
                waits_for: program
                    .automaton
                    .awaited(state)
                    .iter()
                    .map(|step| names[step].clone())
                    .chain(absent)
                    .collect(),
                values: named.collect(),
            }
        }))
    }
}

//! A registered query: its two compiled halves, what it reads and writes, and its counts.

use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::operator::{Environment, Operator};
use crate::language::QueryText;
use crate::language::syntax::Spanned;
use crate::limits::Stop;
use crate::matcher::Indexed;
use crate::model::{Term, vocab};
use crate::plan::Pattern;
use crate::results::{Due, Match, Moment, Shape, Stretch};
use crate::steps::{Arrival, Reader};

pub(super) struct Query {
    pub text: QueryText,
    pub reader: Arc<Reader>,
    pub operator: Operator,
    /// The streams that it names.
    pub streams: Vec<Spanned<Term>>,
    /// What it reads of events.
    pub goals: Vec<Pattern>,
    /// What its sub-queries read of the knowledge, and what the rest of it does.
    pub reads_early: Vec<Pattern>,
    pub reads_late: Vec<Pattern>,
    /// What it may delete or insert, if it is an update.
    pub writes: Option<Vec<Pattern>>,
    /// Each IRI that it mentions, and the representative that its plans have for it.
    pub names: HashMap<Term, Term>,
    pub state: State,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct State {
    /// The position of the next event.
    pub position: u64,
    /// For each sub-query, how many events fitted it.
    pub fitted: Vec<u64>,
    pub results: u64,
    pub stop: Option<Stop>,
    pub is_paused: bool,
}

impl Query {
    pub fn shape(&self) -> &Arc<Shape> {
        self.operator.shape()
    }

    pub fn name(&self) -> &Term {
        &self.shape().query
    }

    pub fn is_update(&self) -> bool {
        self.writes.is_some()
    }

    pub fn reads_archive(&self) -> bool {
        matches!(&self.operator, Operator::Pattern(program, _) if program.reads_archive)
    }

    pub fn reads_results_of(&self, other: &Self) -> bool {
        self.streams.iter().any(|stream| stream.value == *other.name())
    }

    /// Where this query names a stream that another one feeds: its results, or its changes.
    pub fn fed_by(&self, other: &Self) -> Option<&Spanned<Term>> {
        self.streams.iter().find(|stream| {
            stream.value == *other.name()
                || other.is_update() && stream.value == *vocab::fyke::CHANGES
        })
    }

    fn is_running(&self) -> bool {
        self.state.stop.is_none() && !self.state.is_paused
    }

    /// Takes a batch, and lets time pass up to its clock.
    pub fn process(
        &mut self,
        environment: Environment<'_>,
        arrivals: &[Indexed<'_>],
        stretch: Stretch,
    ) -> Vec<(Due, Match)> {
        if !self.is_running() {
            return Vec::new();
        }
        arrivals.iter().for_each(|(_, arrival)| self.state.count(arrival));
        let (results, stop) =
            self.operator.process(environment, arrivals, self.state.position, stretch);
        self.state.position += stretch.events as u64;
        self.state.results += results.len() as u64;
        self.stop_if(stop.map_or(Ok(()), Err));
        results
    }

    /// Takes what one event gives this query. The results come from [`Self::next_result`].
    pub fn take<'a>(
        &mut self,
        environment: Environment<'_>,
        arrivals: impl Iterator<Item = &'a Arrival>,
    ) {
        for arrival in arrivals {
            if self.is_running() {
                self.state.count(arrival);
                let taken = self.operator.take(environment, self.state.position, arrival);
                self.stop_if(taken);
            }
        }
        self.state.position += 1;
    }

    pub fn ring(&mut self, environment: Environment<'_>, moment: Moment) {
        let rung = self.operator.ring(environment, moment);
        self.stop_if(rung);
    }

    pub fn next_result(&mut self, environment: Environment<'_>) -> Option<Match> {
        let found = self.operator.next_result(environment)?;
        self.state.results += 1;
        Some(found)
    }

    /// Stops the query for good, and frees its state.
    pub fn stop_if(&mut self, outcome: Result<(), Stop>) {
        if let Err(stop) = outcome {
            self.operator.clear();
            self.state.stop = Some(stop);
        }
    }
}

impl State {
    pub fn new(subqueries: usize) -> Self {
        Self { position: 0, fitted: vec![0; subqueries], results: 0, stop: None, is_paused: false }
    }

    #[inline]
    fn count(&mut self, arrival: &Arrival) {
        arrival
            .fits
            .iter()
            .for_each(|fit| self.fitted[usize::from(fit.step)] += u64::from(fit.is_first));
    }
}

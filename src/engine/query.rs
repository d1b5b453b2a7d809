//! A registered query: its two compiled halves, and its state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::enrich::{self, Knowledge};
use crate::language::syntax::{self, Head, Spanned};
use crate::language::{self, Diagnostic, QueryText};
use crate::matcher::{Context, History, Indexed, Limits, Matcher, Stop};
use crate::model::{Graph, Term, vocab};
use crate::plan::{Functions, Pattern};
use crate::results::{Due, Match, Moment, Shape};
use crate::rewrite::{self, ARCHIVE, EVENT, KNOWLEDGE, Planner, Program};
use crate::steps::{Arrival, Reader};

pub(super) struct Query {
    pub text: QueryText,
    pub reader: Arc<Reader>,
    pub program: Program,
    /// The streams that it names.
    pub streams: Vec<Spanned<Term>>,
    /// What it reads of events.
    pub goals: Vec<Pattern>,
    /// What its sub-queries read of the knowledge, and what the rest of it does.
    pub reads_early: Vec<Pattern>,
    pub reads_late: Vec<Pattern>,
    /// What it may delete or insert, if it is an update.
    pub writes: Option<Vec<Pattern>>,
    pub reads_archive: bool,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub matcher: Matcher,
    /// The position of the next event.
    pub position: u64,
    /// For each sub-query, how many events fitted it.
    pub fitted: Vec<u64>,
    pub results: u64,
    pub stop: Option<Stop>,
}

/// What a query's state runs against.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    pub knowledge: &'a Graph,
    pub history: Option<&'a dyn History>,
    pub limits: &'a Limits,
    pub keeps_events: bool,
    pub is_sorted: bool,
}

impl Query {
    pub fn compile(
        text: &QueryText,
        functions: &Functions,
        knowledge: &Knowledge,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        let compile = || {
            let syntax = language::parse(text, functions)?;
            let constants = |term: Term| knowledge.representative(&term).clone();
            let (intake, program, warnings) = rewrite::rewrite(
                &syntax,
                Planner { functions, constants: &constants, base: syntax.prologue.base.as_ref() },
            )?;
            Ok((
                Self::new(&syntax, intake.into(), program)?,
                warnings.into_iter().map(|warning| warning.within(text)).collect(),
            ))
        };
        compile().map_err(|error: Diagnostic| error.within(text))
    }

    fn new(syntax: &syntax::Query, reader: Reader, program: Program) -> Result<Self, Diagnostic> {
        let subqueries = || reader.intake.subqueries.iter().map(|subquery| &subquery.plan);
        let guards = || program.guards().map(|guard| &guard.plan);
        let tail = &program.projection.0.plan;
        let of_knowledge =
            program.activation.iter().map(|activation| &activation.plan).chain([tail]);
        let reads_late = guards()
            .flat_map(|plan| plan.reads(KNOWLEDGE))
            .chain(of_knowledge.flat_map(|plan| plan.reads(EVENT).chain(plan.reads(KNOWLEDGE))));
        let goals =
            subqueries().chain(guards()).flat_map(|plan| plan.reads(EVENT)).cloned().collect();
        let reads_archive = tail.reads(ARCHIVE).next().is_some();
        let reads_late = reads_late.cloned().collect();
        Ok(Self {
            text: syntax.text.clone(),
            streams: syntax
                .pattern
                .clauses
                .streams
                .iter()
                .map(|stream| stream.iri.clone())
                .collect(),
            goals,
            reads_early: subqueries().flat_map(|plan| plan.reads(KNOWLEDGE)).cloned().collect(),
            reads_late,
            writes: writes(&syntax.head)?,
            reads_archive,
            state: State::new(&reader, &program),
            reader: Arc::new(reader),
            program,
        })
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.program.shape
    }

    pub fn name(&self) -> &Term {
        &self.shape().query
    }

    pub fn fresh_state(&self) -> State {
        State::new(&self.reader, &self.program)
    }

    pub fn open(&self, now: crate::model::Time) -> usize {
        self.state.matcher.open_runs(now).count()
    }

    pub fn is_update(&self) -> bool {
        self.writes.is_some()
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

    /// Takes a batch of `count` events, and lets time pass up to `clock`.
    pub fn process(
        &mut self,
        environment: Environment<'_>,
        arrivals: &[Indexed<'_>],
        count: usize,
        clock: Moment,
    ) -> Vec<(Due, Match)> {
        if self.state.stop.is_some() {
            return Vec::new();
        }
        arrivals.iter().for_each(|(_, arrival)| self.state.count(arrival));
        let context = environment.context(&self.program, self.reads_archive);
        let (results, stop) =
            self.state.matcher.process(&context, arrivals, self.state.position, clock);
        self.state.position += count as u64;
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
            if self.state.stop.is_none() {
                self.state.count(arrival);
                let taken = self.state.matcher.take(
                    &environment.context(&self.program, self.reads_archive),
                    self.state.position,
                    arrival,
                );
                self.stop_if(taken);
            }
        }
        self.state.position += 1;
    }

    pub fn alarm(&self) -> Moment {
        self.state.matcher.alarm()
    }

    pub fn ring(&mut self, environment: Environment<'_>, moment: Moment) {
        let rung = self
            .state
            .matcher
            .ring(&environment.context(&self.program, self.reads_archive), moment);
        self.stop_if(rung);
    }

    pub fn next_result(&mut self, environment: Environment<'_>) -> Option<Match> {
        let found = self
            .state
            .matcher
            .next_match(&environment.context(&self.program, self.reads_archive))?;
        self.state.results += 1;
        Some(found)
    }

    /// Stops the query for good, and frees its state.
    pub fn stop_if(&mut self, outcome: Result<(), Stop>) {
        if let Err(stop) = outcome {
            self.state.matcher = Matcher::new(false);
            self.state.stop = Some(stop);
        }
    }
}

impl State {
    fn new(reader: &Reader, program: &Program) -> Self {
        let fitted = vec![0; reader.intake.subqueries.len()];
        Self {
            matcher: Matcher::new(program.routing > 0),
            position: 0,
            fitted,
            results: 0,
            stop: None,
        }
    }

    #[inline]
    fn count(&mut self, arrival: &Arrival) {
        arrival
            .fits
            .iter()
            .for_each(|fit| self.fitted[usize::from(fit.step)] += u64::from(fit.is_first));
    }
}

impl<'a> Environment<'a> {
    fn context(self, program: &'a Program, reads_archive: bool) -> Context<'a> {
        let Self { knowledge, history, limits, keeps_events, is_sorted } = self;
        Context {
            program,
            knowledge,
            history: history.filter(|_| reads_archive),
            limits,
            keeps_events,
            is_sorted,
        }
    }
}

fn writes(head: &Spanned<Head>) -> Result<Option<Vec<Pattern>>, Diagnostic> {
    let Head::Update { delete, insert } = &head.value else { return Ok(None) };
    let patterns: Vec<_> =
        delete.algebra.iter().chain(&insert.algebra).map(crate::plan::constants).collect();
    match patterns.iter().find(|pattern| {
        pattern[1].is_some() && enrich::is_schema(pattern.each_ref().map(Option::as_ref))
    }) {
        Some([_, Some(predicate), _]) => Err(Diagnostic::error(
            &head.span,
            format!("an update may not change the schema, as this use of {predicate} would"),
        )
        .help("keep class and property axioms in the knowledge files, and update plain facts")),
        _ => Ok(Some(patterns)),
    }
}

//! A registered query: its two compiled halves, what it reads and writes, and its counts.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::operator::{Environment, Operator};
use crate::enrich::{self, Knowledge};
use crate::language::syntax::{Form, Head, Spanned};
use crate::language::{self, Diagnostic, QueryText, closest};
use crate::limits::Stop;
use crate::matcher::{Indexed, Matcher};
use crate::model::{Term, vocab};
use crate::plan::{Functions, Pattern};
use crate::results::{Due, Match, Moment, Shape, Stretch};
use crate::rewrite::{self, EVENT, KNOWLEDGE, Planner};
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
    names: HashMap<Term, Term>,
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
    /// Also gives the warnings.
    pub fn compile(
        text: &QueryText,
        functions: &Functions,
        knowledge: &Knowledge,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        // Compiling recurses as deep as the query is, and the caller's stack may be small.
        let built = std::thread::scope(|scope| {
            let compiler = std::thread::Builder::new()
                .stack_size(32 << 20)
                .spawn_scoped(scope, || Self::build(text, functions, knowledge));
            let compiler = compiler.map_err(|error| {
                Diagnostic::error(&(0..0), format!("cannot start a thread to compile on: {error}"))
            })?;
            compiler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let (query, warnings) = built.map_err(|error| error.within(text))?;
        Ok((query, warnings.into_iter().map(|warning| warning.within(text)).collect()))
    }

    fn build(
        text: &QueryText,
        functions: &Functions,
        knowledge: &Knowledge,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        let syntax = language::parse(text, functions)?;
        let names = RefCell::new(HashMap::new());
        let constants = |term: Term| {
            let representative = knowledge.representative(&term).clone();
            names.borrow_mut().extend(term.is_resource().then(|| (term, representative.clone())));
            representative
        };
        let planner =
            Planner { functions, constants: &constants, base: syntax.prologue.base.as_ref() };
        let (intake, operator, warnings, streams, mut goals, reads_late): (
            _,
            _,
            _,
            Vec<_>,
            Vec<_>,
            _,
        ) = match &syntax.form {
            Form::Pattern(pattern) => {
                let (intake, program, warnings) = rewrite::rewrite(&syntax, pattern, planner)?;
                let streams =
                    pattern.clauses.streams.iter().map(|stream| stream.iri.clone()).collect();
                let goals =
                    program.guards().flat_map(|guard| guard.plan.reads(EVENT)).cloned().collect();
                let (reads, matcher) = (
                    program.reads_knowledge().cloned().collect(),
                    Matcher::new(program.routing > 0),
                );
                (
                    intake,
                    Operator::Pattern(program.into(), matcher),
                    warnings,
                    streams,
                    goals,
                    reads,
                )
            }
            Form::Windowed(windowed) => {
                let (intake, program, warnings) =
                    rewrite::rewrite_windowed(&syntax, windowed, planner)?;
                let streams = windowed.windows.iter().map(|window| window.stream.clone()).collect();
                let goals =
                    program.windows.iter().flat_map(|window| &window.reads).cloned().collect();
                let reads = program.reads_knowledge().cloned().collect();
                (
                    intake,
                    Operator::Window(program.into(), Default::default()),
                    warnings,
                    streams,
                    goals,
                    reads,
                )
            }
        };
        streams.iter().try_for_each(check_stream)?;
        let reads = |graph| {
            intake.subqueries.iter().flat_map(move |subquery| subquery.plan.reads(graph)).cloned()
        };
        goals.extend(reads(EVENT));
        let (reads_early, state) =
            (reads(KNOWLEDGE).collect(), State::new(intake.subqueries.len()));
        let (text, reader, writes) = (text.clone(), Arc::new(intake.into()), writes(&syntax.head)?);
        Ok((
            Self {
                text,
                reader,
                operator,
                streams,
                goals,
                reads_early,
                reads_late,
                writes,
                names: names.take(),
                state,
            },
            warnings,
        ))
    }

    /// The IRIs in its plans.
    pub fn names(&self) -> hashbrown::HashSet<&Term> {
        self.names.values().collect()
    }

    /// An IRI of the query that an edit of `owl:sameAs` has given another representative.
    pub fn renamed(&self, knowledge: &Knowledge) -> Option<&Term> {
        self.names
            .iter()
            .filter(|&(name, had)| knowledge.representative(name) != had)
            .map(|(name, _)| name)
            .min()
    }

    /// Compiles it again if [`Self::renamed`] says so. Only constants differ, so its state carries over.
    pub fn refresh(&mut self, functions: &Functions, knowledge: &Knowledge) {
        if self.renamed(knowledge).is_some()
            && let Ok((mut fresh, _)) = Self::compile(&self.text, functions, knowledge)
            && fresh.operator.load(&self.operator.save()).is_ok()
        {
            *self = Self { state: self.state.clone(), ..fresh };
        }
    }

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

fn check_stream(stream: &Spanned<Term>) -> Result<(), Diagnostic> {
    const OWN: [&str; 2] = ["input", "changes"];
    match stream.value.as_iri().and_then(|iri| iri.strip_prefix(vocab::fyke::NAMESPACE)) {
        Some(name) if !OWN.contains(&name) && !name.contains(':') => Err(Diagnostic::error(&stream.span, format!("there is no stream fyke:{name}"))
            .help("Fyke's own streams are fyke:input, fyke:changes, and fyke:query:NAME for a query with no REGISTER")
            .suggest(closest(name, OWN).map(|name| format!("fyke:{name}")))),
        _ => Ok(()),
    }
}

fn writes(head: &Spanned<Head>) -> Result<Option<Vec<Pattern>>, Diagnostic> {
    let Head::Update { .. } = &head.value else { return Ok(None) };
    let patterns: Vec<_> = head
        .value
        .templates()
        .into_iter()
        .flat_map(|template| &template.algebra)
        .map(crate::plan::constants)
        .collect();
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

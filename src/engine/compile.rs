//! From a query's text to its two halves, and what it reads and writes.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;

use super::operator::Operator;
use super::query::{Query, State};
use crate::enrich::{self, Knowledge};
use crate::language::syntax::{Form, Head, Spanned};
use crate::language::{self, Diagnostic, QueryText, closest};
use crate::matcher::Matcher;
use crate::model::{Term, vocab};
use crate::plan::{Functions, Pattern};
use crate::rewrite::{self, EVENT, KNOWLEDGE, Planner};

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
        let (streams, mut goals, reads_late): (Vec<_>, Vec<_>, _);
        let (intake, operator, warnings) = match &syntax.form {
            Form::Pattern(pattern) => {
                let (intake, program, warnings) = rewrite::rewrite(&syntax, pattern, planner)?;
                streams = pattern.clauses.streams.iter().map(|stream| stream.iri.clone()).collect();
                goals =
                    program.guards().flat_map(|guard| guard.plan.reads(EVENT)).cloned().collect();
                reads_late = program.reads_knowledge().cloned().collect();
                let matcher = Matcher::new(program.routing > 0);
                (intake, Operator::Pattern(program.into(), matcher), warnings)
            }
            Form::Windowed(windowed) => {
                let (intake, program, warnings) =
                    rewrite::rewrite_windowed(&syntax, windowed, planner)?;
                streams = windowed.windows.iter().map(|window| window.stream.clone()).collect();
                goals = program.windows.iter().flat_map(|window| &window.reads).cloned().collect();
                reads_late = program.reads_knowledge().cloned().collect();
                (intake, Operator::Window(program.into(), Default::default()), warnings)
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
    pub fn representatives(&self) -> hashbrown::HashSet<&Term> {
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
}

fn check_stream(stream: &Spanned<Term>) -> Result<(), Diagnostic> {
    const OWN: [&str; 2] = ["input", "changes"];
    const HELP: &str = "Fyke's own streams are fyke:input, fyke:changes, and fyke:query:NAME for a query with no REGISTER";
    match stream.value.as_iri().and_then(|iri| iri.strip_prefix(vocab::fyke::NAMESPACE)) {
        Some(name) if !OWN.contains(&name) && !name.contains(':') => {
            let error = Diagnostic::error(&stream.span, format!("there is no stream fyke:{name}"));
            Err(error.help(HELP).suggest(closest(name, OWN).map(|name| format!("fyke:{name}"))))
        }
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

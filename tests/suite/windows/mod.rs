//! Window queries, queries that feed queries, and updates to the knowledge.

mod mistakes;
mod network;
mod oracle;
mod properties;
mod state;

use std::path::Path;

use fyke::enrich::{Entailment, Knowledge};
use fyke::model::{Event, Term, Time, Triple};
use fyke::testing::{Runner, Verdict};
use fyke::{Diagnostic, Engine, Limits, Match, QueryText, Settings};

const PREFIXES: &str = "PREFIX : <http://example.org/> \
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> ";

fn iri(name: &str) -> Term {
    Term::iri(&format!("http://example.org/{name}"))
}

fn at(second: i64) -> Time {
    Time(second * 1_000_000)
}

fn triples(turtle: &str) -> Vec<Triple> {
    let text = format!("{PREFIXES}{turtle}");
    let parsed = oxttl::TurtleParser::new().for_slice(&text);
    parsed.map(|triple| triple.unwrap().as_ref().into()).collect()
}

/// An event on the stream `:s`.
fn event(second: i64, turtle: &str) -> Event {
    Event::new(iri(&format!("e{second}")), at(second), triples(turtle)).on(iri("s"))
}

/// The queries are in files called `q0.fyke`, `q1.fyke` and so on.
fn try_engine(turtle: &str, queries: &[&str], limits: Limits) -> Result<Engine, Diagnostic> {
    let entailment = if turtle.contains("rdfs:") { Entailment::Rdfs } else { Entailment::None };
    let mut builder = Knowledge::builder(entailment, &Default::default());
    builder.triples(triples(turtle));
    let knowledge = builder.build().unwrap();
    let mut engine = Engine::new(Settings { knowledge, limits, ..Settings::default() });
    for (number, query) in queries.iter().enumerate() {
        engine
            .register(&QueryText::new(format!("q{number}.fyke"), format!("{PREFIXES}{query}")))?;
    }
    engine.check_streams().map(|()| engine)
}

fn engine(turtle: &str, queries: &[&str]) -> Engine {
    try_engine(turtle, queries, Limits::default())
        .unwrap_or_else(|error| panic!("{error}: {queries:#?}"))
}

/// A result as its query, its second and its row, like `q0@10 :k 3`.
fn spell(found: &Match) -> String {
    let cell = |cell: &Option<Term>| match cell {
        Some(term) => term.lexical().unwrap_or_default().replace("http://example.org/", ":"),
        None => "-".into(),
    };
    let cells: String = found.rows().flatten().map(|term| format!(" {}", cell(term))).collect();
    format!("{}@{}{cells}", found.shape().short_name(), found.interval().end.0 / 1_000_000)
}

fn run(engine: &mut Engine, events: impl IntoIterator<Item = Event>) -> Vec<String> {
    events.into_iter().for_each(|event| engine.push(event).unwrap());
    engine.finish();
    engine.results().map(|found| spell(&found)).collect()
}

#[test]
fn the_cases_and_the_worked_examples_pass() {
    let folders =
        ["tests/suite/windows", "queries/supermarket", "queries/credit", "queries/oversight"];
    let (mut runner, mut failures) = (Runner::default(), Vec::new());
    for folder in folders {
        let files = Runner::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        assert!(!files.is_empty(), "{folder} has no tests");
        for outcome in files.iter().flat_map(|file| runner.run(file, "")) {
            match outcome.verdict {
                Verdict::Passed => {}
                Verdict::Failed(why) => failures.push(format!("{}: {why}", outcome.name)),
                Verdict::Broken(why) => failures.push(format!("{}: {why:?}", outcome.name)),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

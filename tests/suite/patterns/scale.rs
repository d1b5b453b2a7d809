//! The matcher's ways of saving work change no answer, and keep its state small.

use fyke::model::{Event, Term, Time, Triple};
use fyke::{Engine, Limits, Match, QueryText, Settings};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::properties::seeded;

const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

/// Runs queries on events a millisecond apart, each with one value of the property `:a`, `:b` or `:c`.
fn run(
    queries: &[&str],
    memory: usize,
    events: impl IntoIterator<Item = (char, Term)>,
) -> Vec<Match> {
    let limits = Limits { memory, ..Limits::default() };
    let mut engine = Engine::new(Settings { limits, ..Settings::default() });
    for (number, query) in queries.iter().enumerate() {
        engine
            .register(&QueryText::new(format!("q{number}"), format!("PREFIX : <urn:> {query}")))
            .unwrap();
    }
    for (at, (property, value)) in (0..).zip(events) {
        let triple = Triple::new(Term::blank("o"), Term::iri(&format!("urn:{property}")), value);
        engine.push(Event::new(Term::blank("e"), Time(at * 1000), vec![triple])).unwrap();
    }
    let found = engine.results().collect();
    assert_eq!(engine.stopped().next().map(|(_, stop)| stop), None);
    found
}

fn many(property: char, count: usize) -> impl Iterator<Item = (char, Term)> {
    std::iter::repeat_n((property, Term::from(0)), count)
}

#[test]
fn many_starts_before_a_long_repetition_take_little_memory() {
    let query = "SELECT (1 AS ?one) WITHIN 1 HOUR SKIP PAST LAST EVENT WHERE {
        SEQ(A, B+, C) DEFINE A { [] :a [] } DEFINE B { [] :b [] } DEFINE C { [] :c [] } }";
    let found = run(&[query], 2 << 20, many('a', 2000).chain(many('b', 2000)).chain(many('c', 1)));
    assert_eq!(Vec::from_iter(found.iter().map(|found| found.taken().len())), [2002]);
}

#[test]
fn reported_matches_do_not_count_against_a_query_that_feeds_another() {
    let first = "REGISTER :first AS SELECT ?x WHERE { SEQ(A) DEFINE A { [] :a ?x } }";
    let second = "SELECT ?x FROM STREAM :first WHERE { SEQ(A) DEFINE A { [] fyke:x ?x } }";
    assert_eq!(run(&[first, second], 10_000, many('a', 1000)).len(), 2000);
}

fn value() -> impl Strategy<Value = Term> {
    let spellings = [
        "0",
        "1",
        "-1",
        "2",
        "3",
        "0.1",
        "0.2",
        "0.3",
        "0.30000000000000004",
        "16777217",
        "9007199254740993",
        "9007199254740992",
        "1e308",
        "INF",
        "-INF",
        "NaN",
    ];
    let datatype = select(&["integer", "decimal", "decimal", "double", "float", "string"][..]);
    (select(spellings.to_vec()), datatype)
        .prop_map(|(value, datatype)| Term::typed(value, &format!("{XSD}{datatype}")))
}

proptest! {
    #![proptest_config(seeded(150))]

    /// `IF` hides a condition from the index.
    #[test]
    fn ranking_runs_loses_no_match(
        left in select(&["?y", "?y - 0.1", "-?y", "3 * ?y", "?y + 1e16 - 1e16"][..]),
        operator in select(&[">", ">=", "<", "<="][..]),
        right in select(&["?x", "?x + 0.2", "?x * 0.1", "1 - ?x"][..]),
        events in vec((select(&['a', 'b'][..]), value()), 60),
    ) {
        let taken = |condition: String| {
            let query = format!("SELECT ?x WITHIN 1 HOUR WHERE {{
                SEQ(A, B) DEFINE A {{ [] :a ?x }} DEFINE B {{ [] :b ?y FILTER({condition}) }} }}");
            let positions = |found: &Match| Vec::from_iter(found.taken().iter().map(|it| it.position));
            Vec::from_iter(run(&[&query], usize::MAX, events.clone()).iter().map(positions))
        };
        let condition = format!("{left} {operator} {right}");
        prop_assert_eq!(taken(format!("IF({condition}, true, false)")), taken(condition));
    }
}

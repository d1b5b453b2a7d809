//! The matcher's ways of saving work change no answer, and keep its state small.

use fyke::model::{Event, Term, Time, Triple};
use fyke::{Engine, Limits, Match, QueryText, Settings};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::properties::seeded;

const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

/// Events a millisecond apart, each with one value of the property `:a`, `:b` or `:c`.
fn dated(values: impl IntoIterator<Item = (char, Term)>) -> impl Iterator<Item = Event> {
    (0..).zip(values).map(|(at, (property, value))| {
        let triple = Triple::new(Term::blank("o"), Term::iri(&format!("urn:{property}")), value);
        Event::new(Term::blank("e"), Time(at * 1000), vec![triple])
    })
}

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
    dated(events).for_each(|event| engine.push(event).unwrap());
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
fn postponed_runs_are_open_runs_and_count_against_the_limit() {
    let query = QueryText::new(
        "q",
        "SELECT (1 AS ?one) WITHIN 1 HOUR WHERE { SEQ(A, B+, C)
        DEFINE A { [] <urn:a> [] } DEFINE B { [] <urn:b> [] } DEFINE C { [] <urn:c> [] } }",
    );
    let limits = Limits { runs: 50, ..Limits::default() };
    let mut engine = Engine::new(Settings { limits, ..Settings::default() });
    let name = engine.register(&query).unwrap().0.query.clone();
    let mut starts = dated(many('a', 51));
    starts.by_ref().take(50).for_each(|event| engine.push(event).unwrap());
    assert_eq!(engine.open_runs(&name).filter(|run| run.waits_for == ["B"]).count(), 50);
    starts.for_each(|event| engine.push(event).unwrap());
    assert_eq!((engine.open_runs(&name).count(), engine.stopped().count()), (0, 1));
}

#[test]
fn reported_matches_do_not_count_against_a_query_that_feeds_another() {
    let first = "REGISTER :first AS SELECT ?x WHERE { SEQ(A) DEFINE A { [] :a ?x } }";
    let second = "SELECT ?x FROM STREAM :first WHERE { SEQ(A) DEFINE A { [] fyke:x ?x } }";
    assert_eq!(run(&[first, second], 10_000, many('a', 1000)).len(), 2000);
}

/// Values of many types, some of which are equal only after rounding or in another zone.
fn value() -> impl Strategy<Value = Term> {
    const NUMBERS: &str = "0 1 -1 2 3 0.1 0.2 0.3 0.30000000000000004 16777216 16777217 \
        9007199254740993 9007199254740992 1e308 INF -INF NaN";
    const OTHERS: [(&str, &str); 4] = [
        ("boolean", "true 1 false"),
        ("duration", "PT60S PT1M P1M P0M PT0S"),
        ("date", "2026-01-01 2026-01-01Z 2026-01-01+12:00 2025-12-31-12:00"),
        ("dateTime", "2026-01-01T01:00:00+01:00 2026-01-01T00:00:00.000Z 2025-12-31T24:00:00Z"),
    ];
    let numbers = ["integer", "decimal", "double", "float", "string"].map(|name| (name, NUMBERS));
    let terms = numbers.into_iter().chain(OTHERS).flat_map(|(datatype, spellings)| {
        spellings.split(' ').map(move |value| Term::typed(value, &format!("{XSD}{datatype}")))
    });
    select(Vec::from_iter(terms))
}

/// A condition between `?x` and `?y`, of the kinds that an index can serve.
fn condition() -> impl Strategy<Value = String> {
    const LEFT: &str = "?y; ?y; ?y - 0.1; -?y; 3 * ?y; ?y / 3; ?y + 1e16 - 1e16; STR(?y); \
        ABS(?y - ?x); ABS(?x - 2 * ?y); (?y - ?x) / 2; ?y + ?y - ?x";
    const RIGHT: &str = "?x; ?x; ?x + 0.2; ?x * 0.1; 1 - ?x; ABS(?x) + ?x; STR(?x); 1; 0.1; ?y / 2";
    let one_of = |choices: &'static str| select(Vec::from_iter(choices.split("; ")));
    let comparison = (one_of(LEFT), one_of("=; =; >; >=; <; <="), one_of(RIGHT))
        .prop_map(|(left, operator, right)| format!("{left} {operator} {right}"));
    (vec(comparison, 1..=2), one_of("&&; ||")).prop_map(|(parts, joint)| parts.join(joint))
}

proptest! {
    #![proptest_config(seeded(400))]

    /// `IF` hides a condition from the index.
    #[test]
    fn indexing_runs_loses_no_match(
        condition in condition(),
        sequence in select(&["A, B", "A, B", "A, !B, C", "!B, A", "A, !B"][..]),
        events in vec((select(&['a', 'a', 'a', 'b', 'b', 'b', 'c'][..]), value()), 100),
    ) {
        let taken = |condition: String| {
            let query = format!("SELECT ?x WITHIN 0.03 SECONDS WHERE {{ SEQ({sequence})
                DEFINE A {{ [] :a ?x }} DEFINE B {{ [] :b ?y FILTER({condition}) }} DEFINE C {{ [] :c [] }} }}");
            let positions = |found: &Match| Vec::from_iter(found.taken().iter().map(|it| it.position));
            Vec::from_iter(run(&[&query], usize::MAX, events.clone()).iter().map(positions))
        };
        prop_assert_eq!(taken(format!("IF({condition}, true, false)")), taken(condition));
    }
}

//! The order in which queries feed each other, and which of them stay parallel.

use fyke::Notation;

use super::{engine, event, run};

fn echo(name: &str, stream: &str, predicate: &str) -> String {
    format!(
        "REGISTER :{name} AS SELECT ?v FROM STREAM :{stream} WHERE {{ SEQ(A) DEFINE A {{ [] {predicate} ?v }} }}"
    )
}

#[test]
fn a_result_is_read_before_the_next_one_and_before_the_next_event() {
    let queries = [
        echo("a2", "a1", "fyke:v"),
        echo("b1", "b", "fyke:v"),
        echo("a", "s", ":value"),
        echo("a1", "a", "fyke:v"),
        echo("b", "s", ":value"),
    ];
    let mut engine = engine("", &queries.each_ref().map(String::as_str));
    let results = run(&mut engine, [event(0, ":o :value 1 ."), event(0, ":o :value 2 .")]);
    let in_turn = |value| [":a", ":b", ":a1", ":a2", ":b1"].map(|name| format!("{name}@0 {value}"));
    assert_eq!(results, [in_turn(1), in_turn(2)].concat());
}

#[test]
fn an_event_is_one_event_to_queries_that_share_its_steps() {
    let unbroken = "SELECT ?k FROM STREAM :s WITHIN 1 MINUTE WHERE { SEQ(A, !B, C)
        DEFINE A { [] :a ?k } DEFINE B { [] :b [] } DEFINE C { [] :c ?k } }";
    let reader = "SELECT ?v FROM STREAM fyke:query:q0 FROM STREAM fyke:query:q1
        WHERE { SEQ(A) DEFINE A { [] :other ?v } }";
    let events = [event(0, ":o :a 1 ; :b 1 ."), event(1, ":o :c 1 .")];
    assert_eq!(run(&mut engine("", &[unbroken, unbroken, reader]), events), ["q0@1 1", "q1@1 1"]);
}

#[test]
fn a_close_comes_before_the_events_of_its_instant_and_its_result_after_the_closes() {
    let mut engine = engine(
        "",
        &[
            "SELECT (SUM(?n) AS ?all) FROM STREAM fyke:query:q1 [RANGE 20s] WHERE { [] fyke:n ?n }",
            "SELECT (COUNT(*) AS ?n) FROM STREAM :s [RANGE 10s] WHERE { [] :value [] }",
            "SELECT ?v WHERE { SEQ(A) DEFINE A { [] :value ?v } }",
        ],
    );
    let events =
        [0, 5, 10, 20].map(|second| event(second, &format!(":o{second} :value {second} .")));
    assert_eq!(
        run(&mut engine, events),
        [
            "q2@0 0", "q2@5 5", "q1@10 2", "q2@10 10", "q0@20 2", "q1@20 1", "q2@20 20", "q1@30 1",
            "q0@40 2"
        ]
    );
}

#[test]
fn at_the_end_a_window_skips_no_empty_close_while_another_still_feeds_it() {
    let queries = [
        "SELECT (COUNT(*) AS ?n) FROM STREAM :s [RANGE 40s STEP 20s] WHERE { [] :value [] }",
        "SELECT ISTREAM ?n FROM STREAM fyke:query:q0 [RANGE 5s] WHERE { [] fyke:n ?n }",
    ];
    let results = run(&mut engine("", &queries), [event(1, ":o :value 1 .")]);
    assert_eq!(results, ["q0@20 1", "q1@25 1", "q0@40 1", "q1@45 1"]);
}

const EPISODES: &str = "SELECT ?k WITHIN 25 SECONDS PARTITION BY ?k { [] :key ?k } SKIP PAST LAST EVENT \
    WHERE { SEQ(A+) DEFINE A { } }";
const EPISODES_BY_WINDOW: &str =
    "SELECT (COUNT(*) AS ?n) FROM STREAM fyke:query:q0 [RANGE 10s] WHERE { [] fyke:k [] }";

#[test]
fn a_held_match_counts_in_the_window_that_is_open_when_it_is_reported() {
    let events = [event(1, ":o :key :a ."), event(40, ":o :other :b .")];
    assert_eq!(
        run(&mut engine("", &[EPISODES, EPISODES_BY_WINDOW]), events),
        ["q0@1 :a", "q1@30 1"]
    );
}

#[test]
fn at_the_end_held_matches_come_before_the_windows_that_read_them_close() {
    let events = [event(1, ":o :key :a ."), event(25, ":o :key :b ."), event(28, ":o :other :b .")];
    assert_eq!(
        run(&mut engine("", &[EPISODES, EPISODES_BY_WINDOW]), events),
        ["q0@1 :a", "q0@25 :b", "q1@30 2"]
    );
}

#[test]
fn a_long_chain_runs_on_a_small_stack() {
    let first = echo("l0", "s", ":value");
    let rest = (1..150).map(|link| echo(&format!("l{link}"), &format!("l{}", link - 1), "fyke:v"));
    let queries: Vec<_> = rest.chain([first]).collect();
    let mut engine = engine("", &Vec::from_iter(queries.iter().map(String::as_str)));
    let events = [event(0, ":o :value 7 .")];
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let results = thread.spawn(move || run(&mut engine, events)).unwrap().join().unwrap();
    assert_eq!((results.len(), &*results[149]), (150, ":l149@0 7"));
}

#[test]
fn only_queries_that_an_update_can_reach_take_turns() {
    let reading = |fact: &str| {
        format!(
            "SELECT ?k WHERE {{ SEQ(A) DEFINE A {{ [] :key ?k GRAPH fyke:knowledge {{ ?k {fact} }} }} }}"
        )
    };
    let engine = engine(
        ":limit rdfs:subPropertyOf :setting .",
        &[
            "INSERT { ?k :limit 5 } WHERE { SEQ(A) DEFINE A { [] :key ?k } }",
            &reading(":limit []"),
            &reading(":setting []"),
            &reading(":colour []"),
            "SELECT ?k FROM NAMED WINDOW :w ON :s [RANGE 1s] WHERE { WINDOW :w { [] :key ?k } ?k :limit 5 }",
            "SELECT ?k FROM NAMED WINDOW :w ON :s [RANGE 1s] WHERE { WINDOW :w { ?k :limit 5 } }",
        ],
    );
    let explanation = engine.explain(Notation::Text);
    let schedules = explanation.lines().filter_map(|line| line.trim().strip_prefix("runs: "));
    let in_turn: Vec<_> =
        schedules.map(|schedule| schedule.starts_with("event by event")).collect();
    assert_eq!(in_turn, [true, true, true, false, true, false], "{explanation}");
}

#[test]
fn explain_says_how_an_aggregation_slides() {
    for (extent, clause, body, way) in [
        ("RANGE 9s STEP 1s", "", "?o :key ?k ; :value ?v", "each event is evaluated alone"),
        (
            "RANGE 9s STEP 1s",
            "PARTITION BY ?k { [] :key ?k }",
            "?o :key ?k ; :value ?v",
            "evaluated alone",
        ),
        ("RANGE 9s STEP 1s", "", "?o :key ?k . ?k :value ?v", "each triple is joined once"),
        ("ELEMENTS 90 STEP 1", "", "GRAPH ?e { ?k :value ?v }", "each event is evaluated once"),
        ("RANGE 9s", "", "?k :value ?v", "overlap little"),
        ("RANGE 9s STEP 1s", "", "?k :value+ ?v", "more than a join"),
    ] {
        let query = format!(
            "SELECT (SUM(?v) AS ?sum) FROM NAMED WINDOW :w ON :s [{extent}] {clause} \
             WHERE {{ WINDOW :w {{ {body} }} }} GROUP BY ?k"
        );
        let explanation = engine("", &[&query]).explain(Notation::Text);
        assert!(explanation.contains(way), "{explanation}");
    }
}

#[test]
fn explain_says_which_rows_are_kept() {
    let (star, join) = ("?o :key ?k ; :value ?v", "?o :key ?k . ?k :value ?v");
    for (columns, body, modifiers, way) in [
        ("?o (END(:w) AS ?end)", star, "", Some("rows: incremental; each event")),
        ("DISTINCT ?k", star, "", Some("distinct rows: incremental; each event")),
        ("?o", join, "ORDER BY ?v", Some("rows: incremental; each triple")),
        ("?o", join, "ORDER BY ?v LIMIT 3", Some("the best rows of each step: incremental")),
        ("?o", star, "LIMIT 3", None),
        ("?o (END(:w) AS ?end)", star, "ORDER BY ?end LIMIT 3", None),
        ("DISTINCT ?k (RAND() AS ?r)", star, "", None),
    ] {
        let query = format!(
            "SELECT {columns} FROM NAMED WINDOW :w ON :s [RANGE 9s STEP 1s] \
             WHERE {{ WINDOW :w {{ {body} }} }} {modifiers}"
        );
        let explanation = engine("", &[&query]).explain(Notation::Text);
        let line = explanation.lines().map(str::trim).find(|line| line.contains("incremental"));
        assert_eq!(line.is_some(), way.is_some(), "{explanation}");
        assert!(line.zip(way).is_none_or(|(line, way)| line.starts_with(way)), "{explanation}");
    }
}

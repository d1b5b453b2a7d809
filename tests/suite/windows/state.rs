//! What lasts, what is freed, and what passes a limit.

use fyke::{Limits, Stop};

use super::{at, engine, event, run, spell, triples, try_engine};

const COUNTER: &str = "DELETE { ?k :total ?old } INSERT { ?k :total ?new } \
    WHERE { SEQ(A) DEFINE A { [] :key ?k } OPTIONAL { ?k :total ?old } BIND(COALESCE(?old, 0) + 1 AS ?new) }";

#[test]
fn updates_and_what_follows_from_them_survive_a_restore() {
    let knowledge = ":total rdfs:subPropertyOf :metric . :a :total 10 .";
    let probe = "SELECT ?k ?n WHERE { SEQ(A) DEFINE A { :o :asks ?k } ?k :metric ?n }";
    let mut before = engine(knowledge, &[COUNTER, probe]);
    before.push(event(0, ":o :key :a, :b .")).unwrap();
    let mut after = engine(knowledge, &[COUNTER, probe]);
    after.restore(&before.snapshot()).unwrap();
    let events = [event(1, ":o :key :a ."), event(2, ":o :asks :a ."), event(3, ":o :asks :b .")];
    assert_eq!(run(&mut after, events), ["q0@1", "q1@2 :a 12", "q1@3 :b 1"]);
}

/// The file is never changed: if it stops being read, the layout needs a new version. It has the state
/// after `:a 1; :v 5`, `:a 2; :v 5`, `:b 1, 2; :v 4`, `:b 2; :v 6` and `:c 1, 2; :v 3`.
#[test]
fn a_snapshot_of_version_1_is_still_read() {
    let queries = [
        "SELECT ?k ?sum WITHIN 1 MINUTE WHERE { SEQ(A, !B, C+, D) DEFINE A { [] :a ?k ; :v ?x }
         DEFINE B { [] :b ?k ; :v ?y FILTER(?y > ?x) } DEFINE D { [] :d ?k ; :v ?w FILTER(?w > ?x) }
         DEFINE C { [] :c ?k ; :v ?z RETURN (SUM(?z) AS ?sum) } }",
        "SELECT (SUM(?v) AS ?sum) FROM STREAM :s [RANGE 1m] WHERE { [] :v ?v }",
    ];
    let mut after = engine("", &queries);
    let bytes = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/snapshot-1"));
    assert_eq!(after.restore(&bytes.unwrap()).unwrap(), []);
    let events = [event(5, ":o5 :c 1, 2 ; :v 4 ."), event(6, ":o6 :d 1, 2 ; :v 9 .")];
    assert_eq!(run(&mut after, events), ["q0@6 1 7", "q1@60 36"]);
}

#[test]
fn a_sliding_aggregate_follows_an_edit_of_the_knowledge() {
    let query = "SELECT (COUNT(*) AS ?n) FROM NAMED WINDOW :w ON :s [RANGE 3s STEP 1s] \
        WHERE { WINDOW :w { [] :key ?k } ?k :watched true }";
    let mut engine = engine("", &[query]);
    engine.push(event(0, ":o :key :a .")).unwrap();
    engine.advance(at(1));
    engine.update_knowledge(&[], &triples(":a :watched true .")).unwrap();
    assert_eq!(run(&mut engine, []), ["q0@1 0", "q0@2 1", "q0@3 1"]);
}

#[test]
fn kept_rows_follow_an_edit_of_the_knowledge_and_the_bounds() {
    let query = "SELECT DISTINCT ?k (SECONDS(END(:w)) AS ?end) FROM NAMED WINDOW :w ON :s \
        [RANGE 3s STEP 1s] WHERE { WINDOW :w { [] :key ?k } ?k :watched true }";
    let mut engine = engine("", &[query]);
    engine.push(event(0, ":o :key :a . :p :key :a .")).unwrap();
    engine.advance(at(1));
    engine.update_knowledge(&[], &triples(":a :watched true .")).unwrap();
    assert_eq!(run(&mut engine, []), ["q0@2 :a 2", "q0@3 :a 3"]);
}

#[test]
fn keys_that_have_gone_take_no_memory() {
    for (emit, extent) in [
        ("RSTREAM", "RANGE 3s STEP 1s"),
        ("DSTREAM", "RANGE 2s"),
        ("RSTREAM", "SESSION 2s"),
        ("RSTREAM", "ELEMENTS 1"),
    ] {
        let mut engine = engine(
            "",
            &[&format!(
                "SELECT {emit} ?k FROM STREAM :s [{extent}] PARTITION BY ?k {{ [] :key ?k }} WHERE {{ [] :key ?k }}"
            )],
        );
        let [early, late] = [0..50, 50..500].map(|seconds| {
            seconds.for_each(|n| engine.push(event(n, &format!(":o :key :k{n} ."))).unwrap());
            engine.summary().queries[0].memory
        });
        assert_eq!(early, late, "{extent}");
    }
}

#[test]
fn closes_that_cannot_report_are_skipped_however_many() {
    let window = "FROM NAMED WINDOW :w ON :s [RANGE 2 STEP 1]";
    let both = "WHERE { WINDOW :w { [] :key ?k } WINDOW :v { [] :key ?k } }";
    for query in [
        format!("SELECT ?k {window} WHERE {{ WINDOW :w {{ [] :key ?k }} }}"),
        format!("SELECT ?k {window} REPORT EMPTY WHERE {{ WINDOW :w {{ [] :key ?k }} }}"),
        format!(
            "SELECT ISTREAM (COUNT(*) AS ?n) {window} REPORT EMPTY WHERE {{ WINDOW :w {{ [] :key ?k }} }}"
        ),
        format!("SELECT ?k {window} FROM NAMED WINDOW :v ON :s [ELEMENTS 1] {both}"),
    ] {
        let mut engine = engine("", &[&query]);
        engine.push(event(0, ":o :key :a .")).unwrap();
        engine.advance(at(100_000_000_000));
        assert_eq!(engine.results().count(), 2, "{query}");
    }
}

#[test]
fn a_query_that_passes_a_limit_stops_and_the_others_go_on() {
    let limits = Limits { memory: 100_000, ..Limits::default() };
    let bystander = "SELECT ?v WHERE { SEQ(A) DEFINE A { :last :value ?v } }";
    let of_memory = |stop: &Stop| matches!(stop, Stop::Memory { .. });
    let of_results = |stop: &Stop| matches!(stop, Stop::Backlog(_));
    for (rest, count, is_expected) in [
        ("[RANGE 1h] WHERE { [] :value ?a }", 1000, of_memory as fn(&Stop) -> bool),
        ("[RANGE 1h] WHERE { [] :value ?a . [] :value ?b . [] :value ?c }", 100, of_results),
        ("[RANGE 3h STEP 1h] WHERE { [] :value ?a . [] :value ?b }", 100, of_results),
        ("[RANGE 1s] REPORT EMPTY WHERE { }", 1, of_results),
    ] {
        let query = format!("SELECT (1 AS ?one) FROM STREAM :s {rest}");
        let mut engine = try_engine("", &[&query, bystander], limits).unwrap();
        (0..count).for_each(|n| engine.push(event(n, &format!(":o{n} :value {n} ."))).unwrap());
        engine.push(event(1_000_000, ":last :value 1 .")).unwrap();
        assert_eq!(engine.results().last().map(|found| spell(&found)).unwrap(), "q1@1000000 1");
        let stops: Vec<_> = engine.stopped().map(|(_, stop)| is_expected(stop)).collect();
        assert_eq!(stops, [true], "{rest}");
    }
}

#[test]
fn a_join_under_a_limit_keeps_only_its_best_rows() {
    let query = "SELECT ?a ?b FROM STREAM :s [RANGE 3h STEP 1h] \
        WHERE { [] :value ?a . [] :value ?b } ORDER BY DESC(?a - ?b) LIMIT 1";
    let limits = Limits { memory: 2000 * size_of::<fyke::Match>(), ..Limits::default() };
    let mut engine = try_engine("", &[query], limits).unwrap();
    let events = (0..100).map(|n| event(n, &format!(":o{n} :value {n} .")));
    assert_eq!(run(&mut engine, events), ["q0@3600 99 0", "q0@7200 99 0", "q0@10800 99 0"]);
}

#[test]
fn an_update_that_turns_out_to_change_the_schema_stops_its_query() {
    let mut engine = engine("", &["INSERT { ?s ?p ?o } WHERE { SEQ(A) DEFINE A { ?s ?p ?o } }"]);
    let events =
        [event(0, ":a :b :c ."), event(1, ":A rdfs:subClassOf :B ."), event(2, ":d :e :f .")];
    assert_eq!(run(&mut engine, events), ["q0@0"]);
    assert!(matches!(engine.stopped().next(), Some((_, Stop::Update(_)))));
    assert_eq!(engine.knowledge().asserted().count(), 1);
}

//! Random window queries over random streams with gaps, ties and repeated triples.

use fyke::Match;
use fyke::model::Event;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rayon::prelude::*;

use super::oracle::{self, Extent, KNOWLEDGE, Query};
use super::{at, engine, iri, triples};

const TOTALS: &str = "?k (COUNT(*) AS ?n) (SUM(?v) AS ?sum) (AVG(?v) AS ?mean) (MIN(?v) AS ?low) \
    (MAX(?v) AS ?high) (COUNT(DISTINCT ?v) AS ?kinds)";
const BY_KEY: &str = "GROUP BY ?k";
const TOTAL: &str = "(COUNT(*) AS ?n) (SUM(?v) AS ?sum)";

const OF_ONE_WINDOW: [[&str; 3]; 23] = [
    [TOTALS, "WINDOW :w { ?o :key ?k ; :value ?v }", BY_KEY],
    [TOTAL, "WINDOW :w { [] :value ?v }", ""],
    [TOTAL, "WINDOW :w { ?o :value ?v, ?u FILTER(?u <= ?v) }", ""],
    [TOTALS, "WINDOW :w { ?o :key ?k ; :value ?v } ?k :limit ?l FILTER(?v >= ?l)", BY_KEY],
    [
        TOTALS,
        "WINDOW :w { ?o :key ?k ; :value ?v } OPTIONAL { ?k :near ?m } FILTER(!BOUND(?m) || ?v > 0)",
        BY_KEY,
    ],
    [TOTALS, "WINDOW :w { ?o :key ?k ; :link ?p . ?p :value ?v }", BY_KEY],
    [
        TOTALS,
        "WINDOW :w { ?a :key ?k . ?b :key ?k ; :value ?v }",
        "GROUP BY ?k HAVING (COUNT(*) > 1)",
    ],
    [TOTAL, "WINDOW :w { ?a :key ?k . ?b :value ?v } MINUS { ?k :limit [] }", ""],
    [TOTAL, "WINDOW :w { ?a :link ?b . ?b :link ?c . ?c :value ?v }", ""],
    [TOTAL, "WINDOW :w { ?a :link ?a ; ?p ?x } BIND(1 AS ?v)", ""],
    [TOTAL, "WINDOW :w { :x1 :value ?u } BIND(?u * 2 AS ?v)", ""],
    [TOTALS, "WINDOW :w { GRAPH ?e { ?o :key ?k ; :value ?v } } FILTER(?e != :w)", BY_KEY],
    [
        TOTAL,
        "WINDOW :w { GRAPH ?e { ?o :value ?v FILTER NOT EXISTS { ?o :link [] } } } FILTER(?e != :w)",
        "",
    ],
    ["?k (MAX(?t) AS ?last)", "WINDOW :w { GRAPH ?e { [] :key ?k } ?e fyke:end ?t }", BY_KEY],
    ["(MIN(?t) AS ?first) (COUNT(*) AS ?n)", "WINDOW :w { ?e fyke:end ?t }", ""],
    [TOTAL, "WINDOW :w { ?o :value ?v FILTER NOT EXISTS { [] :link ?o } }", ""],
    [TOTAL, "WINDOW :w { ?a :link+ ?b . ?b :value ?v }", ""],
    [
        "?o ?v ?n",
        "{ SELECT (COUNT(*) AS ?n) (MAX(?u) AS ?v) { WINDOW :w { [] :value ?u } } } WINDOW :w { ?o :value ?v }",
        "",
    ],
    ["?k ?v", "WINDOW :w { ?o :key ?k OPTIONAL { ?o :value ?v } }", ""],
    ["DISTINCT ?v", "WINDOW :w { [] :value ?v }", "ORDER BY DESC(?v) LIMIT 2"],
    [TOTALS, "?o :key ?k ; :value ?v", BY_KEY],
    ["?k (COUNT(*) AS ?n)", "?o :key ?k . ?k :near ?m", BY_KEY],
    ["?o ?k", "?o :key ?k", ""],
];

const STAR: &str = "WINDOW :w { ?o :key ?k ; :value ?v }";
const JOIN: &str = "WINDOW :w { ?a :key ?k . ?b :key ?k ; :value ?v }";
const BY_EVENT: &str = "WINDOW :w { GRAPH ?e { ?o :key ?k ; :value ?v } } FILTER(?e != :w)";

/// Under a `LIMIT`, rows that tie are equal, since Oxigraph may pick any of them.
const WITHOUT_AGGREGATES: [[&str; 3]; 25] = [
    ["?k ?m", "?k :near ?m", ""],
    ["?k (?v + 1 AS ?u)", "WINDOW :w { [] :key ?k ; :value ?v FILTER(?v > 0) }", ""],
    ["?o ?m", "WINDOW :w { ?o :key ?k } OPTIONAL { ?k :near ?m }", ""],
    ["?e ?t", "WINDOW :w { ?e fyke:end ?t }", ""],
    ["?o ?k", "?o :key ?k", "ORDER BY ?k"],
    ["DISTINCT ?k", STAR, ""],
    ["DISTINCT ?k", "?o :key ?k", ""],
    ["DISTINCT ?k", STAR, "ORDER BY DESC(?v)"],
    ["?o ?v", STAR, "ORDER BY DESC(?v) ?o LIMIT 2 OFFSET 1"],
    ["?k", STAR, "ORDER BY (0 - ?v) ?k LIMIT 1"],
    ["?k ?v", STAR, "ORDER BY ?v ?k OFFSET 2"],
    ["?o", "?o :key ?k", "ORDER BY DESC(?o) LIMIT 2"],
    ["?o (NOW() = NOW() AS ?t) (?v + 1 AS ?u)", STAR, "ORDER BY ?v ?o LIMIT 2"],
    ["?o", STAR, "ORDER BY ?v ?o LIMIT 0"],
    ["?a ?b ?v", JOIN, ""],
    ["?v", JOIN, ""],
    [
        "?a ?b",
        "WINDOW :w { ?a :link [] ; :key ?k . ?b :key ?k ; :value ?v } FILTER(?v > 1 && ?a != ?b)",
        "",
    ],
    [
        "?a ?m",
        "WINDOW :w { ?a :value 0 . [] :key ?k } OPTIONAL { ?k :near ?m FILTER(?k = :k0) }",
        "",
    ],
    ["DISTINCT ?k ?v", JOIN, ""],
    ["?a ?b", JOIN, "ORDER BY DESC(?v) ?a ?b LIMIT 3"],
    ["DISTINCT ?v", JOIN, "ORDER BY ?v LIMIT 2"],
    ["?a ?m", "?a :link ?b . ?b :key ?k . ?k :near ?m", ""],
    ["?e ?v", BY_EVENT, ""],
    ["DISTINCT ?k ?v", BY_EVENT, ""],
    ["?e", BY_EVENT, "ORDER BY ?v ?e LIMIT 2"],
];

const OF_TWO_WINDOWS: [[&str; 3]; 4] = [
    [TOTALS, "WINDOW :w { [] :key ?k } WINDOW :v { [] :key ?k ; :value ?v }", BY_KEY],
    ["?k ?o", "WINDOW :w { ?o :key ?k } FILTER NOT EXISTS { WINDOW :v { [] :key ?k } }", ""],
    [TOTAL, "{ WINDOW :w { [] :value ?v } } UNION { WINDOW :v { [] :value ?v } }", ""],
    [TOTAL, "[] :value ?v", ""],
];

/// Oxigraph has none of these, or gives them no order.
const ORDERED: &str = "?k (FIRST(?v) AS ?first) (LAST(?v) AS ?last) (GROUP_CONCAT(?v) AS ?all) \
    (MEDIAN(?v) AS ?middle) (STDDEV(?v) AS ?spread)";

/// How an engine is driven, none of which may change its results.
#[derive(Clone, Debug)]
struct Drive {
    threads: usize,
    batch: usize,
    /// The number of the batch before which another engine takes over from a snapshot.
    restore_at: usize,
    /// Whether another query reads the results, so that events are taken in turn.
    is_read: bool,
}

const PLAIN: Drive =
    Drive { threads: 1, batch: usize::MAX, restore_at: usize::MAX, is_read: false };

fn extent() -> impl Strategy<Value = Extent> {
    let time = |(range, delay, step)| Extent::Time { range, delay, step };
    let count = |(size, step)| Extent::Count { size, step };
    prop_oneof![
        4 => (6..14_i64, prop_oneof![3 => Just(0), 1 => 1..5_i64], 1..3_i64).prop_map(time),
        2 => (1..6_i64, 0..2_i64, 1..6_i64).prop_map(time),
        1 => (1..4_usize, 1..4_usize).prop_map(count),
        1 => (16..19_usize, 1..5_usize).prop_map(count),
        1 => (1..4_i64).prop_map(Extent::Session),
    ]
}

fn query() -> impl Strategy<Value = Query> {
    let window = |streams: &'static [&'static str]| (prop::sample::select(streams), extent());
    let bodies = prop_oneof![
        3 => (prop::sample::select(&OF_ONE_WINDOW[..]), window(&["s"]).prop_map(|only| vec![only])),
        3 => (prop::sample::select(&WITHOUT_AGGREGATES[..]), window(&["s"]).prop_map(|only| vec![only])),
        1 => (prop::sample::select(&OF_TWO_WINDOWS[..]), prop::collection::vec(window(&["s", "t"]), 2)),
    ];
    let emit = prop::sample::select(&["RSTREAM", "RSTREAM", "ISTREAM", "DSTREAM"][..]);
    (bodies, emit, prop::bool::weighted(0.3), prop::bool::weighted(0.2)).prop_map(
        |((parts, windows), emit, is_keyed, reports_empty)| {
            let query = Query { emit, windows, is_keyed, reports_empty, parts };
            Query { reports_empty: reports_empty && !query.shares_windows(), ..query }
        },
    )
}

/// Each event has a subject of its own or, as often as the stream likes, one of a few.
fn events() -> impl Strategy<Value = Vec<Event>> {
    let pause = prop::sample::select(&[0, 0, 0, 1, 1, 1, 1, 2, 3, 20][..]);
    let event = (pause, 0..24_usize, 1..8_u8, 0..3_u8, 0..4_u8, 0..3_u8, prop::bool::weighted(0.8));
    let reuse = prop::sample::select(&[0, 2, 12, 24][..]);
    (reuse, prop::collection::vec(event, 1..40)).prop_map(|(reuse, drafts)| {
        let mut second = -7;
        let events = drafts.into_iter().enumerate().map(
            |(n, (pause, draw, has, key, value, link, is_s))| {
                let subject =
                    if draw < reuse { format!(":x{}", draw % 3) } else { format!(":o{n}") };
                let parts =
                    [format!(":key :k{key}"), format!(":value {value}"), format!(":link :x{link}")];
                let has = if draw % 2 == 0 { has | 3 } else { has };
                let turtle: String = (0..3)
                    .filter(|bit| has >> bit & 1 == 1)
                    .map(|bit| format!("{subject} {} . ", parts[bit]))
                    .collect();
                second += pause;
                Event::new(iri(&format!("e{n}")), at(second), triples(&turtle)).on(iri(if is_s {
                    "s"
                } else {
                    "t"
                }))
            },
        );
        events.collect()
    })
}

fn drive() -> impl Strategy<Value = Drive> {
    (1..4_usize, 1..9_usize, 0..8_usize, any::<bool>()).prop_map(
        |(threads, batch, restore_at, is_read)| Drive { threads, batch, restore_at, is_read },
    )
}

fn run(query: &str, events: &[Event], until: i64, drive: &Drive) -> Vec<Match> {
    let reader = "SELECT ?s FROM STREAM :q WHERE { SEQ(A) DEFINE A { ?s :never [] } }";
    let start = || engine(KNOWLEDGE, &[query, reader][..1 + usize::from(drive.is_read)]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(drive.threads).build().unwrap();
    pool.install(|| {
        let (mut engine, mut results) = (start(), Vec::new());
        for (number, batch) in events.chunks(drive.batch).enumerate() {
            if number == drive.restore_at {
                let snapshot = engine.snapshot();
                engine = start();
                assert_eq!(engine.restore(&snapshot).unwrap(), []);
            }
            let preparer = engine.preparer();
            let prepared = batch.par_iter().map(|event| preparer.prepare(event.clone()));
            engine.push_prepared(prepared.collect()).unwrap();
            results.extend(engine.results());
        }
        engine.advance(at(until));
        engine.finish();
        assert_eq!(engine.stopped().count(), 0);
        results.extend(engine.results());
        results
    })
}

fn rows(results: &[Match]) -> Vec<oracle::Result> {
    let row =
        |found: &Match| found.rows().flatten().map(|term| oracle::cell(term.as_ref())).collect();
    results.iter().map(|found| (found.interval().end.0 / 1_000_000, row(found))).collect()
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0xf1ce),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn each_close_gives_what_oxigraph_does_from_scratch(
        query in query(), events in events(), linger in 0..25_i64, drive in drive(),
    ) {
        let (text, until) = (query.text(), events[events.len() - 1].interval.end.0 / 1_000_000 + linger);
        let [plain, driven] = [&PLAIN, &drive].map(|drive| run(&text, &events, until, drive));
        let mut found = rows(&plain);
        prop_assert!(found.is_sorted_by_key(|&(second, _)| second), "{text}");
        prop_assert_eq!(&found, &rows(&driven), "{}", text);
        prop_assert!(plain.iter().map(Match::name).eq(driven.iter().map(Match::name)), "{text}");
        found.sort();
        prop_assert_eq!(found, query.results(&events, until), "{}", text);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn ordered_aggregates_slide_to_what_they_are_from_scratch(
        body in prop::sample::select(&["?o :key ?k ; :value ?v", "GRAPH ?e { ?o :key ?k ; :value ?v }"][..]),
        range in 3..12, events in events(), drive in drive(),
    ) {
        // What depends on the time of the close cannot be incremental.
        let [sliding, afresh] = ["", "FILTER(NOW() = NOW())"].map(|filter| {
            let text = format!(
                "REGISTER :q AS SELECT {ORDERED} FROM NAMED WINDOW :w ON :s [RANGE {range}s STEP 1s] \
                 WHERE {{ WINDOW :w {{ {body} }} {filter} }} GROUP BY ?k"
            );
            rows(&run(&text, &events, -9, &drive))
        });
        prop_assert_eq!(sliding, afresh);
    }

    #[test]
    fn rows_of_single_events_come_in_the_order_that_they_do_from_scratch(
        body in prop::sample::select(&[STAR, BY_EVENT][..]),
        columns in prop::sample::select(&["?o ?v", "DISTINCT ?k ?v", "DISTINCT ?k"][..]),
        modifiers in prop::sample::select(&["", "ORDER BY ?v", "ORDER BY DESC(?k) LIMIT 2"][..]),
        range in 3..12, events in events(), drive in drive(),
    ) {
        let [sliding, afresh] = ["", "FILTER(NOW() = NOW())"].map(|filter| {
            let text = format!(
                "REGISTER :q AS SELECT {columns} FROM NAMED WINDOW :w ON :s [RANGE {range}s STEP 1s] \
                 WHERE {{ {body} {filter} }} {modifiers}"
            );
            rows(&run(&text, &events, -9, &drive))
        });
        prop_assert_eq!(sliding, afresh);
    }
}

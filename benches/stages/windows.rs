//! Windows and updates, on events that are already parsed, on one core.

use criterion::{BatchSize, Criterion, Throughput};
use fyke::model::{Event, Term, Time, Triple, vocab};
use fyke::{Engine, QueryText, Settings};

/// A thousand a second, so that a window of 100 seconds is full for most of them.
const EVENTS: i64 = 400_000;
const SENSORS: i64 = 100;

const JOIN: &str = "SELECT ?o ?s ?v FROM NAMED WINDOW :w ON :s [RANGE 1s] \
    WHERE { WINDOW :w { ?o a :Reading ; :sensor ?s ; :value ?v FILTER(?v > 900) } }";
const METRIC: &str = "DELETE { ?s :total ?old } INSERT { ?s :total ?new } WHERE { \
    SEQ(A) DEFINE A { [] :sensor ?s ; :value ?v } \
    OPTIONAL { ?s :total ?old } BIND(COALESCE(?old, 0) + ?v AS ?new) }";

fn mean(extent: &str) -> String {
    format!(
        "SELECT ?s (AVG(?v) AS ?mean) FROM NAMED WINDOW :w ON :s [{extent}] \
         WHERE {{ WINDOW :w {{ ?o :sensor ?s ; :value ?v }} }} GROUP BY ?s"
    )
}

fn events() -> Vec<Event> {
    let iri = |name: &str| Term::iri(&format!("http://example.org/{name}"));
    let [reading, sensor, value, unit, celsius, at, site, stream] =
        ["Reading", "sensor", "value", "unit", "C", "at", "site", "s"].map(iri);
    let event = |n: i64| {
        let subject = iri(&format!("o{n}"));
        let facts = [
            (&*vocab::rdf::TYPE, reading.clone()),
            (&sensor, iri(&format!("s{}", n * 7919 % SENSORS))),
            (&value, Term::from(n * 31 % 997)),
            (&unit, celsius.clone()),
            (&at, site.clone()),
        ];
        let triples = facts
            .map(|(predicate, object)| Triple::new(subject.clone(), predicate.clone(), object));
        Event::new(iri(&format!("e{n}")), Time(n * 1000), triples.into()).on(stream.clone())
    };
    (0..EVENTS).map(event).collect()
}

fn run(query: &str, events: Vec<Event>) -> usize {
    let mut engine = Engine::new(Settings::default());
    let text = QueryText::new("q.fyke", format!("PREFIX : <http://example.org/> {query}"));
    engine.register(&text).expect("the query is valid");
    let mut results = 0;
    for (n, event) in events.into_iter().enumerate() {
        engine.push(event).expect("the events are in order");
        if n % 10_000 == 0 {
            results += engine.results().count();
        }
    }
    engine.finish();
    results + engine.results().count()
}

pub fn bench(criterion: &mut Criterion) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
    let mut group = criterion.benchmark_group("windows");
    group.sample_size(10).throughput(Throughput::Elements(EVENTS as u64));
    for (name, query) in [
        ("tumbling join", JOIN.into()),
        ("tumbling mean", mean("RANGE 1s")),
        ("sliding mean", mean("RANGE 100s STEP 1s")),
        ("metric updates", METRIC.into()),
    ] {
        group.bench_function(name, |bencher| {
            let run = |events| pool.install(|| run(&query, events));
            bencher.iter_batched(events, run, BatchSize::PerIteration);
        });
    }
    group.finish();
}

//! The stages of a pattern query, on one thread and on events that are already parsed.

use criterion::{BatchSize, Criterion, Throughput};
use fyke::Engine;
use fyke::model::Event;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::workload::{engine, events, keyed, rise, text};

const EVENTS: u64 = 100_000;
const WITHIN: &str = "WITHIN 10 SECONDS";

pub fn bench(criterion: &mut Criterion) {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    rewrite(criterion);
    steps(criterion);
    matcher(criterion, &pool);
    whole(criterion, &pool);
}

fn rewrite(criterion: &mut Criterion) {
    let query = text("rise", &rise(WITHIN));
    criterion
        .bench_function("rewrite", |bencher| bencher.iter(|| engine(&[]).register(&query).is_ok()));
}

fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("steps");
    group.throughput(Throughput::Elements(EVENTS)).sample_size(10);
    let input = events(EVENTS, 1000);
    let bodies = [
        ("join", "; sosa:hasSimpleResult ?x"),
        ("filter", "; sosa:hasSimpleResult ?x FILTER(?x * 2 + 1 > 1000)"),
        ("optional", "OPTIONAL { ?o :note ?note }"),
        ("union", "{ ?o :note ?x } UNION { ?o sosa:hasSimpleResult ?x }"),
        ("path", "; (sosa:observedProperty|:partOf)+ ?x"),
        ("regex", "FILTER(REGEX(STR(?s), '7$'))"),
        ("subselect", "{ SELECT (MAX(?x) AS ?top) { [] sosa:hasSimpleResult ?x } }"),
    ];
    for (name, body) in bodies {
        let preparer = engine(&[keyed(WITHIN, "A, B, C", [body, "", ""])]).preparer();
        let prepare =
            |events: Vec<Event>| events.into_iter().for_each(|event| drop(preparer.prepare(event)));
        group.bench_function(name, |bencher| {
            bencher.iter_batched(|| input.clone(), prepare, BatchSize::PerIteration)
        });
    }
}

fn matcher(criterion: &mut Criterion, pool: &ThreadPool) {
    let mut group = criterion.benchmark_group("matcher");
    group.throughput(Throughput::Elements(EVENTS)).sample_size(10);
    let plain = |clauses: &str, sequence| keyed(&format!("{WITHIN} {clauses}"), sequence, [""; 3]);
    let join = "SELECT ?y WITHIN 100 SECONDS WHERE { SEQ(A, B) DEFINE A { ?a a :A ; sosa:madeBySensor ?x } DEFINE B { ?b a :B ; sosa:madeBySensor ?y FILTER(?y = ?x) } }";
    let episode = "SELECT ?n WITHIN 1 HOUR MATCH STRICT SKIP PAST LAST EVENT WHERE { SEQ(A+) DEFINE A { RETURN (COUNT(*) AS ?n) } FILTER(?n > 3) }";
    let cases = [
        ("sequence", rise(WITHIN), 1000),
        ("sequence, long limit", rise("WITHIN 1000 SECONDS"), 1000),
        ("sequence, one key", rise(WITHIN), 1),
        ("sequence, many keys", rise(WITHIN), EVENTS),
        ("kleene", plain("SKIP PAST LAST EVENT", "A, B+, C"), 1000),
        ("negation", plain("", "A, !B, C"), 1000),
        ("absence", plain("", "A, !B"), 1000),
        ("any", plain("MATCH ANY", "A, B, C"), 1000),
        ("strict", plain("MATCH STRICT", "A, B, C"), 1000),
        ("equality with no key", join.into(), 10_000),
        ("one long episode", episode.into(), 1),
    ];
    for (name, query, keys) in cases {
        let input = events(EVENTS, keys);
        let prepare = || {
            let mut engine = engine(std::slice::from_ref(&query));
            let preparer = engine.preparer();
            let batches = input
                .chunks(4096)
                .map(|batch| batch.iter().map(|event| preparer.prepare(event.clone())).collect());
            (engine, batches.collect::<Vec<_>>())
        };
        let run = |(mut engine, batches): (Engine, Vec<_>)| {
            let results = batches
                .into_iter()
                .map(|batch| engine.push_prepared(batch).map(|()| engine.results().count()));
            results.sum::<Result<usize, _>>().expect("the events are in order")
        };
        group.bench_function(name, |bencher| {
            bencher.iter_batched(
                prepare,
                |input| pool.install(|| run(input)),
                BatchSize::PerIteration,
            )
        });
    }
}

fn whole(criterion: &mut Criterion, pool: &ThreadPool) {
    let mut group = criterion.benchmark_group("engine");
    group.throughput(Throughput::Elements(EVENTS)).sample_size(10);
    let input = events(EVENTS, 1000);
    let of_sensor = |sensor| {
        let step =
            |name| format!("DEFINE {name} {{ [] a :{name} ; sosa:madeBySensor :s{sensor} }}");
        format!(
            "SELECT (EVENT(A) AS ?first) {WITHIN} WHERE {{ SEQ(A, B) {} {} }}",
            step("A"),
            step("B")
        )
    };
    for (name, queries) in [
        ("sequence", vec![rise(WITHIN)]),
        ("10 queries", (0..10).map(of_sensor).collect()),
        ("1000 queries", (0..1000).map(of_sensor).collect()),
    ] {
        let start = || {
            let mut engine = engine(&queries);
            engine.preparer();
            (engine, input.clone())
        };
        let run = |(mut engine, events): (Engine, Vec<Event>)| {
            events
                .into_iter()
                .try_for_each(|event| engine.push(event))
                .expect("the events are in order");
            (engine.results().count(), engine)
        };
        group.bench_function(name, |bencher| {
            bencher.iter_batched(
                start,
                |input| pool.install(|| run(input)),
                BatchSize::PerIteration,
            )
        });
    }
}

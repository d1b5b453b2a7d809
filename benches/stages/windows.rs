//! Windows and updates, on one thread and on events that are already parsed.

use criterion::{BatchSize, Criterion, Throughput};
use fyke::model::Event;

use crate::workload::{engine, events};

/// Enough that a window of 100 seconds is full for most of them.
const EVENTS: u64 = 400_000;
const SENSORS: u64 = 100;

const READING: &str = "?o sosa:madeBySensor ?s ; sosa:hasSimpleResult ?v";

fn windowed(columns: &str, extent: &str, more: &str, modifiers: &str) -> String {
    format!(
        "SELECT {columns} FROM NAMED WINDOW :w ON fyke:input [{extent}] \
         WHERE {{ WINDOW :w {{ {READING} {more} }} }} {modifiers}"
    )
}

fn run(query: &String, events: Vec<Event>) -> usize {
    let (mut engine, mut results) = (engine(std::slice::from_ref(query)), 0);
    for (index, event) in events.into_iter().enumerate() {
        engine.push(event).expect("the events are in order");
        if index % 10_000 == 0 {
            results += engine.results().count();
        }
    }
    engine.finish();
    results + engine.results().count()
}

pub fn bench(criterion: &mut Criterion) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    let mut group = criterion.benchmark_group("windows");
    group.sample_size(10).throughput(Throughput::Elements(EVENTS));
    let mean = |extent| windowed("?s (AVG(?v) AS ?mean)", extent, "", "GROUP BY ?s");
    let join = "; sosa:observedProperty :temperature FILTER(?v > 900)";
    let total = format!(
        "DELETE {{ ?s :total ?old }} INSERT {{ ?s :total ?new }} WHERE {{ SEQ(A) DEFINE A {{ {READING} }} \
         OPTIONAL {{ ?s :total ?old }} BIND(COALESCE(?old, 0) + ?v AS ?new) }}"
    );
    for (name, query) in [
        ("tumbling join", windowed("?o ?s ?v", "RANGE 1s", join, "")),
        ("tumbling mean", mean("RANGE 1s")),
        ("sliding mean", mean("RANGE 100s STEP 1s")),
        ("metric updates", total),
    ] {
        group.bench_function(name, |bencher| {
            let run = |events| pool.install(|| run(&query, events));
            bencher.iter_batched(|| events(EVENTS, SENSORS), run, BatchSize::PerIteration);
        });
    }
}

//! Writing an archive, querying it and reading it back, and writing results.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::sync::Arc;

use criterion::{BatchSize, Criterion, Throughput};
use fyke::Functions;
use fyke::archive::{Archive, Kind, Limits, Query, Snapshot, Span};
use fyke::model::{Event, Term, Time, Triple};
use fyke::output::{Format, Writer};
use tempfile::TempDir;

const EVENTS: u64 = 200_000;

const QUERIES: [(&str, &str); 4] = [
    ("aggregate", "SELECT ?s (AVG(?v) AS ?mean) { GRAPH ?e { ?o :sensor ?s ; :value ?v } } GROUP BY ?s"),
    ("aggregate over the union", "SELECT ?s (AVG(?v) AS ?mean) { ?o :sensor ?s ; :value ?v } GROUP BY ?s"),
    (
        "time slice",
        "SELECT ?e ?v { GRAPH ?e { ?o :value ?v } ?e fyke:end ?t
         FILTER(?t >= '1970-01-01T00:01:00Z'^^xsd:dateTime && ?t < '1970-01-01T00:01:10Z'^^xsd:dateTime) }",
    ),
    ("one subject", "SELECT * { :o123456 ?p ?v }"),
];

fn name(local: impl std::fmt::Display) -> Term {
    Term::iri(&format!("http://example.org/{local}"))
}

/// A reading every millisecond, from one of a thousand sensors.
fn events() -> Vec<Arc<Event>> {
    let [sensor, value] = ["sensor", "value"].map(|local| name(local).pin());
    let event = |n: u64| {
        let (subject, draw) = (name(format_args!("o{n}")), fyke::model::mix(0, n));
        let graph = vec![
            Triple::new(subject.clone(), sensor.clone(), name(format_args!("s{}", draw % 1000))),
            Triple::new(subject, value.clone(), ((draw >> 54) as i64).into()),
        ];
        Arc::new(Event::new(name(format_args!("e{n}")), Time(n as i64 * 1000), graph))
    };
    (0..EVENTS).map(event).collect()
}

fn archived(events: Vec<Arc<Event>>, per_commit: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = Archive::create(&folder).unwrap();
    for (event, count) in events.into_iter().zip(1..) {
        archive.add_event(event).unwrap();
        if count % per_commit == 0 {
            archive.commit(&[]).unwrap();
        }
    }
    archive.close().unwrap();
    folder
}

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("archive");
    group.sample_size(10).throughput(Throughput::Elements(EVENTS));
    for (label, per_commit) in [("write", usize::MAX), ("write in commits of 1,000", 1000)] {
        group.bench_function(label, |bencher| {
            bencher.iter_batched(
                events,
                |events| archived(events, per_commit),
                BatchSize::PerIteration,
            );
        });
    }
    let folder = std::cell::LazyCell::new(|| archived(events(), usize::MAX));
    let open = || Snapshot::open(folder.path()).unwrap();
    group.bench_function("read", |bencher| {
        bencher.iter(|| {
            open().records(&[Kind::Event], Span::ALL).map(|all| all.unwrap().len()).sum::<usize>()
        });
    });
    for (label, text) in QUERIES {
        let text = format!(
            "PREFIX : <http://example.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> {text}"
        );
        let query =
            Query::parse(&fyke::QueryText::new(label, text), &Functions::default()).unwrap();
        let take = |answer: fyke::archive::Answer<'_>| {
            black_box(answer);
            ControlFlow::Continue(())
        };
        group.bench_function(label, |bencher| {
            bencher.iter(|| query.run(&open(), Limits::default(), take).unwrap())
        });
    }
    group.finish();
    output(criterion);
}

fn output(criterion: &mut Criterion) {
    let row = |n: u64| [n, n + 7].map(|n| Some(name(format_args!("e{n}"))));
    let rows: Vec<_> = (0..10_000).map(row).collect();
    let mut group = criterion.benchmark_group("output");
    group.throughput(Throughput::Elements(rows.len() as u64));
    for format in [Format::Csv, Format::Tsv, Format::Jsonl, Format::Json, Format::Table] {
        group.bench_function(format.name(), |bencher| {
            bencher.iter(|| {
                let columns = ["first", "last"].map(String::from);
                let mut writer = Writer::for_rows(std::io::sink(), format, &columns, &[]).unwrap();
                rows.iter().for_each(|row| writer.write_row(black_box(row)).unwrap());
                writer.finish().unwrap()
            });
        });
    }
    group.finish();
}

//! Reading and ordering: from bytes in memory to events in stream order, on all cores.

use std::sync::Arc;

use criterion::{Criterion, Throughput};
use fyke::model::{Event, Time, vocab};
use fyke::order::{Feed, Pass, Sources, Timed};
use fyke::read::{Format, Input};

const EVENTS: u64 = 100_000;
const PREFIXES: &str = "PREFIX : <http://example.org/> PREFIX sosa: <http://www.w3.org/ns/sosa/> \
    PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n";
const MAPPING: &str = "CONSTRUCT {
    [] a :Reading ; sosa:madeBySensor ?s ; :unit ?unit ; sosa:hasSimpleResult ?v ; sosa:resultTime ?time
  } WHERE { BIND(IRI(CONCAT(STR(:), ?sensor)) AS ?s) BIND(xsd:decimal(?value) AS ?v) }";

/// As the engine does, the worker keeps a little of each event and frees the rest.
struct Kept(Time);

impl Timed for Kept {
    fn end(&self) -> Time {
        self.0
    }
}

fn record(format: Format, n: u64) -> String {
    let (time, sensor, value) =
        (Time(1_767_225_600_000_000 + n as i64 * 1000), n * 7919 % 1000, n * 31 % 997);
    let turtle = format!(
        ":o{n} a :Reading ; sosa:madeBySensor :s{sensor} ; :unit :C ; sosa:hasSimpleResult {value}"
    );
    let time_statement = format!("sosa:resultTime \"{time}\"^^xsd:dateTime .");
    let trig = format!(":e{n} {time_statement}\n:e{n} {{ {turtle} }}\n");
    match format {
        Format::TriG => trig,
        Format::Turtle => format!("{turtle} ; {time_statement}\n"),
        Format::Csv => format!("{time},s{sensor},C,{value}.5\n"),
        Format::JsonLines => format!(
            "{{\"time\":\"{time}\",\"sensor\":\"s{sensor}\",\"unit\":\"C\",\"value\":{value}.5}}\n"
        ),
        _ => oxttl::TriGParser::new()
            .for_slice(&format!("{PREFIXES}{trig}"))
            .map(|quad| format!("{} .\n", quad.unwrap()))
            .collect(),
    }
}

fn sources(format: Format, order: impl Fn(u64) -> u64) -> Sources {
    let header = match format {
        Format::TriG | Format::Turtle => PREFIXES,
        Format::Csv => "time,sensor,unit,value\n",
        _ => "",
    };
    let records: String = (0..EVENTS).map(|n| record(format, order(n))).collect();
    let mut sources = Sources::new([Input::bytes("bench", format, [header, &records].concat())]);
    sources.options.mapping = Some([PREFIXES, MAPPING].concat().parse().unwrap());
    sources
}

fn read(sources: &Sources, pass: Pass) {
    let keep = Arc::new(|event: Event| Kept(event.interval.end));
    let feed = Feed::open(sources, &vocab::fyke::INPUT, pass, keep).unwrap();
    assert_eq!(feed.map(|batch| batch.unwrap().events.len() as u64).sum::<u64>(), EVENTS);
}

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    group.throughput(Throughput::Elements(EVENTS)).sample_size(20);
    let in_order = [Format::NQuads, Format::TriG, Format::Turtle, Format::Csv, Format::JsonLines];
    for format in in_order {
        let sources = std::cell::LazyCell::new(|| sources(format, |n| n));
        group.bench_function(format.extension(), |bencher| {
            let sources = &*sources;
            bencher.iter(|| read(sources, Pass::Hopeful));
        });
    }
    let shuffled = std::cell::LazyCell::new(|| sources(Format::NQuads, |n| n * 61_803 % EVENTS));
    group.bench_function("nq-shuffled", |bencher| {
        let sources = &*shuffled;
        bencher.iter(|| read(sources, Pass::Sorting));
    });
    group.finish();
}

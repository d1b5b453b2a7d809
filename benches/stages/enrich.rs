//! Enrichment of one event, updates to the knowledge, and materialising it, on one core.

use criterion::{BatchSize, Criterion, Throughput};
use fyke::enrich::{Enricher, Entailment, Knowledge, Pattern, Scratch};
use fyke::model::{Event, Term, Time, Triple, vocab::rdf};

const PREFIXES: &str = "PREFIX : <urn:> PREFIX owl: <http://www.w3.org/2002/07/owl#> \
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>\n";
const RULE: &str =
    "CONSTRUCT { ?o a :Hot } WHERE { ?o :by ?s ; :value ?v . ?s :limit ?l FILTER(?v > ?l) }";
const CLASSES: usize = 1500;
const SENSORS: usize = 1000;

fn iri(name: &str) -> Term {
    Term::iri(&format!("urn:{name}")).pin()
}

/// A tree of classes, three wide and seven deep, whose top branches are disjoint; and sensors.
fn ontology() -> String {
    let classes = (1..CLASSES).map(|n| format!(":C{n} rdfs:subClassOf :C{} .\n", (n - 1) / 3));
    let sensors = (0..SENSORS).map(|n| format!(":s{n} :limit 900 ; :in :room{} .\n", n / 10));
    let axioms =
        ":C1 owl:disjointWith :C2, :C3 . :by owl:inverseOf :made . :s0 owl:sameAs :spare .";
    format!("{axioms}\n{}", classes.chain(sensors).collect::<String>())
}

fn load(turtle: &str, rules: &str) -> Knowledge {
    let mut builder = Knowledge::builder(Entailment::OwlRl, &Default::default());
    builder.knowledge_text("k.ttl", &format!("{PREFIXES}{turtle}")).unwrap();
    builder.rules_text("r.rq", &format!("{PREFIXES}{rules}")).unwrap();
    builder.build().unwrap()
}

fn event(n: usize) -> Event {
    let reading = Term::iri(&format!("urn:o{n}"));
    let values = [
        (rdf::TYPE.clone(), iri(&format!("C{}", 400 + n % 5))),
        (iri("by"), iri(&format!("s{}", n * 7919 % SENSORS))),
        (iri("of"), iri("heat")),
        (iri("unit"), iri("C")),
        (iri("value"), Term::from(n as i64 * 31 % 997)),
    ];
    let triples = values.map(|(predicate, object)| Triple::new(reading.clone(), predicate, object));
    Event::new(iri("event"), Time(0), triples.into())
}

pub fn bench(criterion: &mut Criterion) {
    let (ontology, mut group) = (ontology(), criterion.benchmark_group("enrich"));
    let of_class = |class| -> Pattern { [None, Some(rdf::TYPE.clone()), Some(iri(class))] };
    let events: Vec<_> = (0..256).map(event).collect();
    group.throughput(Throughput::Elements(events.len() as u64));
    for (name, knowledge, goal) in [
        ("no knowledge", load("", ""), of_class("C1")),
        ("one superclass", load(&ontology, ""), of_class("C1")),
        ("all inferences", load(&ontology, ""), Pattern::default()),
        ("a rule with a join", load(&ontology, RULE), of_class("Hot")),
    ] {
        let (enricher, mut scratch) = (Enricher::new(&knowledge, &[goal]), Scratch::default());
        let mut enrich = |events: &mut Vec<Event>| {
            events
                .iter_mut()
                .map(|event| enricher.enrich(&knowledge, event, &mut scratch).len())
                .sum::<usize>()
        };
        group.bench_function(name, |b| {
            b.iter_batched_ref(|| events.clone(), &mut enrich, BatchSize::PerIteration)
        });
    }

    group.throughput(Throughput::Elements(2));
    for (name, predicate, values) in [
        ("update that no rule reads", iri("limit"), [900.into(), 901.into()]),
        ("update of a class", rdf::TYPE.clone(), [iri("C400"), iri("C401")]),
    ] {
        let mut knowledge = load(&ontology, "");
        let [a, b] = values.map(|value| [Triple::new(iri("s7"), predicate.clone(), value)]);
        group.bench_function(name, |bench| {
            bench.iter(|| (knowledge.update(&a, &b).unwrap(), knowledge.update(&b, &a).unwrap()))
        });
    }

    group.throughput(Throughput::Elements(1)).sample_size(10);
    group.bench_function("load nothing", |b| b.iter(|| load("", "")));
    group.bench_function("load the ontology", |b| b.iter(|| load(&ontology, RULE)));
    group.finish();
}

//! Made-up sensor events and the queries that run on them: one event a millisecond, of five types,
//! with keys and values drawn uniformly.

use fyke::model::{Event, Term, Time, Triple, mix, vocab};
use fyke::{Engine, QueryText, Settings};

const PROLOGUE: &str = "PREFIX : <http://example.org/> PREFIX sosa: <http://www.w3.org/ns/sosa/>";

pub fn events(count: u64, keys: u64) -> Vec<Event> {
    let name = |local: &str| Term::iri(&format!("http://example.org/{local}"));
    let [sensor, property, result] = ["madeBySensor", "observedProperty", "hasSimpleResult"]
        .map(|local| Term::iri(&format!("http://www.w3.org/ns/sosa/{local}")).pin());
    let (types, temperature) =
        (["A", "B", "C", "D", "E"].map(|local| name(local).pin()), name("temperature").pin());
    let sensors: Vec<_> = (0..keys).map(|key| name(&format!("s{key}"))).collect();
    let event = |index: u64| {
        let draw = |salt, below| (mix(mix(salt, index), index) % below) as usize;
        let facts = [
            (&*vocab::rdf::TYPE, &types[draw(1, 5)]),
            (&sensor, &sensors[draw(2, keys)]),
            (&property, &temperature),
            (&result, &Term::from(draw(3, 1000) as i64)),
        ];
        let subject = name(&format!("o{index}"));
        let graph = facts.map(|(predicate, object)| {
            Triple::new(subject.clone(), predicate.clone(), object.clone())
        });
        Event::new(name(&format!("e{index}")), Time(index as i64 * 1000), graph.into())
    };
    (0..count).map(event).collect()
}

/// A query by sensor, whose steps A, B and C take the events of those types unless `steps` says more.
pub fn keyed(clauses: &str, sequence: &str, steps: [&str; 3]) -> String {
    let defines = ["A", "B", "C"].iter().zip(steps).filter(|(name, _)| sequence.contains(**name));
    let defines: String =
        defines.map(|(name, more)| format!("DEFINE {name} {{ ?o a :{name} {more} }} ")).collect();
    format!(
        "SELECT (EVENT(A) AS ?first) PARTITION BY ?s {{ ?o sosa:madeBySensor ?s }} {clauses} WHERE {{ SEQ({sequence}) {defines} }}"
    )
}

pub fn rise(clauses: &str) -> String {
    keyed(
        clauses,
        "A, B, C",
        ["; sosa:hasSimpleResult ?x", "; sosa:hasSimpleResult ?y FILTER(?y > ?x)", ""],
    )
}

pub fn text(name: &str, query: &str) -> QueryText {
    QueryText::new(name, format!("{PROLOGUE} {query}"))
}

pub fn engine(queries: &[String]) -> Engine {
    let mut engine = Engine::new(Settings::default());
    for (index, query) in queries.iter().enumerate() {
        engine.register(&text(&format!("q{index}"), query)).expect("the query is valid");
    }
    engine
}

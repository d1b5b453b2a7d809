//! Many queries that an index tells apart find what each of them finds alone.

use fyke::enrich::{Entailment, Knowledge};
use fyke::model::{Event, Term, Time, Triple, mix};
use fyke::{Engine, Functions, QueryText, Settings};

const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
const CROWD: u64 = 12;

/// `#` is the number of the query.
const CONDITIONS: [&str; 10] = [
    "FILTER(?v > #)",
    "FILTER(# >= ?v && ?v > # - 2)",
    "FILTER(?v = #.1)",
    "FILTER(?v <= -#)",
    "FILTER(?v < # || ?v > 9)",
    "FILTER(?s IN (:s#, :s1))",
    "FILTER(?v = '#')",
    "VALUES ?s { :s# :s2 }",
    "GRAPH fyke:knowledge { :r# :limit ?l } FILTER(?v >= ?l)",
    "GRAPH fyke:knowledge { :r# :limit ?l ; :inferred ?m } FILTER(?l < ?v && ?v <= ?m)",
];

fn iri(name: impl std::fmt::Display) -> Term {
    Term::iri(&format!("urn:{name}"))
}

fn value(seed: u64) -> Term {
    let (whole, typed) =
        (mix(1, seed) % CROWD, |text: &str, name| Term::typed(text, &format!("{XSD}{name}")));
    match mix(2, seed) % 12 {
        0 => typed(&format!("{whole}.1"), "float"),
        1 => typed(&format!("{whole}.1"), "decimal"),
        2 => typed(&format!("-{whole}e0"), "double"),
        3 => typed(["NaN", "INF", "-INF"][whole as usize % 3], "double"),
        4 => Term::string(&whole.to_string()),
        _ => (whole as i64).into(),
    }
}

fn limit(seed: u64) -> Triple {
    Triple::new(iri(format_args!("r{}", mix(3, seed) % CROWD)), iri("limit"), value(seed))
}

/// The results of some queries, while thresholds come and go from outside and by an update query.
fn results(queries: &[(usize, String)], has_update: bool) -> Vec<String> {
    let mut builder = Knowledge::builder(Entailment::default(), &Functions::default());
    let rule = "CONSTRUCT { ?r <urn:inferred> ?m } WHERE { ?r <urn:limit> ?l BIND(?l + 3 AS ?m) }";
    builder.rules_text("rule.rq", rule).unwrap();
    builder.triples((0..CROWD).map(limit));
    let mut engine =
        Engine::new(Settings { knowledge: builder.build().unwrap(), ..Settings::default() });
    let update = "DELETE { :r3 :limit ?old } INSERT { :r3 :limit ?v }
        WHERE { SEQ(A) DEFINE A { :s3 :value ?v } OPTIONAL { :r3 :limit ?old } }";
    for (name, query) in queries.iter().cloned().chain(has_update.then(|| (999, update.into()))) {
        engine
            .register(&QueryText::new(name.to_string(), format!("PREFIX : <urn:> {query}")))
            .unwrap();
    }
    for time in 0..120 {
        let sensor = iri(format_args!("s{}", mix(4, time) % CROWD));
        let reading = |nth| Triple::new(sensor.clone(), iri("value"), value(1000 * nth + time));
        let graph = (1..=1 + time % 2).map(reading).collect();
        engine.push(Event::new(iri(time), Time(time as i64), graph)).unwrap();
        if time % 4 == 0 {
            engine.update_knowledge(&[limit(time / 4)], &[limit(time / 4 + CROWD)]).unwrap();
        }
    }
    let answers = engine.results().filter(|found| found.get("v").is_some());
    answers
        .map(|found| {
            format!("{} {:?} {:?}", found.shape().query, found.interval().end, found.get("v"))
        })
        .collect()
}

#[test]
fn a_crowd_of_queries_finds_what_each_finds_alone() {
    for (condition, has_update) in
        CONDITIONS.iter().flat_map(|condition| [(condition, false), (condition, true)])
    {
        let query = |nth: usize| {
            let condition = condition.replace('#', &nth.to_string());
            (nth, format!("SELECT ?v WHERE {{ SEQ(A) DEFINE A {{ ?s :value ?v {condition} }} }}"))
        };
        let queries: Vec<_> = (0..CROWD as usize).map(query).collect();
        let mut alone: Vec<_> =
            queries.chunks(4).flat_map(|few| results(few, has_update)).collect();
        let mut together = results(&queries, has_update);
        alone.sort();
        together.sort();
        assert!(!alone.is_empty());
        assert_eq!(together, alone, "{condition}");
    }
}

#[test]
fn long_lists_of_signed_numbers_and_prefixes_are_within_the_limits() {
    let numbers: Vec<_> = (1..2000).map(|number| format!("-{number}")).collect();
    let prefixes: String = (0..30_000).map(|nth| format!("PREFIX p{nth}: <urn:{nth}>\n")).collect();
    let (values, list) = (numbers.join(" "), numbers.join(","));
    let query = format!(
        "{prefixes} PREFIX p7: <urn:> SELECT ?v
         WHERE {{ SEQ(A) DEFINE A {{ [] p7:value ?v VALUES ?v {{ {values} }} FILTER(?v IN ({list})) }} }}"
    );
    let mut engine = Engine::new(Settings::default());
    engine.register(&QueryText::new("q", query)).unwrap();
    for value in [-1999, 5] {
        let reading = Triple::new(iri("s"), iri("value"), value.into());
        engine.push(Event::new(iri("e"), Time(0), vec![reading])).unwrap();
    }
    assert_eq!(engine.results().count(), 1);
}

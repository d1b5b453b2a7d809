//! Names that become aliases while queries run.

use fyke::enrich::{Entailment, Knowledge};
use fyke::model::vocab::owl;
use fyke::model::{Event, Term, Time, Triple};
use fyke::{Engine, Functions, QueryText, Settings};

const SEEN: &str = "SELECT ?v WITHIN 1 HOUR WHERE { SEQ(A, B) DEFINE A { <urn:b> <urn:value> [] } DEFINE B { <urn:b> <urn:value> ?v } }";

fn engine(queries: &[&str]) -> Engine {
    let knowledge =
        Knowledge::builder(Entailment::default(), &Functions::default()).build().unwrap();
    let mut engine = Engine::new(Settings { knowledge, ..Settings::default() });
    for (index, query) in queries.iter().enumerate() {
        engine.register(&QueryText::new(index.to_string(), query)).unwrap();
    }
    engine
}

fn reading(value: i64) -> Event {
    Event::new(
        Term::blank("e"),
        Time(value),
        vec![Triple::new(Term::iri("urn:b"), Term::iri("urn:value"), value.into())],
    )
}

#[test]
fn a_query_and_its_runs_follow_an_alias_that_is_added_from_outside() {
    let mut engine = engine(&[SEEN]);
    engine.push(reading(1)).unwrap();
    engine
        .update_knowledge(
            &[],
            &[Triple::new(Term::iri("urn:a"), owl::SAME_AS.clone(), Term::iri("urn:b"))],
        )
        .unwrap();
    assert_eq!(engine.knowledge().representative(&Term::iri("urn:b")), &Term::iri("urn:a"));
    engine.push(reading(2)).unwrap();
    assert_eq!(
        engine.results().map(|found| found.get("v").cloned()).collect::<Vec<_>>(),
        [Some(2.into())]
    );
}

#[test]
fn an_update_may_not_rename_what_a_query_names() {
    let merge = "INSERT { <urn:a> <http://www.w3.org/2002/07/owl#sameAs> ?s } WHERE { SEQ(A) DEFINE A { ?s <urn:value> 1 } }";
    let mut engine = engine(&[merge, SEEN]);
    [1, 2].into_iter().for_each(|value| engine.push(reading(value)).unwrap());
    assert_eq!(engine.results().filter(|found| found.get("v").is_some()).count(), 1);
    let (_, stop) = engine.stopped().next().unwrap();
    assert!(stop.to_string().contains("<urn:b>"), "{stop}");
}

/// The `?v` of each query's results on one event, in which `<urn:b>` gives way to `<urn:a>`.
fn on_a_linked_event(mut engine: Engine) -> Vec<(String, String)> {
    let link = Triple::new(Term::iri("urn:b"), owl::SAME_AS.clone(), Term::iri("urn:a"));
    let triples = [reading(7).triples(), &[link]].concat();
    engine.push(Event::new(Term::blank("e"), Time(0), triples)).unwrap();
    engine.finish();
    let row = |found: fyke::Match| {
        (found.shape().short_name(), found.get("v").unwrap().lexical().unwrap().into())
    };
    let mut rows: Vec<_> = engine.results().map(row).collect();
    rows.sort();
    rows
}

#[test]
fn a_link_inside_one_event_hides_no_name_from_a_query() {
    let step = |body| format!("SELECT ?v WHERE {{ SEQ(A) DEFINE A {{ {body} }} }}");
    let cases = [
        (step("<urn:b> <urn:value> ?v"), Some("7")),
        (step("<urn:a> <urn:value> ?v"), Some("7")),
        (step("<urn:a> <urn:value> ?v . <urn:b> <urn:value> ?v"), Some("7")),
        (step("?v <urn:value> 7"), Some("urn:a")),
        (step("?v <urn:value> 7 FILTER(?v = <urn:b>)"), Some("urn:b")),
        (step("?v <urn:value> 7 FILTER(?v != <urn:b>)"), None),
        (
            "SELECT ?v FROM STREAM fyke:input [RANGE 1s] WHERE { <urn:b> <urn:value> ?v }".into(),
            Some("7"),
        ),
    ];
    let queries: Vec<_> = cases.iter().map(|(query, _)| query.as_str()).collect();
    let expected = cases.iter().enumerate();
    let expected = expected.filter_map(|(n, (_, v))| Some((n.to_string(), (*v)?.to_string())));
    assert_eq!(on_a_linked_event(engine(&queries)), expected.collect::<Vec<_>>());
}

#[test]
fn a_link_inside_one_event_hides_no_name_from_a_rule() {
    let mut builder = Knowledge::builder(Entailment::default(), &Functions::default());
    let rule = "CONSTRUCT { <urn:c> <urn:copy> ?v } WHERE { <urn:b> <urn:value> ?v, ?w }";
    builder.rules_text("copy.rq", rule).unwrap();
    let knowledge = builder.build().unwrap();
    let mut engine = Engine::new(Settings { knowledge, ..Settings::default() });
    let query = "SELECT ?v WHERE { SEQ(A) DEFINE A { [] <urn:copy> ?v } }";
    engine.register(&QueryText::new("q", query)).unwrap();
    assert_eq!(on_a_linked_event(engine), [("q".into(), "7".into())]);
}

#[test]
fn a_deep_query_follows_an_alias_on_a_small_stack() {
    let sum = vec!["?v"; 400].join(" + ");
    let deep = format!(
        "SELECT ?v WHERE {{ SEQ(A) DEFINE A {{ <urn:b> <urn:value> ?v FILTER({sum} > 0) }} }}"
    );
    let mut engine = engine(&[&deep]);
    let link = Triple::new(Term::iri("urn:a"), owl::SAME_AS.clone(), Term::iri("urn:b"));
    engine.update_knowledge(&[], &[link]).unwrap();
    engine.push(reading(1)).unwrap();
    assert_eq!(engine.results().count(), 1);
}

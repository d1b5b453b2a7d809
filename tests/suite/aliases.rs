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

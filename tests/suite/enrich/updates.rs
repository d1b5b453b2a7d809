//! Edits to the knowledge.

use fyke::enrich::{Changes, UpdateError};

use super::*;

fn update(knowledge: &mut Knowledge, delete: &str, insert: &str) -> Result<Changes, UpdateError> {
    knowledge.update(&triples(delete), &triples(insert))
}

fn has(knowledge: &Knowledge, turtle: &str) -> bool {
    triples(turtle).iter().all(|triple| knowledge.graph().contains(triple))
}

#[test]
fn only_what_is_altered_is_reported() {
    let mut knowledge = load(":A rdfs:subClassOf :B . :x a :A ; :limit 1 ; :unit :K .", &[]);
    let digest = knowledge.digest();
    let changes =
        update(&mut knowledge, ":x :limit 1, 5 ; :unit :K ; a :B .", ":x :limit 2 ; :unit :K .")
            .unwrap();
    assert_eq!(
        (changes.deleted, changes.inserted),
        (triples(":x :limit 1 ."), triples(":x :limit 2 ."))
    );
    assert!(has(&knowledge, ":x a :B ."));
    assert_ne!(knowledge.digest(), digest);
    update(&mut knowledge, ":x :limit 2 .", ":x :limit 1 .").unwrap();
    assert_eq!(knowledge.digest(), digest);
}

#[test]
fn a_type_stays_while_any_of_many_axioms_gives_it() {
    let axioms =
        |n| format!(":C{n} rdfs:subClassOf :Top . :p{n} rdfs:domain :Top ; rdfs:range :Top .");
    let axioms: String = (0..10).map(axioms).collect();
    let crowd: String = (0..30).map(|n| format!(":x :note {n} .")).collect();
    for others in ["", &crowd] {
        for reason in [":x a :C7 .", ":x :p3 :y .", ":y :p3 :x .", ":z owl:sameAs :x ; a :C7 ."] {
            let mut knowledge = load(&format!("{axioms} {others} :x a :C0 . {reason}"), &[]);
            update(&mut knowledge, ":x a :C0 .", "").unwrap();
            assert!(has(&knowledge, ":x a :Top ."), "{reason}");
            update(&mut knowledge, reason, "").unwrap();
            assert!(!has(&knowledge, ":x a :Top ."), "{reason}");
        }
    }
}

#[test]
fn a_large_update_reports_only_the_difference() {
    let notes = |numbers: std::ops::Range<u32>| -> String {
        numbers.map(|n| format!(":x :note {n} .")).collect()
    };
    let mut knowledge = load(&notes(0..40), &[]);
    let changes = update(&mut knowledge, &notes(0..40), &notes(1..41)).unwrap();
    assert_eq!([changes.deleted, changes.inserted], [0..1, 40..41].map(|it| triples(&notes(it))));
}

#[test]
fn a_refused_update_leaves_no_trace() {
    let rules = "{ ?c :kindOf ?d } => { ?c rdfs:subClassOf ?d } . { ?x :n ?n . (?n ?n) string:concatenation ?m } => { ?x :n ?m } .";
    let mut knowledge = load(
        ":x :limit 1 . :C owl:unionOf :list . :list rdf:first :A ; rdf:rest rdf:nil .",
        &[("r.n3", rules)],
    );
    let (before, digest) = (set(knowledge.graph().iter()), knowledge.digest());
    for axiom in [
        ":A rdfs:subClassOf :B .",
        ":p a owl:TransitiveProperty .",
        ":A :kindOf :B .",
        ":list rdf:first :B .",
    ] {
        assert!(
            matches!(update(&mut knowledge, ":x :limit 1 .", axiom), Err(UpdateError::Schema(_))),
            "{axiom}"
        );
    }
    assert!(matches!(
        update(&mut knowledge, ":x :limit 1 .", ":x :n 'a' ."),
        Err(UpdateError::Endless(_))
    ));
    assert_eq!((set(knowledge.graph().iter()), knowledge.digest()), (before, digest));
}

#[test]
fn a_triple_is_deleted_under_any_alias() {
    let mut knowledge = load(":b owl:sameAs :a . :b :limit 1 .", &[]);
    let changes = update(&mut knowledge, ":a :limit 1 .", ":a :limit 2 .").unwrap();
    assert_eq!(changes.deleted, triples(":b :limit 1 ."));
    assert!(!changes.regrouped && !has(&knowledge, ":a :limit 1 ."));
    assert!(
        update(&mut knowledge, ":a :limit 2 .", ":b :limit 2 .")
            .is_ok_and(|_| has(&knowledge, ":a :limit 2 ."))
    );
}

#[test]
fn an_enricher_outlives_updates() {
    let mut knowledge = load(":in a owl:TransitiveProperty .", &[]);
    let enricher = Enricher::new(&knowledge, &[Default::default()]);
    let inferred = |knowledge: &Knowledge| {
        let mut event = Event::new(Term::iri("urn:e"), Time(0), triples(":o :in :room ."));
        enricher.enrich(knowledge, &mut event, &mut Scratch::default());
        set(event.inferred())
    };
    assert_eq!(inferred(&knowledge), set(&[]));
    update(&mut knowledge, "", ":room :in :site .").unwrap();
    assert_eq!(inferred(&knowledge), set(&triples(":o :in :site .")));
    assert!(update(&mut knowledge, "", ":hall owl:sameAs :room .").unwrap().regrouped);
    assert_eq!(inferred(&knowledge), set(&triples(":o :in :hall, :site .")));
}

#[test]
fn an_update_reports_the_inconsistency_that_it_brings() {
    let mut knowledge = load(":On owl:disjointWith :Off . :lamp a :Off .", &[]);
    assert_eq!(
        update(&mut knowledge, "", ":lamp a :On .").unwrap().problems,
        knowledge.inconsistencies()
    );
    assert_eq!(knowledge.inconsistencies().len(), 1);
    assert_eq!(update(&mut knowledge, ":lamp a :Off .", "").unwrap().problems, []);
    assert_eq!(knowledge.inconsistencies(), []);
}

#[test]
fn what_an_edit_can_affect_is_known_beforehand() {
    let knowledge = load(":limit rdfs:subPropertyOf :setting . :other rdfs:domain :Thing .", &[]);
    let about = |name: &str| [None, Some(Term::iri(&format!("http://example.org/{name}"))), None];
    assert_eq!(knowledge.affected(&[about("limit")]), [about("limit"), about("setting")]);
}

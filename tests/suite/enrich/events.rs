//! What follows from an event and the knowledge together.

use super::*;

#[test]
fn hierarchies_domains_and_inverses() {
    let knowledge = load(
        ":reads rdfs:domain :Probe ; rdfs:range :Value ; rdfs:subPropertyOf :has .
         :Probe rdfs:subClassOf :Sensor . :Sensor rdfs:subClassOf owl:Thing . :has owl:inverseOf :of .",
        &[],
    );
    assert_infers(&knowledge, ":p :reads 4 .", ":p a :Probe, :Sensor ; :has 4 .");
    assert_infers(
        &knowledge,
        ":p :reads :v ; a :Sensor .",
        ":p a :Probe ; :has :v . :v a :Value ; :of :p .",
    );
    assert_infers(&knowledge, ":p :says 4 .", "");
}

#[test]
fn joins_reach_into_the_knowledge() {
    let knowledge = load(
        ":seenIn owl:propertyChainAxiom (:by :in) . :in a owl:TransitiveProperty .
         :s :in :room . :room :in :site . :ann a :Patient .
         :Fever owl:equivalentClass [ owl:intersectionOf (:High [ owl:onProperty :of ; owl:someValuesFrom :Patient ]) ] .",
        &[],
    );
    assert_infers(&knowledge, ":o :by :s .", ":o :seenIn :room, :site .");
    assert_infers(&knowledge, ":o a :High ; :of :ann . :p a :High ; :of :oven .", ":o a :Fever .");
}

#[test]
fn an_inference_that_the_knowledge_also_has_is_the_events_too() {
    let knowledge = load(":by rdfs:range :Sensor . :s a :Sensor .", &[]);
    assert_infers(&knowledge, ":o :by :s .", ":s a :Sensor .");
}

#[test]
fn an_event_may_bring_its_own_axioms() {
    let knowledge = load(":y a :A .", &[]);
    assert_infers(&knowledge, ":A rdfs:subClassOf :B . :x a :A .", ":x a :B . :y a :B .");
    assert_infers(&knowledge, ":x a :A .", "");
}

#[test]
fn aliases_are_renamed_for_steps_and_kept_for_the_archive() {
    let knowledge = load(":k2 owl:sameAs :k1 .", &[]);
    let asserted = triples(":o :value 1 ; :key :k2 .");
    let (event, _) = enrich(&knowledge, asserted.clone());
    assert_eq!(set(event.triples()), set(&triples(":o :value 1 ; :key :k1 .")));
    assert_eq!(set(event.asserted()), set(&asserted));
}

#[test]
fn a_key_in_an_event_finds_the_individual_in_the_knowledge() {
    let knowledge =
        load(":serial a owl:InverseFunctionalProperty . :pump :serial 7 ; :limit 80 .", &[]);
    let (event, _) = enrich(&knowledge, triples(":o :of :it . :it :serial 7 ."));
    let expected = ":o :of :pump . :pump :serial 7 ; :limit 80 ; owl:sameAs :pump, :it .";
    assert_eq!(set(event.triples()), set(&triples(expected)));
}

#[test]
fn an_inconsistency_is_reported_once_with_its_triples() {
    let knowledge =
        load(":On owl:disjointWith :Off . :lamp a :Off . :state a owl:FunctionalProperty .", &[]);
    let clash = |event| match &enrich(&knowledge, triples(event)).1[..] {
        [Problem::Inconsistent { rule, triples }] => (rule.name.to_string(), triples.clone()),
        other => panic!("{other:?}"),
    };
    let expected = triples(":On owl:disjointWith :Off . :lamp a :Off, :On .");
    assert_eq!(clash(":lamp a :On ."), ("cax-dw".into(), expected));
    assert_eq!(clash(":lamp :state 1, 2 .").0, "prp-fp");
    assert_infers(&knowledge, ":lamp :state 1, 1.0 .", "");
}

#[test]
fn negation_waits_for_what_it_tests() {
    let rules = "CONSTRUCT { ?o a :Hot } WHERE { ?o :value ?v FILTER(?v > 80) FILTER NOT EXISTS { ?o a :Ignored } }
                 CONSTRUCT { ?o a :Unchecked } WHERE { ?o :value [] MINUS { ?o :by [] } }";
    let knowledge = load(":Unchecked rdfs:subClassOf :Ignored .", &[("r.rq", rules)]);
    assert_infers(&knowledge, ":o :value 90 ; :by :s .", ":o a :Hot .");
    assert_infers(&knowledge, ":o :value 90 .", ":o a :Unchecked, :Ignored .");
}

#[test]
fn an_aggregate_counts_event_and_knowledge_together() {
    let rule =
        "CONSTRUCT { ?r :count ?n } WHERE { SELECT ?r (COUNT(*) AS ?n) { ?x :in ?r } GROUP BY ?r }";
    let knowledge = load(":a :in :hall . :b :in :yard .", &[("r.rq", rule)]);
    assert_infers(&knowledge, ":a :in :hall . :c :in :hall . :d :in :hall .", ":hall :count 3 .");
}

#[test]
fn a_rule_that_does_not_end_is_named_and_the_next_event_is_enriched() {
    let rules = "\n# grows\n{ ?x :n ?n . (?n 1) math:sum ?m } => { ?x :n ?m } . { ?x :n ?n } => { ?x :tag [] } . { ?x :v [] } => { ?x a :A } .";
    let knowledge = load("", &[("r.n3", rules)]);
    let (_, problems) = enrich(&knowledge, triples(":x :n 0 ."));
    assert!(
        matches!(&problems[..], [Problem::Endless { rule }] if rule.to_string() == "grows (r.n3:3)")
    );
    assert_infers(&knowledge, ":x :v 0 .", ":x a :A .");
}

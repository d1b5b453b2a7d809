//! Derivations, and the reasons why a triple does not follow.

use fyke::enrich::Explainer;

use super::*;

const RULES: &str = "
# hot
CONSTRUCT { ?o a :Hot } WHERE { ?o :of ?m ; :value ?v . ?m :limit ?l FILTER(?v > ?l) }
# alarm
CONSTRUCT { ?o a :Alarm } WHERE { ?o a :Hot }";

fn explainer(turtle: &str) -> Explainer {
    let mut builder = Knowledge::builder(Entailment::OwlRl, &Default::default());
    builder.knowledge_text("k.ttl", &format!("{PREFIXES}{turtle}")).unwrap();
    builder.rules_text("r.rq", &format!("{PREFIXES}{RULES}")).unwrap();
    builder.explain().unwrap()
}

fn why(turtle: &str, triple: &str) -> String {
    explainer(turtle).why(&triples(triple)[0]).to_string()
}

#[test]
fn a_derivation_goes_down_to_asserted_triples() {
    let expected = "\
:o a :Alarm  [alarm (r.rq:5)]
└─ :o a :Hot  [hot (r.rq:3)]
   ├─ :o :of :boiler  [the same individual]
   │  ├─ :o :of :kettle  [asserted]
   │  └─ :kettle owl:sameAs :boiler  [asserted]
   ├─ :o :value 95  [asserted]
   ├─ :boiler :limit 80  [asserted]
   └─ FILTER (95 > 80)";
    assert_eq!(
        why(
            ":o :of :kettle ; :value 95 . :kettle owl:sameAs :boiler . :boiler :limit 80 .",
            ":o a :Alarm ."
        ),
        expected
    );
}

#[test]
fn the_first_premise_that_fails_is_followed_up() {
    let expected = "\
:o a :Alarm does not follow.
alarm (r.rq:5)
  fails  :o a :Hot
    hot (r.rq:3)
      holds  :o :of :boiler
      holds  :o :value \"95\"
      holds  :boiler :limit 80
      fails  FILTER (\"95\" > 80)";
    assert_eq!(
        why(":o :of :boiler ; :value '95' . :boiler :limit 80 .", ":o a :Alarm ."),
        expected
    );
}

#[test]
fn axioms_that_could_give_a_triple_are_named() {
    let answer = why(":Probe rdfs:subClassOf :Sensor . :x a <urn:other:Probe> .", ":x a :Sensor .");
    assert!(
        answer.contains("with :Probe rdfs:subClassOf :Sensor\n  fails  :x a :Probe"),
        "{answer}"
    );
    let answer = why(":x a <urn:other:Probe> .", ":x a :Probe .");
    assert!(answer.ends_with("but some have <urn:other:Probe>."), "{answer}");
}

#[test]
fn each_rule_is_counted() {
    let rules = explainer(":a a :Hot . :b a :Hot .").rules();
    let own = rules.iter().filter(|usage| !usage.is_built_in);
    let counts: Vec<_> =
        own.map(|usage| (&*usage.rule.name, usage.has_fired, usage.triples)).collect();
    assert_eq!(counts, [("hot", false, 0), ("alarm", true, 2)]);
}

//! Rules, and queries that change the knowledge or read each other.

use super::{READING, Rows, plant, rise};
use crate::job::{Job, ask, ask_all};

/// The plain sequence, whose steps also need what only the rules can give them.
fn needing(inferred: &str, axioms: &str) -> Job {
    ask(rise("WITHIN 10 SECONDS", inferred)).knowing(plant() + axioms)
}

/// A tree of 1,500 classes, three wide, with disjoint branches and the events' types as leaves.
fn classes() -> String {
    let tree = (1..1500).map(|n| format!(":C{n} rdfs:subClassOf :C{} .\n", (n - 1) / 3));
    let leaves = ["A", "B", "C", "D", "E"].map(|leaf| format!(":{leaf} rdfs:subClassOf :C400 .\n"));
    tree.chain(leaves).collect::<String>() + ":C1 owl:disjointWith :C2, :C3 ."
}

pub fn rules() -> Rows {
    let rule = |body: &str| {
        needing("?o a :Hot", "").ruled_by(&format!("CONSTRUCT {{ ?o a :Hot }} WHERE {{ {body} }}"))
    };
    let aliases: String = (0..1000).map(|n| format!(":s{n} owl:sameAs :device{n} .\n")).collect();
    vec![
        ("subclasses", needing("?o a :C1", &classes())),
        (
            "domains and inverses",
            needing(
                "?s :made ?o . ?o a :Observation",
                "sosa:madeBySensor owl:inverseOf :made ; rdfs:domain :Observation .",
            ),
        ),
        ("owl:sameAs", needing("", &aliases)),
        (
            "a property chain",
            needing("?o :at $room", ":at owl:propertyChainAxiom (sosa:madeBySensor :in) ."),
        ),
        (
            "a class definition",
            needing(
                "?o a :Reading",
                ":Reading owl:equivalentClass [ owl:intersectionOf (
                   [ owl:onProperty sosa:observedProperty ; owl:hasValue :temperature ]
                   [ owl:onProperty sosa:madeBySensor ; owl:someValuesFrom owl:Thing ] ) ] .",
            ),
        ),
        ("a functional property", needing("", "sosa:madeBySensor a owl:FunctionalProperty .")),
        ("a rule with a filter", rule("?o sosa:hasSimpleResult ?v FILTER(?v > 100)")),
        (
            "a rule that joins the knowledge",
            rule(&format!("{READING} . ?s :limit ?l FILTER(?v > ?l)")),
        ),
        (
            "a rule with a negation",
            rule("?o sosa:madeBySensor ?s FILTER NOT EXISTS { ?s :in :room0 }"),
        ),
    ]
}

pub fn updates() -> Rows {
    let set = |property: &str, value: &str| {
        format!(
            "DELETE {{ ?s {property} ?old }} INSERT {{ ?s {property} ?new }} WHERE {{ SEQ(D)
             DEFINE D {{ {READING} ; a :D }} OPTIONAL {{ ?s {property} ?old }} BIND({value} AS ?new) }}"
        )
    };
    let total = set(":total", "COALESCE(?old, 0) + ?v");
    let watch = "SELECT ?s FROM STREAM fyke:changes
        WHERE { SEQ(A) DEFINE A { [] fyke:subject ?s ; fyke:old ?old ; fyke:new ?new FILTER(?new - ?old > 900) } }";
    let above = |limit| rise("WITHIN 10 SECONDS", limit);
    let again = "SELECT ?first FROM STREAM fyke:query:q0 WITHIN 1 SECOND
        WHERE { SEQ(A, B) DEFINE A { [] fyke:first ?first } DEFINE B { [] fyke:last [] } }";
    let retype = format!(
        "DELETE {{ ?s a :C400, :C401 }} INSERT {{ ?s a ?class }} WHERE {{ SEQ(D)
         DEFINE D {{ {READING} ; a :D FILTER(?v < 100) }} BIND(IF(?v < 50, :C400, :C401) AS ?class) }}"
    );
    let state = "CONSTRUCT { ?s a :Hot } WHERE { ?s :last ?v ; :limit ?l FILTER(?v > ?l) }";
    vec![
        ("a running total", ask(&total)),
        ("fyke:changes", ask_all([total.as_str(), watch])),
        (
            "a threshold that a step reads",
            ask_all([
                set(":limit", "?v"),
                above("?o sosa:hasSimpleResult $v GRAPH fyke:knowledge { ?s :limit $l } FILTER($v > $l)"),
            ])
            .knowing(plant()),
        ),
        ("a fact that a rule reads", ask(set(":last", "?v")).knowing(plant()).ruled_by(state)),
        ("a class", ask(retype).knowing(classes())),
        ("a query that reads a query", ask_all([above("").as_str(), again])),
    ]
}

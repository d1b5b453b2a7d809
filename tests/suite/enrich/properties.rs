//! Random ontologies, rules and data, on which two ways to the same answer must agree.

use fyke::enrich::Pattern;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// `C` and `P` each stand for any class or property, and `I` for any individual.
const AXIOMS: [&str; 22] = [
    "C rdfs:subClassOf C",
    "C rdfs:subClassOf C",
    "C owl:equivalentClass C",
    "C owl:disjointWith C",
    "P rdfs:subPropertyOf P",
    "P rdfs:domain C",
    "P rdfs:range C",
    ":v rdfs:range xsd:positiveInteger ; rdfs:domain C",
    "P owl:inverseOf P",
    "P a owl:TransitiveProperty",
    "P a owl:SymmetricProperty",
    "P a owl:IrreflexiveProperty",
    "P a owl:FunctionalProperty",
    "P owl:propertyChainAxiom ( P P )",
    "C owl:hasKey ( :v )",
    "C owl:intersectionOf ( C C )",
    "C owl:unionOf ( C C )",
    "C owl:onProperty P ; owl:hasValue I",
    "C owl:onProperty :v ; owl:hasValue 1",
    "[ owl:onProperty P ; owl:someValuesFrom C ] rdfs:subClassOf C",
    "C rdfs:subClassOf [ owl:onProperty P ; owl:allValuesFrom C ]",
    "I owl:sameAs I",
];
const FACTS: [&str; 6] = ["I a C", "I a C", "I P I", "I P I", "I P I", "I :v N"];

const MONOTONE_RULES: [&str; 8] = [
    "CONSTRUCT { ?x a :C0 } WHERE { ?x :v ?n FILTER(?n > 1) }",
    "CONSTRUCT { ?x :far ?y } WHERE { { ?x :p0 ?y } UNION { ?x :far/:p1 ?y } }",
    "CONSTRUCT { ?x :far ?y } WHERE { ?x a :C1 ; :p2+ ?y }",
    "CONSTRUCT { ?x :far ?z } WHERE { ?x :far ?y . ?y :far ?z }",
    "CONSTRUCT { ?x :twice ?m } WHERE { ?x :v ?n BIND(?n * 2 AS ?m) }",
    "CONSTRUCT { ?x a :Near } WHERE { ?x a :C2 FILTER EXISTS { ?x :far [ a :C0 ] } }",
    "CONSTRUCT { ?x a :Near ; :also ?y } WHERE { ?x :p1 :i3 OPTIONAL { ?x :p0 ?y } }",
    "CONSTRUCT { ?y :from ?x } WHERE { ?x ?p ?y ; a :C3 VALUES ?p { :p0 :p1 } }",
];
/// Each of these negates or aggregates only what those before it conclude.
const STRATIFIED_RULES: [&str; 7] = [
    "CONSTRUCT { ?x a :Lone } WHERE { ?x :v ?n FILTER NOT EXISTS { ?x :far ?y } }",
    "CONSTRUCT { ?x a :Lone } WHERE { ?x a :C1 MINUS { ?x a :C2 } }",
    "CONSTRUCT { ?y a :Lone } WHERE { ?x a :Lone ; :p1 ?y }",
    "CONSTRUCT { ?x :fans ?n } WHERE { SELECT ?x (COUNT(*) AS ?n) { ?y :p0 ?x } GROUP BY ?x }",
    "CONSTRUCT { ?x a :Busy } WHERE { ?x :p2 ?z OPTIONAL { ?z a :Lone ; :v ?n } FILTER(!BOUND(?n)) }",
    "CONSTRUCT { ?x a :Busy } WHERE { ?x :fans 1 FILTER NOT EXISTS { ?x :p1 ?y FILTER NOT EXISTS { ?y a :Lone } } }",
    "CONSTRUCT { :all :busy ?n } WHERE { SELECT (COUNT(?x) AS ?n) { ?x a :Busy } }",
];

fn config(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0xf1ce),
        failure_persistence: None,
        ..Config::default()
    }
}

fn statements(forms: &'static [&str], most: usize) -> impl Strategy<Value = String> {
    let statement = (select(forms), vec(0..12_u8, 9)).prop_map(|(form, draws)| {
        let word = |(word, draw): (&str, u8)| match word {
            "C" => format!(":C{}", draw % 4),
            "P" => format!(":p{}", draw % 3),
            "I" => format!(":i{}", draw % 6),
            "N" => (draw % 3).to_string(),
            other => other.into(),
        };
        form.split(' ').zip(draws.into_iter().cycle()).map(word).collect::<Vec<_>>().join(" ")
            + " .\n"
    });
    vec(statement, 0..=most).prop_map(|statements| statements.concat())
}

fn rules(with_negation: bool) -> impl Strategy<Value = Vec<&'static str>> {
    let stratified = subsequence(&STRATIFIED_RULES[..], 0..=7 * usize::from(with_negation));
    (subsequence(&MONOTONE_RULES[..], 0..=8), stratified).prop_map(|(a, b)| [a, b].concat())
}

fn goal() -> impl Strategy<Value = Pattern> {
    let forms =
        &[":i0 a C", ":i0 P :i0", ":i0 P I", "I P :i0", ":i0 a :Lone", ":i0 :far :i0", ":i0 a :i0"];
    let open = Term::iri("http://example.org/i0");
    statements(forms, 1).prop_filter_map("no goal", move |text| {
        Some(
            triples(&text)
                .first()?
                .terms()
                .map(|term| Some(term.clone()).filter(|term| *term != open)),
        )
    })
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn maintenance_equals_recomputation(
        axioms in statements(&AXIOMS, 5),
        rules in rules(true),
        facts in statements(&FACTS, 10),
        updates in vec((any::<u16>(), statements(&FACTS, 2), statements(&["I a C", "I P I", "I :v N", "I owl:sameAs I"], 1)), 1..6),
    ) {
        let mut knowledge = load(&(axioms + &facts), &[("r.rq", &rules.join("\n"))]);
        for (mask, facts, extra) in updates {
            let editable = knowledge.asserted().filter(|t| t.subject.to_string().contains("org/i"));
            let chosen = editable.enumerate().filter(|(index, _)| mask >> (index % 8 * 2) & 3 == 0);
            let delete: Vec<_> = chosen.map(|(_, triple)| triple.clone()).collect();
            knowledge.update(&delete, &triples(&(facts + &extra))).unwrap();
            let afresh = knowledge.with_asserted(knowledge.asserted().cloned()).unwrap();
            prop_assert_eq!(difference(knowledge.graph().iter(), afresh.graph().iter()), "");
            prop_assert_eq!(knowledge.inconsistencies().is_empty(), afresh.inconsistencies().is_empty());
        }
    }

    #[test]
    fn pruned_enrichment_finds_what_full_enrichment_does(
        axioms in statements(&AXIOMS, 6),
        rules in rules(true),
        facts in statements(&FACTS, 4),
        goals in vec(goal(), 1..3),
        events in vec((statements(&FACTS, 4), prop_oneof![9 => Just(String::new()), 1 => statements(&AXIOMS, 1)]), 1..8),
    ) {
        let knowledge = load(&(axioms + &facts), &[("r.rq", &rules.join("\n"))]);
        // An enricher that was made for other knowledge runs every rule, and uses no tables.
        let plain = Enricher::new(&Knowledge::default(), &[]);
        for goals in [goals, vec![Pattern::default()]] {
            let (pruned, mut scratch) = (Enricher::new(&knowledge, &goals), Scratch::default());
            let is_wanted = |triple: &&Triple| {
                goals.iter().any(|goal| triple.fits(goal.each_ref().map(|term| term.as_ref().map(|t| knowledge.representative(t)))))
            };
            for (facts, axiom) in &events {
                let some = &mut Event::new(Term::iri("urn:e"), Time(0), triples(&format!("{facts}{axiom}")));
                let all = &mut some.clone();
                let problems = [pruned.enrich(&knowledge, some, &mut scratch), plain.enrich(&knowledge, all, &mut scratch)];
                prop_assert_eq!(difference(some.triples().iter().filter(is_wanted), all.triples().iter().filter(is_wanted)), "");
                prop_assert_eq!(set(some.triples()).len(), some.triples().len());
                let [some, all] = problems.map(std::collections::HashSet::<_>::from_iter);
                prop_assert_eq!(some, all);
            }
        }
    }

    #[test]
    fn an_event_with_the_knowledge_is_the_closure_of_both(
        axioms in statements(&AXIOMS, 6),
        rules in rules(false),
        facts in statements(&FACTS, 6),
        event in statements(&FACTS, 4),
    ) {
        let knowledge = load(&(axioms + &facts), &[("r.rq", &rules.join("\n"))]);
        let together = knowledge.with_asserted(knowledge.asserted().cloned().chain(triples(&event))).unwrap();
        let (event, _) = enrich(&knowledge, triples(&event));
        let rename = |triple: &Triple| {
            let [subject, predicate, object] = triple.terms().map(|term| together.representative(term).clone());
            Triple::new(subject, predicate, object)
        };
        let apart: Vec<_> = knowledge.graph().iter().chain(event.triples()).map(rename).collect();
        let together: Vec<_> = together.graph().iter().map(rename).collect();
        prop_assert_eq!(difference(&apart, &together), "");
    }

    #[test]
    fn rules_give_what_oxigraph_does_stratum_by_stratum(rules in rules(true), facts in statements(&FACTS, 14)) {
        let mut builder = Knowledge::builder(Entailment::None, &Default::default());
        builder.triples(triples(&facts));
        let backwards: Vec<_> = rules.iter().rev().copied().collect();
        builder.rules_text("r.rq", &format!("{PREFIXES}{}", backwards.join("\n"))).unwrap();
        let mut expected = set(&triples(&facts));
        let (monotone, stratified): (Vec<_>, Vec<_>) = rules.into_iter().partition(|rule| MONOTONE_RULES.contains(rule));
        for stratum in std::iter::once(&monotone[..]).chain(stratified.chunks(1)) {
            while stratum.iter().any(|rule| construct(rule, &mut expected)) {}
        }
        prop_assert_eq!(difference(builder.build().unwrap().graph().iter(), &expected), "");
    }
}

/// Adds what Oxigraph's evaluator constructs, and says whether any of it is new.
fn construct(rule: &str, graph: &mut BTreeSet<Triple>) -> bool {
    let query = spargebra::SparqlParser::new().parse_query(&format!("{PREFIXES}{rule}")).unwrap();
    let quads = graph
        .iter()
        .map(|triple| triple.to_oxrdf().unwrap().in_graph(oxrdf::GraphName::DefaultGraph));
    let (dataset, before) = (oxrdf::Dataset::from_iter(quads), graph.len());
    match spareval::QueryEvaluator::new().prepare(&query).execute(&dataset).unwrap() {
        spareval::QueryResults::Graph(found) => {
            graph.extend(found.map(|triple| Triple::from(triple.unwrap().as_ref())))
        }
        _ => panic!("not a CONSTRUCT query"),
    }
    graph.len() > before
}

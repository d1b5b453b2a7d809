//! The rule engine, through the library's API.

#[cfg(feature = "cli")]
mod commands;
mod events;
mod explanations;
mod properties;
mod rules;
mod updates;
mod w3c;

use std::collections::BTreeSet;

use fyke::enrich::{Enricher, Entailment, Knowledge, KnowledgeError, Problem, Scratch};
use fyke::model::{Event, Term, Time, Triple};

const PREFIXES: &str = "PREFIX : <http://example.org/> \
    PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> \
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> \
    PREFIX owl: <http://www.w3.org/2002/07/owl#> \
    PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> \
    PREFIX sh: <http://www.w3.org/ns/shacl#> ";

fn triples(turtle: &str) -> Vec<Triple> {
    let text = format!("{PREFIXES}{turtle}");
    let parsed = oxttl::TurtleParser::new().for_slice(&text);
    parsed.map(|triple| triple.unwrap().as_ref().into()).collect()
}

/// Knowledge under OWL 2 RL, with rule files given by name and text.
fn try_load(turtle: &str, rules: &[(&str, &str)]) -> Result<Knowledge, KnowledgeError> {
    let mut builder = Knowledge::builder(Entailment::OwlRl, &Default::default());
    builder.knowledge_text("k.ttl", &format!("{PREFIXES}{turtle}"))?;
    for (name, text) in rules {
        builder.rules_text(name, &format!("{PREFIXES}{text}"))?;
    }
    builder.build()
}

fn load(turtle: &str, rules: &[(&str, &str)]) -> Knowledge {
    try_load(turtle, rules).unwrap()
}

/// An event with all its inferences.
fn enrich(knowledge: &Knowledge, triples: Vec<Triple>) -> (Event, Vec<Problem>) {
    let mut event = Event::new(Term::iri("urn:event"), Time(0), triples);
    let enricher = Enricher::new(knowledge, &[Default::default()]);
    let problems = enricher.enrich(knowledge, &mut event, &mut Scratch::default());
    (event, problems)
}

fn set<'a>(triples: impl IntoIterator<Item = &'a Triple>) -> BTreeSet<Triple> {
    triples.into_iter().cloned().collect()
}

/// A line for each triple that only one side has.
fn difference<'a>(
    found: impl IntoIterator<Item = &'a Triple>,
    expected: impl IntoIterator<Item = &'a Triple>,
) -> String {
    let (found, expected) = (set(found), set(expected));
    let extra = found.difference(&expected).map(|triple| format!("+ {triple}\n"));
    extra.chain(expected.difference(&found).map(|triple| format!("- {triple}\n"))).collect()
}

/// Asserts that exactly these triples, and no problem, follow from an event. Anonymous classes
/// are left out of the comparison.
#[track_caller]
fn assert_infers(knowledge: &Knowledge, event: &str, expected: &str) {
    let (event, problems) = enrich(knowledge, triples(event));
    let named = event.inferred().iter().filter(|triple| triple.object.as_blank().is_none());
    assert_eq!(difference(named, &triples(expected)), "");
    assert_eq!(set(event.whole()).len(), event.whole().len(), "a triple is there twice");
    assert_eq!(problems, []);
}

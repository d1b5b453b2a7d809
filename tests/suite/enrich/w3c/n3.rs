//! The reasoner cases of the N3 Community Group.

use std::collections::{BTreeSet, HashMap};

use fyke::model::mix;

use super::*;

const TEST: &str = "https://w3c.github.io/N3/tests/test.n3#";
const EXCLUSIONS: &[(&str, &str)] = &[
    (
        "has @forAll or @forSome, which N3 has dropped",
        "cwm_includes_quantifiers_limited cwm_unify_unify2 log_parsedAsN3",
    ),
    ("has a list as a value", "cwm_includes_listin list_length string_replace"),
];
/// Where the suite is published.
const HOME: &str = "https://w3c.github.io/N3/tests/N3Tests";

#[test]
#[ignore = "needs the suite"]
fn n3_reasoning() {
    let folder = suite("w3c-n3/tests/N3Tests");
    let manifest = Manifest::read(&folder.join("manifest-reasoner.ttl"));
    let mut tally = Tally::new(EXCLUSIONS);
    for case in manifest.having(&format!("{MANIFEST}action")) {
        let name = case.as_iri().unwrap().rsplit('#').next().unwrap();
        let [action, result] = ["action", "result"]
            .map(|name| manifest.texts(case, &format!("{MANIFEST}{name}")).remove(0));
        let options = manifest.objects(case, &format!("{TEST}options"));
        let has = |option: &str| {
            options
                .iter()
                .any(|node| !manifest.objects(node, &format!("{TEST}{option}")).is_empty())
        };
        // Both files are read with the action's address as their base.
        let read = |file: &str| {
            format!(
                "@base <{HOME}/{action}> . @prefix : <#> . {}",
                std::fs::read_to_string(folder.join(file)).unwrap()
            )
        };
        let mut builder = Knowledge::builder(Entailment::None, &Default::default());
        match builder.rules_text("action.n3", &read(&action)).and_then(|()| builder.build()) {
            _ if has("strings") => tally.count("prints strings"),
            Ok(knowledge) if lacks(&knowledge, "built-ins") => tally.count("has another built-in"),
            Ok(knowledge) if lacks(&knowledge, "formula") => tally.count("has formulas as data"),
            Ok(knowledge) => {
                tally.record(name, compare(&knowledge, &read(&result), has("conclusions")))
            }
            Err(error) => tally.record(name, Err(error.to_string())),
        }
    }
    tally.finish();
}

fn lacks(knowledge: &Knowledge, what: &str) -> bool {
    knowledge.report().groups().any(|(reason, _)| reason.contains(what))
}

fn compare(knowledge: &Knowledge, result: &str, only_conclusions: bool) -> Result<(), String> {
    let expected = parse("result.n3", result)?;
    let asserted: BTreeSet<_> = knowledge.asserted().filter(|_| only_conclusions).collect();
    let found: Vec<_> =
        knowledge.graph().iter().filter(|triple| !asserted.contains(triple)).cloned().collect();
    let difference = crate::enrich::difference(&canonical(&found), &canonical(&expected));
    require(difference.is_empty(), &format!("\n{}", knowledge.prefixes().shorten(difference)))
}

/// Numbers go by their value, and blank nodes by what is around them.
fn canonical(triples: &[Triple]) -> Vec<Triple> {
    let number = |term: &Term| match term.view() {
        View::Typed { value, .. } if term.as_string().is_none() => value.parse::<f64>().ok(),
        _ => None,
    };
    let respell = |term: &Term, colours: &HashMap<&Term, u64>| match number(term) {
        Some(number) => Term::from((number * 1e9).round() / 1e9 + 0.0),
        None if term.as_blank().is_some() => {
            Term::blank(&format!("b{:x}", colours.get(term).unwrap_or(&0)))
        }
        None => term.clone(),
    };
    let respelled = |triple: &Triple, colours: &HashMap<&Term, u64>| {
        let [subject, predicate, object] = triple.terms().map(|term| respell(term, colours));
        Triple::new(subject, predicate, object)
    };
    let mut colours = HashMap::new();
    for _ in 0..4 {
        let mut next = HashMap::<&Term, u64>::new();
        for triple in triples {
            for (position, term) in (0..).zip(triple.terms()) {
                let colour = next.entry(term).or_default();
                *colour = colour.wrapping_add(mix(position, respelled(triple, &colours).digest()));
            }
        }
        colours = next;
    }
    triples.iter().map(|triple| respelled(triple, &colours)).collect()
}

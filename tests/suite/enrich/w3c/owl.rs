//! The OWL 2 conformance cases that are in the RL profile or named `rdfbased-*`.

use super::*;

const TEST: &str = "http://www.w3.org/2007/OWL/testOntology#";
const EXCLUSIONS: &[(&str, &str)] = &[
    (
        "concludes that individuals differ, or are outside a class, which no RL rule does",
        "DisjointClasses-001 DisjointClasses-003 New-Feature-DisjointDataProperties-002 \
         New-Feature-DisjointObjectProperties-001 New-Feature-DisjointObjectProperties-002 \
         New-Feature-ObjectQCR-002 owl2-rl-rules-fp-differentFrom owl2-rl-rules-ifp-differentFrom \
         WebOnt-differentFrom-001",
    ),
    (
        "concludes an axiom or a class expression that no RL rule gives",
        "chain2trans1 WebOnt-I5.26-010 WebOnt-I5.5-005 WebOnt-I5.8-006 WebOnt-I5.8-008 WebOnt-I5.8-009",
    ),
    (
        "concludes an annotation, which only the direct semantics passes over",
        "WebOnt-I4.6-005-Direct WebOnt-equivalentClass-008-Direct",
    ),
    ("needs owl:ReflexiveProperty, which is outside RL", "New-Feature-ReflexiveProperty-001"),
];

/// Oxigraph's parser takes entities only in double quotes.
fn parse_xml(text: &str) -> Result<Vec<Triple>, String> {
    let requote =
        |line: &str| if line.contains("<!ENTITY") { line.replace('\'', "\"") } else { line.into() };
    parse("case.rdf", &text.lines().map(requote).collect::<Vec<_>>().join("\n"))
}

#[test]
#[ignore = "needs the suite"]
fn owl_2_rl() {
    let text = std::fs::read_to_string(suite("owl2-tests/all.rdf")).unwrap();
    let manifest = Manifest(parse_xml(&text).unwrap().into_iter().collect());
    let mut tally = Tally::new(EXCLUSIONS);
    for case in manifest.having(&format!("{TEST}identifier")) {
        let texts = |name: &str| manifest.texts(case, &format!("{TEST}{name}"));
        let name = texts("identifier").remove(0).replace(' ', "-");
        if !name.starts_with("rdfbased-") && !texts("profile").contains(&format!("{TEST}RL")) {
            continue;
        }
        match texts("rdfXmlPremiseOntology").is_empty() {
            true => tally.count("has no premise in RDF"),
            false => tally.record(&name, run(&manifest, case)),
        }
    }
    tally.finish();
}

fn run(manifest: &Manifest, case: &Term) -> Result<(), String> {
    let texts = |node, name: &str| manifest.texts(node, &format!("{TEST}{name}"));
    let imported = manifest.objects(case, &format!("{TEST}importedOntology"));
    let imported = imported.into_iter().flat_map(|ontology| texts(ontology, "rdfXmlInputOntology"));
    let mut builder = with_axioms(Entailment::OwlRl);
    for text in texts(case, "rdfXmlPremiseOntology").into_iter().chain(imported) {
        builder.triples(parse_xml(&text)?);
    }
    let knowledge = builder.build().map_err(|error| error.to_string())?;
    let problems = knowledge.inconsistencies();
    if manifest.is_a(case, "#InconsistencyTest") {
        return require(!problems.is_empty(), "no inconsistency was found");
    }
    require(problems.is_empty(), &format!("{problems:?}"))?;
    for (property, is_entailed) in
        [("rdfXmlConclusionOntology", true), ("rdfXmlNonConclusionOntology", false)]
    {
        for text in texts(case, property) {
            // An ontology's header is not one of its axioms.
            let mut conclusion = parse_xml(&text)?;
            conclusion.retain(|triple| {
                triple.object.as_iri() != Some("http://www.w3.org/2002/07/owl#Ontology")
            });
            let missing = conclusion.chunks(1).filter(|triple| !entails(&knowledge, triple));
            let missing: String = missing
                .map(|triple| format!("\n    {}", knowledge.prefixes().shorten(&triple[0])))
                .collect();
            require(
                entails(&knowledge, &conclusion) == is_entailed,
                &format!("{property}{missing}"),
            )?;
        }
    }
    Ok(())
}

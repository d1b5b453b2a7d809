//! The RDFS cases of "RDF 1.1 Semantics".

use super::*;

const EXCLUSIONS: &[(&str, &str)] = &[
    ("takes xsd:integer to be an unknown datatype", "datatypes-non-well-formed-literal-1"),
    ("needs rdf:XMLLiteral to be checked", "rdfs-entailment-test001"),
    (
        "needs two datatypes to be known as disjoint classes",
        "datatypes-intensional-xsd-integer-string-incompatible",
    ),
];

#[test]
#[ignore = "needs the suite"]
fn rdfs_entailment() {
    let folder = suite("w3c-rdf-tests/rdf/rdf11/rdf-mt");
    let manifest = Manifest::read(&folder.join("manifest.ttl"));
    let mut tally = Tally::new(EXCLUSIONS);
    for case in manifest.having(&format!("{MANIFEST}entailmentRegime")) {
        let text = |name: &str| manifest.texts(case, &format!("{MANIFEST}{name}")).remove(0);
        if text("entailmentRegime") != "RDFS" {
            continue;
        }
        let mut builder = with_axioms(Entailment::Rdfs);
        builder.knowledge_path(folder.join(text("action"))).unwrap();
        let knowledge = builder.build().unwrap();
        let follows = !knowledge.inconsistencies().is_empty()
            || text("result") != "false"
                && entails(&knowledge, &parse_file(&folder.join(text("result"))));
        let is_positive = manifest.is_a(case, "PositiveEntailmentTest");
        tally
            .record(&text("name"), require(follows == is_positive, &format!("follows: {follows}")));
    }
    tally.finish();
}

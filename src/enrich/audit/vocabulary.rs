//! Finds the names that look like those of RDF, RDFS or OWL, and are not.

use crate::enrich::schema::{OWL_AXIOMS, OWL_KINDS, RDFS_AXIOMS};
use crate::model::vocab::{owl, rdf, rdfs};

const RDF: &str = "type Property Statement subject predicate object reifies value Bag Seq Alt List \
    first rest nil langString dirLangString HTML JSON XMLLiteral PlainLiteral langRange \
    CompoundLiteral language direction";
const RDFS: &str = "Resource Class Literal Datatype Container ContainerMembershipProperty \
    Proposition member label comment seeAlso isDefinedBy";
const OWL: &str = "Annotation AnnotationProperty Axiom Class DataRange DatatypeProperty \
    DeprecatedClass DeprecatedProperty NamedIndividual NegativePropertyAssertion Nothing \
    ObjectProperty Ontology OntologyProperty ReflexiveProperty Restriction Thing annotatedProperty \
    annotatedSource annotatedTarget backwardCompatibleWith bottomDataProperty bottomObjectProperty \
    cardinality datatypeComplementOf deprecated differentFrom disjointUnionOf hasSelf imports \
    incompatibleWith minCardinality minQualifiedCardinality onDataRange onDatatype onProperties \
    priorVersion qualifiedCardinality rational real sameAs topDataProperty topObjectProperty \
    versionIRI versionInfo withRestrictions";

const VOCABULARIES: [(&str, &str, &[&str]); 3] = [
    ("rdf", rdf::NAMESPACE, &[RDF]),
    ("rdfs", rdfs::NAMESPACE, &[RDFS, RDFS_AXIOMS]),
    ("owl", owl::NAMESPACE, &[OWL, OWL_AXIOMS, OWL_KINDS]),
];

/// What is wrong with an IRI that is in or near one of the namespaces, worded for its triples.
pub(super) fn misspelling(iri: &str) -> Option<String> {
    let (prefix, namespace, name) = VOCABULARIES.iter().find_map(|(prefix, namespace, _)| {
        let middle = namespace.trim_start_matches("http").trim_end_matches('#');
        Some((*prefix, *namespace, iri.split_once(middle)?.1.trim_start_matches(['#', '/'])))
    })?;
    if iri.strip_prefix(namespace) != Some(name) {
        return Some(format!("triples with <{iri}>; the namespace of {prefix}: is <{namespace}>"));
    }
    let known = VOCABULARIES.iter().flat_map(|(prefix, _, lists)| {
        lists.iter().flat_map(|names| names.split_whitespace()).map(move |name| (*prefix, name))
    });
    let is_member = prefix == "rdf" && name.starts_with('_');
    if is_member || known.clone().any(|known| known == (prefix, name)) {
        return None;
    }
    let distance = |other: &str| strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase());
    let hint = (known.min_by_key(|(_, other)| distance(other)))
        .filter(|(_, other)| distance(other) <= name.len() / 3)
        .map(|(prefix, name)| format!("; did you mean {prefix}:{name}?"));
    Some(format!("triples with {prefix}:{name}, which does not exist{}", hint.unwrap_or_default()))
}

//! Which triples make up the schema: rules are specialised against them, and updates leave them be.

use std::sync::LazyLock;

use hashbrown::HashSet;

use crate::model::vocab::{owl, rdf, rdfs};
use crate::model::{Graph, Selector, Term, Triple};
use crate::plan::{STOP, Source};

pub(super) const RDFS_AXIOMS: &str = "subClassOf subPropertyOf domain range";
pub(super) const OWL_AXIOMS: &str = "equivalentClass equivalentProperty inverseOf disjointWith \
    propertyDisjointWith complementOf intersectionOf unionOf oneOf propertyChainAxiom hasKey \
    onProperty onClass someValuesFrom allValuesFrom hasValue maxCardinality \
    maxQualifiedCardinality members distinctMembers sourceIndividual assertionProperty \
    targetIndividual targetValue";
pub(super) const OWL_KINDS: &str = "FunctionalProperty InverseFunctionalProperty \
    TransitiveProperty SymmetricProperty AsymmetricProperty IrreflexiveProperty AllDifferent \
    AllDisjointClasses AllDisjointProperties";

static AXIOMS: LazyLock<HashSet<Term>> = LazyLock::new(|| {
    terms(rdfs::NAMESPACE, RDFS_AXIOMS).chain(terms(owl::NAMESPACE, OWL_AXIOMS)).collect()
});
static KINDS: LazyLock<HashSet<Term>> =
    LazyLock::new(|| terms(owl::NAMESPACE, OWL_KINDS).collect());

/// The IRIs for some names, which are separated by spaces.
fn terms(namespace: &str, names: &str) -> impl Iterator<Item = Term> {
    names.split_whitespace().map(move |name| Term::iri(&format!("{namespace}{name}")))
}

/// Whether every triple that the selector admits is part of an RDFS or OWL axiom.
pub fn is_schema([_, predicate, object]: Selector<'_>) -> bool {
    predicate.is_some_and(|predicate| match *predicate == *rdf::TYPE {
        true => object.is_some_and(|kind| KINDS.contains(kind)),
        false => AXIOMS.contains(predicate),
    })
}

pub(super) fn is_list_link(predicate: &Term) -> bool {
    *predicate == *rdf::FIRST || *predicate == *rdf::REST
}

/// The members of an RDF list, unless it has a gap or runs in a circle.
pub(super) fn list(head: &Term, graph: Source<'_>) -> Option<Vec<Term>> {
    let value = |cell: &Term, link: &Term| {
        let mut found = None;
        _ = graph.matching([Some(cell), Some(link), None], |triple| {
            found = Some(triple.object.clone());
            STOP
        });
        found
    };
    let (mut members, mut seen, mut cell) = (Vec::new(), HashSet::new(), head.clone());
    while cell != *rdf::NIL {
        members.push(value(&cell, &rdf::FIRST)?);
        cell = value(&cell, &rdf::REST).filter(|next| seen.insert(next.clone()))?;
    }
    Some(members)
}

/// Whether a triple is part of an axiom, or of a list that an axiom in the graph has.
pub(super) fn belongs_to_axiom(triple: &Triple, graph: &Graph) -> bool {
    if !is_list_link(&triple.predicate) {
        return is_schema(triple.terms().map(Some));
    }
    let (mut cells, mut seen) = (vec![&triple.subject], HashSet::new());
    while let Some(cell) = cells.pop() {
        for owner in graph.matching([None, None, Some(cell)]) {
            if is_schema(owner.terms().map(Some)) {
                return true;
            }
            if owner.predicate == *rdf::REST && seen.insert(&owner.subject) {
                cells.push(&owner.subject);
            }
        }
    }
    false
}

/// Whether a triple would hold of anything at all. The built-in rules do not infer such triples.
pub(super) fn is_trivial(Triple { subject, predicate, object }: &Triple) -> bool {
    if *predicate == *rdf::TYPE {
        return *object == *owl::THING || *object == *rdfs::RESOURCE;
    }
    let reflexive = [
        &rdfs::SUB_CLASS_OF,
        &rdfs::SUB_PROPERTY_OF,
        &owl::EQUIVALENT_CLASS,
        &owl::EQUIVALENT_PROPERTY,
    ];
    subject == object && reflexive.iter().any(|known| ***known == *predicate)
}

//! The statements with which a Linked Data Event Stream describes itself.

use crate::model::{Term, Triple};

pub(super) const LDES: &str = "https://w3id.org/ldes#";
pub(super) const TREE: &str = "https://w3id.org/tree#";

/// Whether `triple` is about the stream and its pages rather than about a member.
pub(crate) fn is_control(triple: &Triple) -> bool {
    let is_own = |term: &Term| {
        term.as_iri().is_some_and(|iri| iri.starts_with(LDES) || iri.starts_with(TREE))
    };
    is_own(&triple.predicate) || is_own(&triple.object)
}

pub(crate) fn is_timestamp_path(triple: &Triple) -> bool {
    triple.predicate.as_iri().and_then(|iri| iri.strip_prefix(LDES)) == Some("timestampPath")
}

pub(super) fn is_membership(triple: &Triple) -> bool {
    triple.predicate.as_iri().and_then(|iri| iri.strip_prefix(TREE)) == Some("member")
}

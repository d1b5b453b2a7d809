//! Terms as the text that is stored. Unlike their form in memory, this never changes.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Term, View};

/// A term's text and its type: `iri`, `blank`, `triple`, `@` and a language, or a datatype's IRI.
pub(super) fn split(term: &Term) -> (Cow<'_, str>, Cow<'_, str>) {
    match term.view() {
        View::Iri(iri) => (iri.into(), "iri".into()),
        View::Blank(label) => (format!("_:{label}").into(), "blank".into()),
        View::Typed { value, datatype } => (value, datatype.into()),
        View::Tagged { value, language } => (value.into(), format!("@{language}").into()),
        View::Triple(_) => (term.to_string().into(), "triple".into()),
    }
}

/// A 64-bit hash of a term's text, for when [`Term::digest`] would collide too often.
#[inline]
pub(super) fn hash(term: &Term) -> u64 {
    xxh3_64(term.as_iri().map_or_else(|| split(term).0, Cow::Borrowed).as_bytes())
}

/// The inverse of [`split`].
pub(super) fn join(text: &str, kind: &str) -> Term {
    match (kind, kind.strip_prefix('@')) {
        ("iri" | "blank", _) => resource(text),
        (_, Some(language)) => Term::tagged(text, language),
        ("triple", _) if let Ok(term) = text.parse::<oxrdf::Term>() => (&term).into(),
        _ => Term::typed(text, kind),
    }
}

/// An IRI or a blank node, which needs no type beside it.
pub(super) fn resource(text: &str) -> Term {
    text.strip_prefix("_:").map_or_else(|| Term::iri(text), Term::blank)
}

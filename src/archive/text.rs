//! Terms as the text that is stored. Unlike their form in memory, this never changes.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Term, View};

/// What the text of a blank node begins with, and that of no IRI does.
const BLANK: &str = "_:";

/// A term's text and its type: `iri`, `blank`, `triple`, `@` and a language, or a datatype's IRI.
pub(super) fn split(term: &Term) -> (Cow<'_, str>, Cow<'_, str>) {
    match term.view() {
        View::Iri(iri) => (iri.into(), "iri".into()),
        View::Blank(label) => ([BLANK, label].concat().into(), "blank".into()),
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
    text.strip_prefix(BLANK).map_or_else(|| Term::iri(text), Term::blank)
}

/// Appends a term's text if it is a [`resource`], and says whether it is.
#[inline]
pub(super) fn append_resource(term: &Term, out: &mut String) -> bool {
    match (term.as_iri(), term.as_blank()) {
        (Some(iri), _) => out.push_str(iri),
        (_, Some(label)) => out.extend([BLANK, label]),
        _ => return false,
    }
    true
}

/// Whether a term is the [`resource`] of this text.
pub(super) fn is_resource(text: &str, term: &Term) -> bool {
    match text.strip_prefix(BLANK) {
        Some(label) => term.as_blank() == Some(label),
        None => term.as_iri() == Some(text),
    }
}

/// What [`split`] gives for the [`resource`] of this text.
pub(super) fn split_resource(text: &str) -> (Cow<'_, str>, Cow<'_, str>) {
    (text.into(), if text.starts_with(BLANK) { "blank" } else { "iri" }.into())
}

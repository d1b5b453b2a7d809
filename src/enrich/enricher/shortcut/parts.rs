//! Triples that are spelled in terms of the triple which they follow from.

use std::sync::LazyLock;

use crate::model::{Selector, Term, Triple};

/// For a subject, an object that is a resource, and one that is not. No data has such terms.
pub(super) static PLACEHOLDERS: LazyLock<[Term; 3]> =
    LazyLock::new(|| [Term::iri("> subject"), Term::iri("> object"), Term::typed("", "> value")]);

pub(super) type Parts = [Part; 3];

#[derive(Clone, PartialEq)]
pub(super) enum Part {
    Subject,
    Object,
    Constant(Term),
    Anything,
}

impl Part {
    pub(super) fn of(term: &Term) -> Self {
        match PLACEHOLDERS.iter().position(|placeholder| placeholder == term) {
            Some(0) => Self::Subject,
            Some(_) => Self::Object,
            None => Self::Constant(term.pin()),
        }
    }

    #[inline]
    fn get<'a>(&'a self, triple: &'a Triple) -> Option<&'a Term> {
        match self {
            Self::Subject => Some(&triple.subject),
            Self::Object => Some(&triple.object),
            Self::Constant(term) => Some(term),
            Self::Anything => None,
        }
    }
}

#[inline]
pub(super) fn fill<'a>(parts: &'a Parts, triple: &'a Triple) -> Selector<'a> {
    [parts[0].get(triple), parts[1].get(triple), parts[2].get(triple)]
}

#[inline]
pub(super) fn complete([subject, predicate, object]: Selector<'_>) -> Option<Triple> {
    Some(Triple::new(subject?.clone(), predicate?.clone(), object?.clone()))
}

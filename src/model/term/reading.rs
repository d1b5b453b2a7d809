//! Constructors for readers, which hash a text once to look it up and to make its term.

use super::{Kind, Packed, Repr, Term, Xsd, hash, inline};
use crate::model::Timestamp;

/// A text and the hash that its term would have.
#[derive(Clone, Copy)]
pub(crate) struct Hashed<'a> {
    pub(crate) hash: u64,
    text: &'a str,
}

impl<'a> Hashed<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { hash: hash(text), text }
    }

    #[inline]
    pub(crate) fn iri(self) -> Term {
        Term(Packed::new(Repr::Text { kind: Kind::Iri, text: self.text.into() }, |_| self.hash))
    }
}

impl Term {
    /// The literal, if its datatype is one that terms know by name, and so needs no validation.
    #[inline]
    pub(crate) fn of_known_datatype(value: &str, datatype: &str) -> Option<Self> {
        Some(Self::xsd(value, Xsd::from_iri(datatype)?))
    }

    /// The `xsd:decimal` that a cast makes of `text`, if that is spelled plainly.
    #[inline]
    pub(crate) fn of_plain_decimal(text: &str) -> Option<Self> {
        let (mut digits, mut decimals) = inline::decimal(text)?;
        while decimals > 0 && digits % 10 == 0 {
            (digits, decimals) = (digits / 10, decimals - 1);
        }
        Some(Self::new(Repr::Decimal { digits, decimals }))
    }
}

impl Timestamp {
    /// The value of an `xsd:dateTime` in its usual spelling.
    #[inline]
    pub(crate) fn of_plain_text(text: &str) -> Option<Self> {
        Some(Self::parse_plain(text)?.0)
    }
}

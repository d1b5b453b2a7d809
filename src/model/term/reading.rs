//! Constructors for readers, which hash a text once to look it up and to make its term.

use xxhash_rust::xxh3::xxh3_64;

use super::{Kind, Repr, Term, Xsd, inline};
use crate::model::Timestamp;

/// A text and the hash that its term would have.
#[derive(Clone, Copy)]
pub(crate) struct Hashed<'a> {
    pub(crate) hash: u32,
    text: &'a str,
}

impl<'a> Hashed<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { hash: xxh3_64(text.as_bytes()) as u32, text }
    }

    #[inline]
    pub(crate) fn iri(self) -> Term {
        Term(Repr::Text { hash: self.hash, kind: Kind::Iri, text: self.text.into() })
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
        Some(Self(Repr::Decimal { digits, decimals }))
    }

    /// A number that no other term has, if this one is pinned.
    #[inline]
    pub(crate) fn pinned_address(&self) -> Option<usize> {
        match &self.0 {
            Repr::Text { text, .. } if !text.is_empty() => {
                Some(arcstr::ArcStr::as_static(text)?.as_ptr().addr())
            }
            _ => None,
        }
    }
}

impl Timestamp {
    /// The value of an `xsd:dateTime` in its usual spelling.
    #[inline]
    pub(crate) fn of_plain_text(text: &str) -> Option<Self> {
        Some(Self::parse_plain(text)?.0)
    }
}

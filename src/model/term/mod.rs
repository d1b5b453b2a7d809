//! RDF terms that are cheap to copy and compare, and are freed with the last event that uses them.

mod convert;
mod datatype;
mod inline;
mod map;
mod order;
mod pinned;
pub(crate) mod reading;
mod value;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::datatype::Xsd;
pub(crate) use self::map::TermMap;
use super::{Duration, Time, Timestamp, Triple};

/// An RDF term in 16 bytes: an inline value, or a shared string with its hash.
///
/// Every term has one representation, so `==` is RDF term equality, across events and threads, and
/// the spelling is kept: `"007"^^xsd:int` is not `7`. `Display` writes N-Triples, and `Ord` is a
/// total order that agrees with SPARQL's `ORDER BY`.
#[derive(Clone, Eq, Serialize, Deserialize)]
pub struct Term(Repr);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Repr {
    // The hash comes first so that unequal terms differ before their text is fetched.
    Text { hash: u32, kind: Kind, text: ArcStr },
    Boolean(bool),
    Integer(i64),
    Decimal { digits: i64, decimals: u8 },
    DateTime { local: Time, offset: Option<i16>, decimals: u8 },
    Duration(Duration),
    Triple(Arc<Triple>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
enum Kind {
    Iri,
    Blank,
    String,
    /// The text is the value, [`JOINT`] and the language tag.
    Tagged,
    /// The text is the value, [`JOINT`] and the datatype.
    Typed,
    Xsd(Xsd),
}

/// Stands in neither an IRI nor a language tag.
const JOINT: char = '"';

/// The parts of a term.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum View<'a> {
    /// A blank node's label.
    Blank(&'a str),
    /// An IRI.
    Iri(&'a str),
    /// A literal with no language; a plain string has the datatype `xsd:string`.
    Typed {
        /// The lexical form.
        value: Cow<'a, str>,
        /// The datatype's IRI.
        datatype: &'a str,
    },
    /// A string in a language.
    Tagged {
        /// The string.
        value: &'a str,
        /// The language tag, followed by `--ltr` or `--rtl` if it has a direction.
        language: &'a str,
    },
    /// An RDF 1.2 triple term.
    Triple(&'a Triple),
}

impl Term {
    /// An IRI. It is not validated.
    pub fn iri(iri: &str) -> Self {
        Self::text(Kind::Iri, iri)
    }

    /// A blank node. The label is not validated.
    pub fn blank(label: &str) -> Self {
        Self::text(Kind::Blank, label)
    }

    /// An `xsd:string`.
    pub fn string(value: &str) -> Self {
        Self::text(Kind::String, value)
    }

    /// A string with a lower-case language tag, which may end in `--ltr` or `--rtl`.
    pub fn tagged(value: &str, language: &str) -> Self {
        Self::text(Kind::Tagged, &format!("{value}{JOINT}{language}"))
    }

    /// A literal of any datatype, spelled exactly as given.
    pub fn typed(value: &str, datatype: &str) -> Self {
        match Xsd::from_iri(datatype) {
            Some(datatype) => Self::xsd(value, datatype),
            None => Self::text(Kind::Typed, &format!("{value}{JOINT}{datatype}")),
        }
    }

    fn xsd(value: &str, datatype: Xsd) -> Self {
        let inline = match datatype {
            Xsd::String => return Self::string(value),
            Xsd::Boolean => value.parse().ok().map(Repr::Boolean),
            Xsd::Integer => inline::integer(value).map(Repr::Integer),
            Xsd::Decimal => {
                inline::decimal(value).map(|(digits, decimals)| Repr::Decimal { digits, decimals })
            }
            Xsd::DateTime => {
                Timestamp::parse_plain(value).map(|(Timestamp { local, offset }, decimals)| {
                    Repr::DateTime { local, offset, decimals }
                })
            }
            Xsd::DayTimeDuration => {
                Duration::parse_xsd(value).filter(|d| d.to_string() == value).map(Repr::Duration)
            }
            _ => None,
        };
        inline.map_or_else(|| Self::text(Kind::Xsd(datatype), value), Self)
    }

    fn text(kind: Kind, text: &str) -> Self {
        Self(Repr::Text { hash: xxh3_64(text.as_bytes()) as u32, kind, text: text.into() })
    }

    /// Takes the term apart.
    pub fn view(&self) -> View<'_> {
        let spelled = |datatype: Xsd, value: String| View::Typed {
            value: value.into(),
            datatype: datatype.iri(),
        };
        match &self.0 {
            Repr::Text { kind, text, .. } => {
                let parts = || text.rsplit_once(JOINT).unwrap_or((text, ""));
                match kind {
                    Kind::Iri => View::Iri(text),
                    Kind::Blank => View::Blank(text),
                    Kind::String => {
                        View::Typed { value: text.as_str().into(), datatype: Xsd::String.iri() }
                    }
                    Kind::Xsd(datatype) => {
                        View::Typed { value: text.as_str().into(), datatype: datatype.iri() }
                    }
                    Kind::Tagged => {
                        let (value, language) = parts();
                        View::Tagged { value, language }
                    }
                    Kind::Typed => {
                        let (value, datatype) = parts();
                        View::Typed { value: value.into(), datatype }
                    }
                }
            }
            Repr::Boolean(value) => spelled(Xsd::Boolean, value.to_string()),
            Repr::Integer(value) => {
                spelled(Xsd::Integer, itoa::Buffer::new().format(*value).into())
            }
            Repr::Decimal { digits, decimals } => {
                spelled(Xsd::Decimal, inline::spell_decimal(*digits, *decimals))
            }
            &Repr::DateTime { local, offset, decimals } => {
                spelled(Xsd::DateTime, Timestamp { local, offset }.spell(decimals))
            }
            Repr::Duration(value) => spelled(Xsd::DayTimeDuration, value.to_string()),
            Repr::Triple(triple) => View::Triple(triple),
        }
    }

    /// The text of an IRI or a literal, as it was written: SPARQL's `STR`.
    pub fn lexical(&self) -> Option<Cow<'_, str>> {
        match self.view() {
            View::Iri(text) | View::Tagged { value: text, .. } => Some(text.into()),
            View::Typed { value, .. } => Some(value),
            View::Blank(_) | View::Triple(_) => None,
        }
    }

    /// The IRI, if this is one.
    #[inline]
    pub fn as_iri(&self) -> Option<&str> {
        self.text_of(Kind::Iri)
    }

    /// The label, if this is a blank node.
    #[inline]
    pub fn as_blank(&self) -> Option<&str> {
        self.text_of(Kind::Blank)
    }

    /// The value, if this is an `xsd:string`.
    #[inline]
    pub fn as_string(&self) -> Option<&str> {
        self.text_of(Kind::String)
    }

    /// The triple, if this is a triple term.
    pub fn as_triple(&self) -> Option<&Triple> {
        match &self.0 {
            Repr::Triple(triple) => Some(triple),
            _ => None,
        }
    }

    /// Whether this is an IRI or a blank node, and so may be a subject.
    #[inline]
    pub fn is_resource(&self) -> bool {
        matches!(self.0, Repr::Text { kind: Kind::Iri | Kind::Blank, .. })
    }

    /// Whether this is a literal.
    pub fn is_literal(&self) -> bool {
        !self.is_resource() && self.as_triple().is_none()
    }

    #[inline]
    fn text_of(&self, wanted: Kind) -> Option<&str> {
        match &self.0 {
            Repr::Text { kind, text, .. } if *kind == wanted => Some(text),
            _ => None,
        }
    }

    /// A well-mixed hash that is the same in every process and release. Text contributes 32 bits,
    /// which is enough to pick a bucket but not to stand for the term.
    #[inline(always)]
    pub fn digest(&self) -> u64 {
        match self.0 {
            Repr::Text { hash, .. } => mix(1, hash.into()),
            _ => self.digest_of_any(),
        }
    }

    fn digest_of_any(&self) -> u64 {
        match &self.0 {
            Repr::Text { hash, .. } => mix(1, (*hash).into()),
            Repr::Boolean(value) => mix(2, (*value).into()),
            Repr::Integer(value) => mix(3, *value as u64),
            Repr::Decimal { digits, .. } => mix(4, *digits as u64),
            Repr::DateTime { local, .. } => mix(5, local.0 as u64),
            Repr::Duration(value) => mix(6, value.0 as u64),
            Repr::Triple(triple) => triple.digest(),
        }
    }
}

/// Folds `value` into the digest `state`. The order of values matters.
#[inline]
pub fn mix(state: u64, value: u64) -> u64 {
    let input = (state.rotate_left(32) ^ value).wrapping_add(0x2545_f491_4f6c_dd1d);
    let product = u128::from(input) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl PartialEq for Term {
    /// The innermost loop of every join: most terms differ by hash or are the same by address.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (
                Repr::Text { hash, kind, text },
                Repr::Text { hash: other_hash, kind: other_kind, text: other },
            ) => {
                hash == other_hash
                    && kind == other_kind
                    && (ArcStr::ptr_eq(text, other) || text.as_str() == other.as_str())
            }
            (Repr::Text { .. }, _) | (_, Repr::Text { .. }) => false,
            (a, b) => a == b,
        }
    }
}

impl Hash for Term {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

const _: () = assert!(size_of::<Option<Term>>() == 16);

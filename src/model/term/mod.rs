//! RDF terms that are cheap to copy and compare, and are freed with the last event that uses them.

mod convert;
mod datatype;
mod inline;
mod map;
mod order;
mod packed;
mod pinned;
pub(crate) mod reading;
mod repr;
mod value;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64;

use self::datatype::Xsd;
pub(crate) use self::map::TermMap;
use self::packed::Packed;
use self::repr::{Borrowed, JOINT, Kind, Owned, Repr};
use super::{Duration, Timestamp, Triple};

/// An RDF term in 16 bytes: an inline value, or a shared string with its hash.
///
/// Every term has one representation, so `==` is RDF term equality, across events and threads, and
/// the spelling is kept: `"007"^^xsd:int` is not `7`. `Display` writes N-Triples, and `Ord` is a
/// total order that agrees with SPARQL's `ORDER BY`.
#[derive(Clone, PartialEq, Eq)]
pub struct Term(Packed);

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
    #[inline(always)]
    fn new(repr: Owned) -> Self {
        Self(Packed::new(repr, hash))
    }

    #[inline(always)]
    fn repr(&self) -> Borrowed<'_> {
        self.0.unpack()
    }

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

    #[inline]
    fn xsd(value: &str, datatype: Xsd) -> Self {
        let inline = match datatype {
            Xsd::String => return Self::string(value),
            Xsd::Boolean => value.parse::<bool>().ok().map(Self::from),
            Xsd::Integer => inline::integer(value).map(Self::from),
            Xsd::Decimal => inline::decimal(value)
                .map(|(digits, decimals)| Self::new(Repr::Decimal { digits, decimals })),
            Xsd::DateTime => {
                Timestamp::parse_plain(value).map(|(Timestamp { local, offset }, decimals)| {
                    Self::new(Repr::DateTime { local, offset, decimals })
                })
            }
            Xsd::DayTimeDuration => {
                Duration::parse_xsd(value).filter(|d| d.to_string() == value).map(Self::from)
            }
            _ => None,
        };
        inline.unwrap_or_else(|| Self::text(Kind::Xsd(datatype), value))
    }

    fn text(kind: Kind, text: &str) -> Self {
        // The copy has only just been written, so the original is quicker to read.
        Self(Packed::new(Repr::Text { kind, text: text.into() }, |_| hash(text)))
    }

    /// Takes the term apart.
    pub fn view(&self) -> View<'_> {
        let spelled = |datatype: Xsd, value: String| View::Typed {
            value: value.into(),
            datatype: datatype.iri(),
        };
        match self.repr() {
            Repr::Text { kind, text } => {
                let parts = || text.rsplit_once(JOINT).unwrap_or((text, ""));
                match kind {
                    Kind::Iri => View::Iri(text),
                    Kind::Blank => View::Blank(text),
                    Kind::String => View::Typed { value: text.into(), datatype: Xsd::String.iri() },
                    Kind::Xsd(datatype) => {
                        View::Typed { value: text.into(), datatype: datatype.iri() }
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
            Repr::Integer(value) => spelled(Xsd::Integer, itoa::Buffer::new().format(value).into()),
            Repr::Decimal { digits, decimals } => {
                spelled(Xsd::Decimal, inline::spell_decimal(digits, decimals))
            }
            Repr::DateTime { local, offset, decimals } => {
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
        match self.repr() {
            Repr::Triple(triple) => Some(triple),
            _ => None,
        }
    }

    /// Whether this is an IRI or a blank node, and so may be a subject.
    #[inline]
    pub fn is_resource(&self) -> bool {
        self.0.is(Kind::Iri) || self.0.is(Kind::Blank)
    }

    /// Whether this is a literal.
    pub fn is_literal(&self) -> bool {
        !self.is_resource() && self.as_triple().is_none()
    }

    #[inline]
    fn text_of(&self, wanted: Kind) -> Option<&str> {
        if self.0.is(wanted) { self.0.text() } else { None }
    }

    /// A hash that is the same in every process and release. It picks a bucket, and does not stand
    /// for the term. Only its upper 16 and lower 40 bits are well mixed.
    #[inline(always)]
    pub fn digest(&self) -> u64 {
        self.0.digest()
    }
}

#[inline(always)]
fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// Folds `value` into the digest `state`. The order of values matters.
#[inline]
pub fn mix(state: u64, value: u64) -> u64 {
    let input = (state.rotate_left(32) ^ value).wrapping_add(0x2545_f491_4f6c_dd1d);
    let product = u128::from(input) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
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

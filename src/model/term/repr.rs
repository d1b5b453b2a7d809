//! What a term is made of, as it is built, taken apart and serialised.

use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Term, Xsd};
use crate::model::{Duration, Time, Triple};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Repr<S, T> {
    Text { kind: Kind, text: S },
    Boolean(bool),
    Integer(i64),
    Decimal { digits: i64, decimals: u8 },
    DateTime { local: Time, offset: Option<i16>, decimals: u8 },
    Duration(Duration),
    Triple(T),
}

pub(super) type Owned = Repr<ArcStr, Arc<Triple>>;
pub(super) type Borrowed<'a> = Repr<&'a str, &'a Triple>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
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
pub(super) const JOINT: char = '"';

impl Serialize for Term {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.repr().serialize(out)
    }
}

impl<'a> Deserialize<'a> for Term {
    fn deserialize<D: Deserializer<'a>>(input: D) -> Result<Self, D::Error> {
        Owned::deserialize(input).map(Self::new)
    }
}

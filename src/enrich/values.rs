//! The values that literals stand for in OWL 2 RL's datatypes.

use oxsdatatypes::Decimal;

use crate::model::vocab::{rdf, rdfs, xsd};
use crate::model::{Number, Term, Time, View};

/// In OWL, floats, doubles and decimals are three separate sets of values.
#[derive(PartialEq)]
enum Value {
    Decimal(Decimal),
    Float(u32),
    Double(u64),
    Boolean(bool),
    Time(Time, Option<i16>),
    String(String),
    Tagged(Term),
    /// A spelling that its own datatype does not allow.
    Malformed,
}

enum Datatype {
    Literal,
    Decimal,
    Integer(i128, i128),
    Float,
    Double,
    Boolean,
    Time { zoned: bool },
    String,
    Tagged,
    Plain,
}

impl Datatype {
    fn of(iri: &str) -> Option<Self> {
        let between = |least: i64, most: u64| Self::Integer(least.into(), most.into());
        let Some(name) = iri.strip_prefix(xsd::NAMESPACE) else {
            return match (iri.strip_prefix(rdf::NAMESPACE), iri.strip_prefix(rdfs::NAMESPACE)) {
                (Some("langString"), _) => Some(Self::Tagged),
                (Some("PlainLiteral"), _) => Some(Self::Plain),
                (_, Some("Literal")) => Some(Self::Literal),
                _ => None,
            };
        };
        Some(match name {
            "decimal" => Self::Decimal,
            "integer" => Self::Integer(i128::MIN, i128::MAX),
            "nonNegativeInteger" => Self::Integer(0, i128::MAX),
            "positiveInteger" => Self::Integer(1, i128::MAX),
            "nonPositiveInteger" => Self::Integer(i128::MIN, 0),
            "negativeInteger" => Self::Integer(i128::MIN, -1),
            "long" => between(i64::MIN, i64::MAX as u64),
            "int" => between(i32::MIN.into(), i32::MAX as u64),
            "short" => between(i16::MIN.into(), i16::MAX as u64),
            "byte" => between(i8::MIN.into(), i8::MAX as u64),
            "unsignedLong" => between(0, u64::MAX),
            "unsignedInt" => between(0, u32::MAX.into()),
            "unsignedShort" => between(0, u16::MAX.into()),
            "unsignedByte" => between(0, u8::MAX.into()),
            "float" => Self::Float,
            "double" => Self::Double,
            "boolean" => Self::Boolean,
            "dateTime" => Self::Time { zoned: false },
            "dateTimeStamp" => Self::Time { zoned: true },
            "string" => Self::String,
            _ => return None,
        })
    }

    fn has(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Integer(least, most), Value::Decimal(value)) => {
                let (units, one) = (i128::from_be_bytes(value.to_be_bytes()), 10_i128.pow(18));
                units % one == 0 && (*least..=*most).contains(&(units / one))
            }
            (Self::Time { zoned }, Value::Time(_, offset)) => !zoned || offset.is_some(),
            (_, Value::Malformed) => false,
            (Self::Literal, _)
            | (Self::Decimal, Value::Decimal(_))
            | (Self::Float, Value::Float(_))
            | (Self::Double, Value::Double(_))
            | (Self::Boolean, Value::Boolean(_))
            | (Self::String | Self::Plain, Value::String(_))
            | (Self::Tagged | Self::Plain, Value::Tagged(_)) => true,
            _ => false,
        }
    }
}

impl Value {
    /// `None` for a resource, and for a literal whose value is not known.
    fn of(term: &Term) -> Option<Self> {
        if let Some(time) = term.as_timestamp() {
            return Some(Self::Time(time.time(), time.offset));
        }
        Some(match term.as_number() {
            Some(Number::Integer(value)) => Self::Decimal(value.into()),
            Some(Number::Decimal(value)) => Self::Decimal(value),
            Some(Number::Float(value)) => Self::Float(value.to_bits()),
            Some(Number::Double(value)) => Self::Double(value.to_bits()),
            None => match term.view() {
                View::Tagged { .. } => Self::Tagged(term.clone()),
                View::Typed { value, datatype } => match Datatype::of(datatype)? {
                    Datatype::String => Self::String(value.into()),
                    Datatype::Boolean => term.as_boolean().map_or(Self::Malformed, Self::Boolean),
                    // A number that is too long to hold is well-formed all the same.
                    Datatype::Decimal | Datatype::Integer(..) if value.len() > 18 => return None,
                    Datatype::Plain | Datatype::Literal => return None,
                    _ => Self::Malformed,
                },
                _ => return None,
            },
        })
    }
}

/// Whether the term names a datatype whose values are known.
pub(super) fn is_datatype(term: &Term) -> bool {
    term.as_iri().and_then(Datatype::of).is_some()
}

/// Whether a literal's value is in a datatype, if that is known.
pub(super) fn is_inside(literal: &Term, datatype: &Term) -> Option<bool> {
    match Datatype::of(datatype.as_iri()?)? {
        Datatype::Literal => {
            literal.is_literal().then(|| Value::of(literal) != Some(Value::Malformed))
        }
        datatype => Some(datatype.has(&Value::of(literal)?)),
    }
}

/// Whether two literals have the same value, if that is known.
pub(super) fn are_same(a: &Term, b: &Term) -> Option<bool> {
    if a == b {
        return Some(true);
    }
    match (Value::of(a)?, Value::of(b)?) {
        (Value::Malformed, _) | (_, Value::Malformed) => None,
        (Value::Time(a, zone), Value::Time(b, other)) => {
            (zone.is_some() == other.is_some()).then_some(a == b)
        }
        (a, b) => Some(a == b),
    }
}

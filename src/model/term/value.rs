//! Between literals and the values that they stand for.

use std::sync::Arc;

use oxsdatatypes::{Boolean, Decimal, Double, Float};

use super::{Kind, Repr, Term, Xsd};
use crate::model::{Duration, Number, Time, Timestamp, Triple};

impl Term {
    /// The value, if this is a well-formed numeric literal.
    #[inline]
    pub fn as_number(&self) -> Option<Number> {
        self.as_exact_integer().map(Number::Integer).or_else(|| self.as_other_number())
    }

    /// An inline `xsd:integer`, which is the commonest number and the quickest to get.
    #[inline(always)]
    pub(crate) fn as_exact_integer(&self) -> Option<i64> {
        self.0.integer()
    }

    fn as_other_number(&self) -> Option<Number> {
        match self.repr() {
            Repr::Decimal { digits, decimals } => {
                let units = i128::from(digits) * i128::from(10_i64.pow(18 - u32::from(decimals)));
                Some(Number::Decimal(Decimal::from_be_bytes(units.to_be_bytes())))
            }
            Repr::Text { kind: Kind::Xsd(datatype), text } => parse_number(text, datatype),
            _ => None,
        }
    }

    /// The value, if this is a well-formed `xsd:boolean`.
    pub fn as_boolean(&self) -> Option<bool> {
        match self.repr() {
            Repr::Boolean(value) => Some(value),
            _ => Some(self.text_of(Kind::Xsd(Xsd::Boolean))?.parse::<Boolean>().ok()?.into()),
        }
    }

    /// The value to the microsecond, if this is an `xsd:dateTime` or `xsd:dateTimeStamp`.
    #[inline]
    pub fn as_timestamp(&self) -> Option<Timestamp> {
        match self.repr() {
            Repr::Text { kind: Kind::Xsd(Xsd::DateTime | Xsd::DateTimeStamp), text } => {
                Timestamp::parse(text)
            }
            _ => self.as_exact_timestamp(),
        }
    }

    /// The value to the microsecond, if this is a duration with no years or months.
    pub fn as_duration(&self) -> Option<Duration> {
        match self.repr() {
            Repr::Text { kind: Kind::Xsd(Xsd::Duration | Xsd::DayTimeDuration), text } => {
                Duration::parse_xsd(text)
            }
            _ => self.as_exact_duration(),
        }
    }

    /// A hash that is the same for terms that are `=`. `None` for the few that have no such hash,
    /// such as a large `xsd:float`, which equals whatever rounds to it.
    #[inline]
    pub(crate) fn digest_of_value(&self) -> Option<u64> {
        if self.is_resource() || self.0.is(Kind::String) || self.0.is(Kind::Tagged) {
            return Some(self.digest());
        }
        match self.as_number() {
            Some(number) => number.digest(),
            None => (self.as_timestamp().or_else(|| self.as_start_of_day()).map(|at| at.time().0))
                .or_else(|| Some(self.as_duration()?.0))
                .or_else(|| self.as_boolean().map(i64::from))
                .map(i64::cast_unsigned),
        }
    }

    fn as_start_of_day(&self) -> Option<Timestamp> {
        let (day, zone) = self.text_of(Kind::Xsd(Xsd::Date))?.split_at_checked(10)?;
        Timestamp::parse(&format!("{day}T00:00:00{zone}"))
    }

    /// An inline `xsd:dateTime`, which is sure to have no digits past the microsecond.
    #[inline]
    pub(crate) fn as_exact_timestamp(&self) -> Option<Timestamp> {
        match self.repr() {
            Repr::DateTime { local, offset, .. } => Some(Timestamp { local, offset }),
            _ => None,
        }
    }

    /// An inline `xsd:dayTimeDuration`, which is sure to have no digits past the microsecond.
    #[inline]
    pub(crate) fn as_exact_duration(&self) -> Option<Duration> {
        match self.repr() {
            Repr::Duration(value) => Some(value),
            _ => None,
        }
    }
}

fn parse_number(text: &str, datatype: Xsd) -> Option<Number> {
    match datatype {
        Xsd::Decimal => text.parse().ok().map(Number::Decimal),
        Xsd::Float => text.parse().ok().map(Number::Float),
        Xsd::Double => text.parse().ok().map(Number::Double),
        _ if datatype.is_integer() => text.parse().ok().map(Number::Integer),
        _ => None,
    }
}

impl From<Number> for Term {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => value.into(),
            Number::Decimal(value) => Self::xsd(&value.to_string(), Xsd::Decimal),
            Number::Float(value) => Self::xsd(&Float::from(value).to_string(), Xsd::Float),
            Number::Double(value) => Self::xsd(&Double::from(value).to_string(), Xsd::Double),
        }
    }
}

impl From<bool> for Term {
    #[inline]
    fn from(value: bool) -> Self {
        Self::new(Repr::Boolean(value))
    }
}

impl From<i64> for Term {
    #[inline]
    fn from(value: i64) -> Self {
        Self::new(Repr::Integer(value))
    }
}

impl From<f64> for Term {
    fn from(value: f64) -> Self {
        Number::Double(value).into()
    }
}

impl From<Timestamp> for Term {
    fn from(value: Timestamp) -> Self {
        if !value.is_plain() {
            return Self::xsd(&value.to_string(), Xsd::DateTime);
        }
        Self::new(Repr::DateTime {
            local: value.local,
            offset: value.offset,
            decimals: value.decimals(),
        })
    }
}

impl From<Time> for Term {
    fn from(value: Time) -> Self {
        Timestamp::from(value).into()
    }
}

impl From<Duration> for Term {
    #[inline]
    fn from(value: Duration) -> Self {
        Self::new(Repr::Duration(value))
    }
}

impl From<Triple> for Term {
    fn from(triple: Triple) -> Self {
        Self::new(Repr::Triple(Arc::new(triple)))
    }
}

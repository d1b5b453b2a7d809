//! A total order on terms.

use std::cmp::Ordering;

use oxsdatatypes::Decimal;

use super::Term;
use crate::model::{Duration, Number, Time};

/// Terms of different kinds order by kind, so the order stays transitive over mixed values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Resource,
    Boolean(bool),
    /// The nearest double, as an integer that sorts alike; then the exact value, if there is one.
    Number(i64, Option<Decimal>),
    Time(Time),
    Duration(Duration),
    Other,
}

impl Rank {
    fn of(term: &Term) -> Self {
        if term.is_resource() {
            return Self::Resource;
        }
        (term.as_number().map(Self::of_number))
            .or_else(|| Some(Self::Time(term.as_timestamp()?.time())))
            .or_else(|| term.as_duration().map(Self::Duration))
            .or_else(|| term.as_boolean().map(Self::Boolean))
            .unwrap_or(Self::Other)
    }

    fn of_number(number: Number) -> Self {
        let exact = match number {
            Number::Integer(value) => Some(value.into()),
            Number::Decimal(value) => Some(value),
            Number::Float(_) | Number::Double(_) => None,
        };
        let bits = number.to_f64().to_bits() as i64;
        Self::Number(if bits < 0 { bits ^ i64::MAX } else { bits }, exact)
    }
}

impl Ord for Term {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Some(a), Some(b)) = (self.as_exact_integer(), other.as_exact_integer()) {
            return a.cmp(&b);
        }
        if self == other {
            return Ordering::Equal;
        }
        Rank::of(self).cmp(&Rank::of(other)).then_with(|| self.view().cmp(&other.view()))
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Term {
    /// Like `cmp`, but spellings of one number or time tie, so that a later sort key decides.
    pub fn cmp_by_value(&self, other: &Self) -> Ordering {
        match (Rank::of(self), Rank::of(other)) {
            (Rank::Resource, Rank::Resource) | (Rank::Other, Rank::Other) => {
                self.view().cmp(&other.view())
            }
            (a, b) => a.cmp(&b),
        }
    }
}

//! SPARQL's numbers, with its rules for promotion.

use std::cmp::Ordering;

use oxsdatatypes::{Decimal, Double, Float};
use serde::{Deserialize, Serialize};

use super::decimal;

/// The value of a numeric literal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Number {
    /// `xsd:integer` and the types derived from it.
    Integer(i64),
    /// `xsd:decimal`, to 18 places.
    Decimal(#[serde(with = "decimal_bytes")] Decimal),
    /// `xsd:float`.
    Float(f32),
    /// `xsd:double`.
    Double(f64),
}

/// An arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
}

/// Two numbers brought to one type.
enum Pair {
    Integer(i64, i64),
    Decimal(Decimal, Decimal),
    Float(f32, f32),
    Double(f64, f64),
}

impl Number {
    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Decimal(value) => Double::from(value).into(),
            Self::Float(value) => value.into(),
            Self::Double(value) => value,
        }
    }

    /// A hash that is the same for numbers that compare as equal. A float equals whatever rounds to
    /// it, so all are rounded, as far as floats tell integers apart. Larger floats have no hash.
    #[inline]
    pub(crate) fn digest(self) -> Option<u64> {
        const EXACT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
        let value = self.to_f64();
        match self {
            // Adding zero turns -0 into 0, which it equals.
            _ if (value as f32).abs() < EXACT => Some((value as f32 + 0.).to_bits().into()),
            Self::Float(_) => None,
            _ => Some(value.to_bits()),
        }
    }

    fn to_f32(self) -> f32 {
        match self {
            Self::Integer(value) => value as f32,
            Self::Decimal(value) => Float::from(value).into(),
            Self::Float(value) => value,
            Self::Double(value) => value as f32,
        }
    }

    #[inline]
    fn promote(self, other: Self) -> Pair {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Pair::Integer(a, b),
            (Self::Integer(a), Self::Decimal(b)) => Pair::Decimal(a.into(), b),
            (Self::Decimal(a), Self::Integer(b)) => Pair::Decimal(a, b.into()),
            (Self::Decimal(a), Self::Decimal(b)) => Pair::Decimal(a, b),
            (Self::Double(_), _) | (_, Self::Double(_)) => {
                Pair::Double(self.to_f64(), other.to_f64())
            }
            _ => Pair::Float(self.to_f32(), other.to_f32()),
        }
    }

    /// Compares by value; `None` if either is NaN.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.promote(other) {
            Pair::Integer(a, b) => a.partial_cmp(&b),
            Pair::Decimal(a, b) => a.partial_cmp(&b),
            Pair::Float(a, b) => a.partial_cmp(&b),
            Pair::Double(a, b) => a.partial_cmp(&b),
        }
    }

    /// Computes `self operator other`; `None` on overflow or an exact division by zero.
    pub fn apply(self, operator: Operator, other: Self) -> Option<Self> {
        use Operator::{Add, Divide, Multiply, Subtract};
        let floating = |a: f64, b: f64| match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
        };
        Some(match (self.promote(other), operator) {
            (Pair::Integer(a, b), Add) => Self::Integer(a.checked_add(b)?),
            (Pair::Integer(a, b), Subtract) => Self::Integer(a.checked_sub(b)?),
            (Pair::Integer(a, b), Multiply) => Self::Integer(a.checked_mul(b)?),
            (Pair::Integer(a, b), Divide) => Self::Decimal(Decimal::from(a).checked_div(b)?),
            (Pair::Decimal(a, b), Add) => Self::Decimal(a.checked_add(b)?),
            (Pair::Decimal(a, b), Subtract) => Self::Decimal(a.checked_sub(b)?),
            (Pair::Decimal(a, b), Multiply) => Self::Decimal(decimal::multiply(a, b)?),
            (Pair::Decimal(a, b), Divide) => Self::Decimal(decimal::divide(a, b)?),
            // Rounding a double result to single precision is exact for these four operators.
            (Pair::Float(a, b), _) => Self::Float(floating(a.into(), b.into()) as f32),
            (Pair::Double(a, b), _) => Self::Double(floating(a, b)),
        })
    }

    /// The number with the other sign.
    pub fn negate(self) -> Option<Self> {
        Some(match self {
            Self::Integer(value) => Self::Integer(value.checked_neg()?),
            Self::Decimal(value) => Self::Decimal(value.checked_neg()?),
            Self::Float(value) => Self::Float(-value),
            Self::Double(value) => Self::Double(-value),
        })
    }

    /// The effective boolean value: neither zero nor NaN.
    pub fn is_true(self) -> bool {
        self.compare(Self::Integer(0)).is_some_and(Ordering::is_ne)
    }
}

mod decimal_bytes {
    use oxsdatatypes::Decimal;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &Decimal, out: S) -> Result<S::Ok, S::Error> {
        value.to_be_bytes().serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Decimal, D::Error> {
        Deserialize::deserialize(input).map(Decimal::from_be_bytes)
    }
}

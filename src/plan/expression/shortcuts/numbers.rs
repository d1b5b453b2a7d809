//! Rounding, and casts to numbers.

use oxrdf::vocab::xsd;
use oxsdatatypes::{Decimal, Double, Integer};
use spargebra::algebra::Function;

use super::Shortcut;
use crate::model::{Number, Term};

/// A shortcut from a number to a number, which need not be spelled on the way.
pub(in crate::plan) type Numeric = fn(Number) -> Option<Number>;

pub(in crate::plan) fn numeric(function: &Function) -> Option<Numeric> {
    Some(match function {
        Function::Abs => {
            |number| if number.to_f64().is_sign_negative() { number.negate() } else { Some(number) }
        }
        Function::Ceil => |number| round(number, Decimal::checked_ceil, Double::ceil),
        Function::Floor => |number| round(number, Decimal::checked_floor, Double::floor),
        Function::Round => |number| round(number, Decimal::checked_round, Double::round),
        Function::Custom(name) if *name == xsd::DOUBLE => {
            |number| Some(Number::Double(number.to_f64()))
        }
        Function::Custom(name) if *name == xsd::INTEGER => |number| {
            let whole = match number {
                Number::Integer(_) => return Some(number),
                Number::Decimal(value) => Integer::try_from(value).ok()?,
                Number::Double(value) => Integer::try_from(Double::from(value)).ok()?,
                Number::Float(_) => return None,
            };
            Some(Number::Integer(whole.into()))
        },
        Function::Custom(name) if *name == xsd::DECIMAL => |number| match number {
            Number::Integer(value) => Some(Number::Decimal(value.into())),
            Number::Decimal(_) => Some(number),
            Number::Double(value) => {
                Decimal::try_from(Double::from(value)).ok().map(Number::Decimal)
            }
            Number::Float(_) => None,
        },
        _ => return None,
    })
}

fn round(
    number: Number,
    exactly: fn(Decimal) -> Option<Decimal>,
    nearly: fn(Double) -> Double,
) -> Option<Number> {
    match number {
        Number::Integer(_) => Some(number),
        Number::Decimal(value) => exactly(value).map(Number::Decimal),
        Number::Double(value) => Some(Number::Double(nearly(value.into()).into())),
        Number::Float(value) => {
            Some(Number::Float(f64::from(nearly(f64::from(value).into())) as f32))
        }
    }
}

/// The casts of strings.
pub(super) fn of(function: &Function) -> Option<Shortcut> {
    let Function::Custom(name) = function else { return None };
    Some(match name.as_ref() {
        xsd::INTEGER => |terms| terms[0].as_string()?.parse::<i64>().ok().map(Term::from),
        xsd::DECIMAL => |terms| Some(Number::Decimal(terms[0].as_string()?.parse().ok()?).into()),
        xsd::FLOAT => |terms| Some(Number::Float(terms[0].as_string()?.parse().ok()?).into()),
        xsd::DOUBLE => |terms| terms[0].as_string()?.parse::<f64>().ok().map(Term::from),
        _ => return None,
    })
}

//! The everyday cases of the functions that run on every event. A call into Oxigraph costs several
//! times as much as all else that happens to an event.

use chrono::{Datelike, NaiveDateTime, Timelike};
use oxrdf::vocab::xsd;
use smallvec::SmallVec;
use spargebra::algebra::Function;

use crate::model::{Number, Term, View};

/// Gives the library's answer, or `None` to have the library asked.
pub(super) type Shortcut = fn(&[Term]) -> Option<Term>;

pub(super) fn of(function: &Function) -> Option<Shortcut> {
    Some(match function {
        Function::IsIri => |terms| Some(terms[0].as_iri().is_some().into()),
        Function::IsBlank => |terms| Some(terms[0].as_blank().is_some().into()),
        Function::IsLiteral => |terms| Some(terms[0].is_literal().into()),
        Function::IsNumeric => |terms| Some(terms[0].as_number().is_some().into()),
        Function::Str => |terms| Some(Term::string(&terms[0].lexical()?)),
        Function::Lang => |terms| match terms[0].view() {
            View::Tagged { language, .. } => language.split("--").next().map(Term::string),
            _ => terms[0].is_literal().then(|| Term::string("")),
        },
        Function::Contains => {
            |terms| Some(terms[0].as_string()?.contains(terms[1].as_string()?).into())
        }
        Function::StrStarts => {
            |terms| Some(terms[0].as_string()?.starts_with(terms[1].as_string()?).into())
        }
        Function::StrEnds => {
            |terms| Some(terms[0].as_string()?.ends_with(terms[1].as_string()?).into())
        }
        Function::StrBefore => |terms| Some(Term::string(split(terms)?.0)),
        Function::StrAfter => |terms| Some(Term::string(split(terms)?.1)),
        Function::StrLen => |terms| Some((terms[0].as_string()?.chars().count() as i64).into()),
        Function::LCase => |terms| Some(Term::string(&terms[0].as_string()?.to_lowercase())),
        Function::UCase => |terms| Some(Term::string(&terms[0].as_string()?.to_uppercase())),
        Function::Concat => |terms| {
            Some(Term::string(
                &terms.iter().map(Term::as_string).collect::<Option<SmallVec<[_; 8]>>>()?.concat(),
            ))
        },
        Function::EncodeForUri => |terms| {
            let unreserved = |c: u8| c.is_ascii_alphanumeric() || b"-_.~".contains(&c);
            terms[0].as_string()?.bytes().all(unreserved).then(|| terms[0].clone())
        },
        Function::Abs => |terms| match terms[0].as_number()? {
            number if number.to_f64().is_sign_negative() => number.negate().map(Term::from),
            number => Some(number.into()),
        },
        Function::Year => |terms| field(terms, |at| at.year().into()),
        Function::Month => |terms| field(terms, |at| at.month().into()),
        Function::Day => |terms| field(terms, |at| at.day().into()),
        Function::Hours => |terms| field(terms, |at| at.hour().into()),
        Function::Minutes => |terms| field(terms, |at| at.minute().into()),
        Function::Custom(name) if *name == xsd::INTEGER => {
            |terms| terms[0].as_string()?.parse::<i64>().ok().map(Term::from)
        }
        Function::Custom(name) if *name == xsd::DECIMAL => {
            |terms| Some(Number::Decimal(terms[0].as_string()?.parse().ok()?).into())
        }
        Function::Custom(name) if *name == xsd::DOUBLE => |terms| match terms[0].as_string() {
            Some(text) => text.parse::<f64>().ok().map(Term::from),
            None => Some(terms[0].as_number()?.to_f64().into()),
        },
        Function::Custom(name) if *name == xsd::DATE_TIME => |terms| {
            let time = terms[0]
                .as_string()
                .map_or(terms[0].clone(), |text| Term::typed(text, xsd::DATE_TIME.as_str()));
            time.as_exact_timestamp().map(Term::from)
        },
        _ => return None,
    })
}

pub(super) fn negate(terms: &[Term]) -> Option<Term> {
    terms[0].as_number()?.negate().map(Term::from)
}

fn split(terms: &[Term]) -> Option<(&str, &str)> {
    Some(terms[0].as_string()?.split_once(terms[1].as_string()?).unwrap_or_default())
}

fn field(terms: &[Term], field: fn(NaiveDateTime) -> i64) -> Option<Term> {
    let local = terms[0].as_exact_timestamp()?.local;
    Some(field(chrono::DateTime::from_timestamp_micros(local.0)?.naive_utc()).into())
}

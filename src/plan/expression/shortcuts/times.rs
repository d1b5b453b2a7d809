//! The parts of an `xsd:dateTime`.

use chrono::{Datelike, NaiveDateTime, Timelike};
use oxrdf::vocab::xsd;
use spargebra::algebra::Function;

use super::Shortcut;
use crate::model::{Duration, Number, Term};

pub(super) fn of(function: &Function) -> Option<Shortcut> {
    Some(match function {
        Function::Year => |terms| field(terms, |at| at.year().into()),
        Function::Month => |terms| field(terms, |at| at.month().into()),
        Function::Day => |terms| field(terms, |at| at.day().into()),
        Function::Hours => |terms| field(terms, |at| at.hour().into()),
        Function::Minutes => |terms| field(terms, |at| at.minute().into()),
        Function::Seconds => |terms| {
            let micros = terms[0].as_exact_timestamp()?.local.0.rem_euclid(Duration::seconds(60).0);
            Some(Number::Decimal(Duration(micros).as_seconds()).into())
        },
        Function::Timezone => |terms| {
            Some(Duration::seconds(60 * i64::from(terms[0].as_exact_timestamp()?.offset?)).into())
        },
        Function::Tz => |terms| parts(terms, |[.., zone]| Term::string(zone)),
        Function::Custom(name) if *name == xsd::DATE => |terms| {
            parts(terms, |[date, _, zone]| Term::typed(&[date, zone].concat(), xsd::DATE.as_str()))
        },
        Function::Custom(name) if *name == xsd::TIME => |terms| {
            parts(terms, |[_, time, zone]| Term::typed(&[time, zone].concat(), xsd::TIME.as_str()))
        },
        Function::Custom(name) if *name == xsd::DATE_TIME => |terms| {
            let typed = |text| Term::typed(text, xsd::DATE_TIME.as_str());
            terms[0]
                .as_string()
                .map_or(terms[0].clone(), typed)
                .as_exact_timestamp()
                .map(Term::from)
        },
        _ => return None,
    })
}

fn field(terms: &[Term], field: fn(NaiveDateTime) -> i64) -> Option<Term> {
    let local = terms[0].as_exact_timestamp()?.local;
    Some(field(chrono::DateTime::from_timestamp_micros(local.0)?.naive_utc()).into())
}

/// Makes a term of the date, the time of day and the zone, in their canonical spelling.
fn parts(terms: &[Term], make: fn([&str; 3]) -> Term) -> Option<Term> {
    let time = Term::from(terms[0].as_exact_timestamp()?);
    let text = time.lexical()?;
    let (date, rest) = text.split_once('T')?;
    let (time, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    Some(make([date, time, zone]))
}

//! The everyday cases of SPARQL's functions. A call into Oxigraph costs several times as much as
//! all else that happens to an event.

mod numbers;
mod strings;
mod times;

use oxrdf::vocab::xsd;
use spargebra::algebra::Function;

pub(super) use self::numbers::{Numeric, numeric};
pub(super) use self::strings::{like, text};
use crate::model::{Number, Term, View, vocab};

/// Gives the library's answer, or `None` to have the library asked.
pub(super) type Shortcut = fn(&[Term]) -> Option<Term>;

pub(super) fn of(function: &Function) -> Option<Shortcut> {
    Some(match function {
        Function::IsIri => |terms| Some(terms[0].as_iri().is_some().into()),
        Function::IsBlank => |terms| Some(terms[0].as_blank().is_some().into()),
        Function::IsLiteral => |terms| Some(terms[0].is_literal().into()),
        Function::IsNumeric => |terms| Some(terms[0].as_number().is_some().into()),
        Function::Str => |terms| Some(Term::string(&terms[0].lexical()?)),
        Function::Datatype => |terms| datatype(&terms[0]).map(Term::iri),
        Function::StrDt => |terms| typed(terms[0].as_string()?, terms[1].as_iri()?),
        _ => return strings::of(function).or(numbers::of(function)).or(times::of(function)),
    })
}

/// The library gives the primitive type of a value, so `xsd:integer` for an `xsd:int`.
fn datatype(term: &Term) -> Option<&str> {
    let known = match term.as_number() {
        Some(Number::Integer(_)) => xsd::INTEGER,
        Some(Number::Decimal(_)) => xsd::DECIMAL,
        Some(Number::Float(_)) => xsd::FLOAT,
        Some(Number::Double(_)) => xsd::DOUBLE,
        None if term.as_string().is_some() => xsd::STRING,
        None if term.as_boolean().is_some() => xsd::BOOLEAN,
        None if term.as_exact_timestamp().is_some() => xsd::DATE_TIME,
        None => {
            let View::Typed { datatype, .. } = term.view() else { return None };
            return is_foreign(datatype).then_some(datatype);
        }
    };
    Some(known.as_str())
}

/// The library spells a value that it knows in its own way.
fn typed(value: &str, datatype: &str) -> Option<Term> {
    let term = Term::typed(value, datatype);
    (term.as_number().map(Term::from))
        .or_else(|| term.as_exact_timestamp().map(Term::from))
        .or_else(|| (term.as_string().is_some() || is_foreign(datatype)).then_some(term))
}

fn is_foreign(datatype: &str) -> bool {
    let namespaces = ["http://www.w3.org/2001/XMLSchema#", vocab::rdf::NAMESPACE];
    !namespaces.iter().any(|namespace| datatype.starts_with(namespace))
}

//! The everyday cases of SPARQL's functions. A call into Oxigraph costs several times as much as
//! all else that happens to an event.

mod numbers;
mod strings;
mod times;

use spargebra::algebra::Function;

pub(super) use self::numbers::{Numeric, numeric};
pub(super) use self::strings::{like, text};
use crate::model::{Term, View};

/// Gives the answer, or `None` to have the library asked.
pub(super) type Shortcut = fn(&[Term]) -> Option<Term>;

pub(super) fn of(function: &Function) -> Option<Shortcut> {
    Some(match function {
        Function::IsIri => |terms| Some(terms[0].as_iri().is_some().into()),
        Function::IsBlank => |terms| Some(terms[0].as_blank().is_some().into()),
        Function::IsLiteral => |terms| Some(terms[0].is_literal().into()),
        Function::IsNumeric => |terms| Some(terms[0].as_number().is_some().into()),
        Function::Str => |terms| Some(Term::string(&terms[0].lexical()?)),
        Function::Datatype => |terms| datatype(&terms[0]),
        _ => return strings::of(function).or(numbers::of(function)).or(times::of(function)),
    })
}

/// The library knows only values, so it would take an `xsd:int` for an `xsd:integer`.
fn datatype(term: &Term) -> Option<Term> {
    let View::Typed { datatype, .. } = term.view() else { return None };
    Some(Term::iri(datatype))
}

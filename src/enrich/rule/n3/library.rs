//! The functions that N3's built-ins need and SPARQL lacks.

use oxrdf::vocab::xsd;

use crate::enrich::values;
use crate::model::{Number, Operator, Term, View};
use crate::plan::Functions;

/// The namespace in which they are registered.
pub(in crate::enrich) const PRIVATE: &str = "urn:fyke:n3:";

type Real = fn(f64) -> f64;

/// Each function of a real number, with its inverse.
pub(super) const REAL: [(&str, &str, Real, Real); 7] = [
    ("sin", "asin", f64::sin, f64::asin),
    ("cos", "acos", f64::cos, f64::acos),
    ("tan", "atan", f64::tan, f64::atan),
    ("sinh", "asinh", f64::sinh, f64::asinh),
    ("cosh", "acosh", f64::cosh, f64::acosh),
    ("tanh", "atanh", f64::tanh, f64::atanh),
    ("degrees", "radians", f64::to_degrees, f64::to_radians),
];

pub(in crate::enrich) fn register(functions: Functions) -> Functions {
    type Body = fn(&[Term]) -> Option<Term>;
    let bodies: [(&str, Body); 10] = [
        ("number", |all| to_number(all.first()?)),
        ("text", |all| to_text(all.first()?)),
        ("max", |all| all.iter().max().cloned()),
        ("min", |all| all.iter().min().cloned()),
        ("remainder", |all| remainder(all.first()?.as_number()?, all.get(1)?.as_number()?)),
        ("power", |all| Some(power(all.first()?.as_number()?, all.get(1)?.as_number()?))),
        ("format", format),
        ("isDatatype", |all| Some(values::is_datatype(all.first()?).into())),
        ("inside", |all| values::is_inside(all.first()?, all.get(1)?).map(Term::from)),
        ("sameValue", |all| values::are_same(all.first()?, all.get(1)?).map(Term::from)),
    ];
    let functions = (bodies.into_iter()).fold(functions, |functions, (name, body)| {
        functions.with_function(&format!("{PRIVATE}{name}"), body)
    });
    let reals = REAL
        .into_iter()
        .flat_map(|(name, other, function, inverse)| [(name, function), (other, inverse)]);
    reals.fold(functions, |functions, (name, function)| {
        functions.with_function(&format!("{PRIVATE}{name}"), move |all| {
            let result = function(all.first()?.as_number()?.to_f64());
            (!result.is_nan()).then(|| result.into())
        })
    })
}

/// Other literals stay as they are, so that times and durations can be compared too.
fn to_number(term: &Term) -> Option<Term> {
    if term.as_number().is_some() {
        return Some(term.clone());
    }
    let View::Typed { value, datatype } = term.view() else { return None };
    let numeric = [xsd::INTEGER, xsd::DECIMAL, xsd::DOUBLE].map(|datatype| datatype.as_str());
    if term.as_string().is_none() && !numeric.contains(&datatype) {
        return Some(term.clone());
    }
    numeric
        .into_iter()
        .find_map(|datatype| Term::typed(&value, datatype).as_number())
        .map(Term::from)
}

/// A cast to `xsd:string`, which spells numbers and booleans in their plainest form.
fn to_text(term: &Term) -> Option<Term> {
    if term.as_string().is_some() {
        return Some(term.clone());
    }
    let plain = term.as_number().map(Term::from).or_else(|| term.as_boolean().map(Term::from));
    match plain.as_ref().unwrap_or(term).view() {
        View::Iri(text) | View::Tagged { value: text, .. } => Some(Term::string(text)),
        View::Typed { value, .. } => Some(Term::string(&value)),
        View::Blank(_) | View::Triple(_) => None,
    }
}

/// The result has the sign of the divisor.
fn remainder(a: Number, b: Number) -> Option<Term> {
    let (Number::Integer(a), Number::Integer(b)) = (a, b) else { return None };
    let rest = a.checked_rem(b)?;
    Some(if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }.into())
}

/// Small whole powers are exact.
fn power(base: Number, exponent: Number) -> Term {
    let exact = match exponent {
        Number::Integer(times @ 0..=64) => (0..times)
            .try_fold(Number::Integer(1), |product, _| product.apply(Operator::Multiply, base)),
        _ => None,
    };
    exact.map_or_else(|| base.to_f64().powf(exponent.to_f64()).into(), Term::from)
}

/// Fills each `%s` or `%d` of the first string with the next one.
fn format(strings: &[Term]) -> Option<Term> {
    let mut strings = strings.iter().filter_map(Term::as_string);
    let (mut template, mut filled) = (strings.next()?.chars(), String::new());
    while let Some(character) = template.next() {
        match (character == '%').then(|| template.next()) {
            None | Some(Some('%')) => filled.push(character),
            Some(Some('s' | 'd')) => filled.push_str(strings.next()?),
            Some(_) => return None,
        }
    }
    Some(Term::string(&filled))
}

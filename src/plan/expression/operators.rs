//! Comparison and arithmetic on numbers, strings, times and durations.

use std::cmp::Ordering;

use oxrdf::vocab::xsd;
use oxsdatatypes::{Date, Time};

use super::{Library, Value};
use crate::model::{Duration, Operator, Term, Timestamp, View};

pub(super) fn equals(a: &Value, b: &Value) -> Option<bool> {
    if let Some((a, b)) = a.number().zip(b.number()) {
        return Some(a.compare(b) == Some(Ordering::Equal));
    }
    let [a, b] = [a, b].map(|value| match value {
        Value::Term(term) => term.clone(),
        Value::Number(number) => (*number).into(),
    });
    if a.is_resource() || b.is_resource() {
        return Some(a == b);
    }
    match order(&a, &b).or_else(|| Some(a.as_boolean()?.cmp(&b.as_boolean()?))) {
        Some(order) => Some(order.is_eq()),
        None if is_tagged(&a) || is_tagged(&b) => Some(a == b),
        None if is_string_and_number(&a, &b) => Some(false),
        None => Library::equality().call(&[a, b])?.as_boolean(),
    }
}

#[inline]
pub(super) fn compare(a: Value, b: Value, accepts: [Ordering; 2]) -> Option<bool> {
    if let Some((a, b)) = a.number().zip(b.number()) {
        return Some(a.compare(b).is_some_and(|order| accepts.contains(&order)));
    }
    let (a, b) = (a.into_term(), b.into_term());
    match order(&a, &b) {
        Some(order) => Some(accepts.contains(&order)),
        None if is_string_and_number(&a, &b) => None,
        None => Library::comparison(accepts).call(&[a, b])?.as_boolean(),
    }
}

fn order(a: &Term, b: &Term) -> Option<Ordering> {
    (a.as_string().zip(b.as_string()).map(|(a, b)| a.cmp(b)))
        .or_else(|| Some(difference(a, b)?.cmp(&Duration::ZERO)))
        .or_else(|| Some(a.as_exact_duration()?.cmp(&b.as_exact_duration()?)))
        .or_else(|| order_on_calendar(a, b))
}

fn order_on_calendar(a: &Term, b: &Term) -> Option<Ordering> {
    let (View::Typed { value: a, datatype }, View::Typed { value: b, datatype: other }) =
        (a.view(), b.view())
    else {
        return None;
    };
    match oxrdf::NamedNodeRef::new_unchecked(datatype) {
        _ if datatype != other => None,
        xsd::DATE => a.parse::<Date>().ok()?.partial_cmp(&b.parse().ok()?),
        xsd::TIME => a.parse::<Time>().ok()?.partial_cmp(&b.parse().ok()?),
        _ => None,
    }
}

fn is_tagged(term: &Term) -> bool {
    matches!(term.view(), View::Tagged { .. })
}

fn is_string_and_number(a: &Term, b: &Term) -> bool {
    [(a, b), (b, a)].iter().any(|(a, b)| a.as_string().is_some() && b.as_number().is_some())
}

/// The time from `b` to `a`. A zone on one side only is left to the library.
fn difference(a: &Term, b: &Term) -> Option<Duration> {
    let (a, b) = (a.as_exact_timestamp()?, b.as_exact_timestamp()?);
    (a.offset.is_some() == b.offset.is_some()).then(|| a.time() - b.time())
}

pub(super) fn calculate(a: Value, operator: Operator, b: Value) -> Option<Value> {
    if let Some((a, b)) = a.number().zip(b.number()) {
        return a.apply(operator, b).map(Value::Number);
    }
    let (a, b) = (a.into_term(), b.into_term());
    calculate_time(&a, operator, &b)
        .or_else(|| Library::arithmetic(operator).call(&[a, b]))
        .map(Value::Term)
}

fn calculate_time(a: &Term, operator: Operator, b: &Term) -> Option<Term> {
    let shift = match (operator, b.as_exact_duration()) {
        (Operator::Add, Some(shift)) => shift.0,
        (Operator::Subtract, Some(shift)) => shift.0.checked_neg()?,
        (Operator::Subtract, None) => return difference(a, b).map(Term::from),
        _ => return None,
    };
    match a.as_exact_timestamp() {
        Some(time) => {
            let moved = Term::from(Timestamp { local: time.local + Duration(shift), ..time });
            moved.as_exact_timestamp().map(|_| moved)
        }
        None => Some(Duration(a.as_exact_duration()?.0.checked_add(shift)?).into()),
    }
}

//! Compiled expressions. The common cases run here, and the rest in Oxigraph's function library.

mod library;
mod operators;
mod regex;
mod shortcuts;

use std::cmp::Ordering;

use indexmap::IndexSet;
use oxiri::Iri;
use oxrdf::vocab::rdf;
use smallvec::SmallVec;

pub(super) use self::library::Library;
pub(super) use self::regex::XpathRegex;
use super::execute::exists;
use super::functions::Custom;
use super::operation::Block;
use super::{Dataset, Row, Slot};
use crate::model::{Number, Operator, Term, Time, is_iri};

/// Up to this many operands of `IN`, a scan is as quick as a look-up.
const FEW: usize = 4;

/// Each `Vec<Self>` holds the operands, as many as the grammar gives the operator.
#[derive(Debug)]
pub(super) enum Expression {
    Constant(Term),
    Slot(Slot),
    Bound(Slot),
    Now,
    /// `||` if a true operand is decisive, `&&` if a false one is.
    Connective {
        decisive: bool,
        operands: Vec<Self>,
    },
    Not(Vec<Self>),
    /// Whether the first operand equals one of the others; `=` has just one other.
    In(Vec<Self>),
    /// `In`, with the others in a set too, when they are many and each [`equals_only_itself`].
    Among(Box<IndexSet<Term, hashbrown::DefaultHashBuilder>>, Vec<Self>),
    SameTerm(Vec<Self>),
    Compare {
        accepts: [Ordering; 2],
        operands: Vec<Self>,
    },
    Arithmetic(Operator, Vec<Self>),
    If(Vec<Self>),
    Coalesce(Vec<Self>),
    Exists(Block),
    Iri(Option<Iri<String>>, Vec<Self>),
    StrDt(Vec<Self>),
    /// `REGEX`, or with a second operand `REPLACE`, when the pattern is constant.
    Regex(XpathRegex, Vec<Self>),
    Custom(Custom, Vec<Self>),
    Call(Library, Vec<Self>),
}

/// A result. Numbers stay unspelled while arithmetic goes on.
enum Value {
    Term(Term),
    Number(Number),
}

impl Value {
    #[inline]
    fn number(&self) -> Option<Number> {
        match self {
            Self::Term(term) => term.as_number(),
            Self::Number(number) => Some(*number),
        }
    }

    fn into_term(self) -> Term {
        match self {
            Self::Term(term) => term,
            Self::Number(number) => number.into(),
        }
    }
}

impl Expression {
    /// `IN` or `=`.
    pub(super) fn among(operands: Vec<Self>) -> Self {
        let unique =
            |other: &Self| other.constant().filter(|term| equals_only_itself(term)).cloned();
        match operands[1..].iter().map(unique).collect() {
            Some(terms) if operands.len() > FEW => Self::Among(Box::new(terms), operands),
            _ => Self::In(operands),
        }
    }

    pub(super) fn constant(&self) -> Option<&Term> {
        if let Self::Constant(term) = self { Some(term) } else { None }
    }

    /// The operands, if this says that the first equals one of the others.
    pub(super) fn equated(&self) -> Option<&[Self]> {
        match self {
            Self::In(operands) | Self::Among(_, operands) | Self::SameTerm(operands) => {
                Some(operands)
            }
            _ => None,
        }
    }

    /// Works out an expression that reads no slot, graph or clock, unless that is an error.
    pub(super) fn folded(self) -> Self {
        self.term(&Dataset::new(&[], Time(0)), &mut [])
            .map_or(self, |term| Self::Constant(term.pin()))
    }

    /// The value; `None` is an evaluation error.
    pub(super) fn term(&self, dataset: &Dataset<'_>, row: &mut Row) -> Option<Term> {
        self.value(dataset, row).map(Value::into_term)
    }

    /// The effective boolean value; `None` is an evaluation error.
    pub(super) fn test(&self, dataset: &Dataset<'_>, row: &mut Row) -> Option<bool> {
        match self {
            Self::Bound(slot) => Some(row[*slot].is_some()),
            Self::Connective { decisive, operands } => {
                decide(*decisive, operands.iter().map(|operand| operand.test(dataset, row)))
            }
            Self::Not(operands) => Some(!operands[0].test(dataset, row)?),
            Self::In(operands) if operands.len() == 1 => Some(false),
            Self::In(operands) => {
                equals_any(&operands[0].value(dataset, row)?, &operands[1..], dataset, row)
            }
            Self::Among(terms, operands) => match operands[0].term(dataset, row)? {
                term if equals_only_itself(&term) => Some(terms.contains(&term)),
                term => equals_any(&Value::Term(term), &operands[1..], dataset, row),
            },
            Self::SameTerm(operands) => {
                Some(operands[0].term(dataset, row)? == operands[1].term(dataset, row)?)
            }
            Self::Compare { accepts, operands } => operators::compare(
                operands[0].value(dataset, row)?,
                operands[1].value(dataset, row)?,
                *accepts,
            ),
            Self::Exists(body) => Some(exists(body, dataset, row)),
            _ => match self.value(dataset, row)? {
                Value::Number(number) => Some(number.is_true()),
                Value::Term(term) => (term.as_boolean())
                    .or_else(|| term.as_number().map(Number::is_true))
                    .or_else(|| term.as_string().map(|text| !text.is_empty())),
            },
        }
    }

    #[inline]
    fn value(&self, dataset: &Dataset<'_>, row: &mut Row) -> Option<Value> {
        match self {
            Self::Constant(term) => Some(Value::Term(term.clone())),
            Self::Slot(slot) => row[*slot].clone().map(Value::Term),
            _ => self.compute(dataset, row),
        }
    }

    fn compute(&self, dataset: &Dataset<'_>, row: &mut Row) -> Option<Value> {
        let term = match self {
            Self::Now => dataset.now.into(),
            Self::Arithmetic(operator, operands) => {
                return operators::calculate(
                    operands[0].value(dataset, row)?,
                    *operator,
                    operands[1].value(dataset, row)?,
                );
            }
            Self::If(operands) => {
                return operands[if operands[0].test(dataset, row)? { 1 } else { 2 }]
                    .value(dataset, row);
            }
            Self::Coalesce(operands) => {
                return operands.iter().find_map(|operand| operand.value(dataset, row));
            }
            Self::Iri(base, operands) => {
                call(operands, dataset, row, |terms| resolve(base.as_ref(), &terms[0]))?
            }
            Self::StrDt(operands) => call(operands, dataset, row, |terms| {
                typed(terms[0].as_string()?, terms[1].as_iri()?)
            })?,
            Self::Regex(pattern, operands) => {
                call(operands, dataset, row, |terms| pattern.apply(&terms[0], terms.get(1)))?
            }
            Self::Custom(function, operands) => call(operands, dataset, row, &*function.body)?,
            Self::Call(function @ Library { numeric: Some(numeric), .. }, operands) => {
                let operand = operands[0].value(dataset, row)?;
                match operand.number().and_then(numeric) {
                    Some(number) => return Some(Value::Number(number)),
                    None => function.call(&[operand.into_term()])?,
                }
            }
            Self::Call(function, operands) => {
                call(operands, dataset, row, |terms| function.call(terms))?
            }
            _ => self.test(dataset, row)?.into(),
        };
        Some(Value::Term(term))
    }
}

/// Applies a function to the values of some operands, which need no vector if they are few.
#[inline]
fn call(
    operands: &[Expression],
    dataset: &Dataset<'_>,
    row: &mut Row,
    function: impl FnOnce(&[Term]) -> Option<Term>,
) -> Option<Term> {
    let mut term = |operand: &Expression| operand.term(dataset, row);
    match operands {
        [only] => function(&[term(only)?]),
        [first, second] => function(&[term(first)?, term(second)?]),
        _ => function(&operands.iter().map(term).collect::<Option<SmallVec<_, 4>>>()?),
    }
}

/// Whether `=` between two such terms is true only if they are the same term, and never an error.
fn equals_only_itself(term: &Term) -> bool {
    let is_canonical = |number| matches!(number, Number::Integer(value) if *term == value.into());
    term.is_resource() || term.as_string().is_some() || term.as_number().is_some_and(is_canonical)
}

fn equals_any(
    value: &Value,
    others: &[Expression],
    dataset: &Dataset<'_>,
    row: &mut Row,
) -> Option<bool> {
    decide(true, others.iter().map(|other| operators::equals(value, &other.value(dataset, row)?)))
}

/// SPARQL's three-valued `||` and `&&`: a decisive operand outweighs an error.
fn decide(decisive: bool, operands: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!decisive);
    for operand in operands {
        match operand {
            Some(value) if value == decisive => return operand,
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

fn resolve(base: Option<&Iri<String>>, term: &Term) -> Option<Term> {
    match (term.as_string(), base) {
        (Some(text), Some(base)) => Some(Term::iri(&base.resolve(text).ok()?)),
        (Some(text), None) => is_iri(text).then(|| Term::iri(text)),
        (None, _) => term.as_iri().map(|_| term.clone()),
    }
}

/// The library would respell the value, and make a language string that has no language.
fn typed(value: &str, datatype: &str) -> Option<Term> {
    let needs_language = rdf::LANG_STRING == datatype || rdf::DIR_LANG_STRING == datatype;
    (!needs_language).then(|| Term::typed(value, datatype))
}

//! Compiled expressions. The common cases run here, and the rest in Oxigraph's function library.

mod library;
mod operators;
mod shortcuts;

use std::cmp::Ordering;

use oxiri::Iri;
use regex::{Regex, RegexBuilder};
use smallvec::SmallVec;

pub(super) use self::library::Library;
use super::execute::exists;
use super::functions::Custom;
use super::operation::Block;
use super::{Dataset, Row, Slot};
use crate::model::{Number, Operator, Term, View};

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
    /// `REGEX`, or with `true` `REPLACE`, when the pattern is constant.
    Regex(Pattern, bool, Vec<Self>),
    Custom(Custom, Vec<Self>),
    Call(Library, Vec<Self>),
}

/// The flags are kept so that `Debug` tells plans apart.
#[derive(Debug)]
pub(super) struct Pattern {
    regex: Regex,
    _flags: String,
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
                let wanted = operands[0].value(dataset, row)?;
                decide(
                    true,
                    operands[1..]
                        .iter()
                        .map(|operand| operators::equals(&wanted, &operand.value(dataset, row)?)),
                )
            }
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
        let mut terms = |operands: &[Self]| -> Option<SmallVec<[Term; 4]>> {
            operands.iter().map(|operand| operand.term(dataset, row)).collect()
        };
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
            Self::Iri(base, operands) => resolve(base.as_ref(), &terms(operands)?[0])?,
            Self::Regex(pattern, replaces, operands) => {
                pattern.apply(*replaces, &terms(operands)?)?
            }
            Self::Custom(function, operands) => (function.body)(&terms(operands)?)?,
            Self::Call(function, operands) => function.call(&terms(operands)?)?,
            _ => self.test(dataset, row)?.into(),
        };
        Some(Value::Term(term))
    }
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
        (Some(text), None) => Some(Term::iri(&Iri::parse(text).ok()?)),
        (None, _) => term.as_iri().map(|_| term.clone()),
    }
}

impl Pattern {
    fn apply(&self, replaces: bool, operands: &[Term]) -> Option<Term> {
        let (text, language) = match operands[0].view() {
            View::Tagged { value, language } => (value, Some(language)),
            _ => (operands[0].as_string()?, None),
        };
        if !replaces {
            return Some(self.regex.is_match(text).into());
        }
        let replaced = self.regex.replace_all(text, operands[1].as_string()?);
        Some(
            language.map_or_else(
                || Term::string(&replaced),
                |language| Term::tagged(&replaced, language),
            ),
        )
    }
}

/// Compiles a pattern with XPath's flags. Oxigraph would do so again on every call.
pub(super) fn compile_regex(pattern: &str, flags: &str) -> Result<Pattern, String> {
    if let Some(flag) = flags.chars().find(|&flag| !"smixq".contains(flag)) {
        return Err(format!("`{flag}` is not one of the flags s, m, i, x and q"));
    }
    let regex = RegexBuilder::new(&if flags.contains('q') {
        regex::escape(pattern)
    } else {
        pattern.into()
    })
    .dot_matches_new_line(flags.contains('s'))
    .multi_line(flags.contains('m'))
    .case_insensitive(flags.contains('i'))
    .ignore_whitespace(flags.contains('x'))
    .build();
    match regex {
        Ok(regex) => Ok(Pattern { regex, _flags: flags.into() }),
        Err(error) => Err(error
            .to_string()
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .into()),
    }
}

//! Calls into Oxigraph's evaluator, so that its function library is not written twice.

use std::cmp::Ordering;
use std::fmt;

use oxrdf::Variable;
use spareval::QueryEvaluator;
use spargebra::algebra::Function;
use sparopt::algebra::Expression;

use super::shortcuts::{self, Numeric, Shortcut};
use crate::model::{Number, Operator, Term};

/// One operator or function, applied to the variables in `parameters`.
pub(in crate::plan) struct Library {
    expression: Expression,
    parameters: Vec<Variable>,
    shortcut: Option<Shortcut>,
    pub(super) numeric: Option<Numeric>,
}

type Binary = fn(Box<Expression>, Box<Expression>) -> Expression;

impl Library {
    fn new(arity: usize, build: impl FnOnce(&[Variable]) -> Expression) -> Self {
        let parameters: Vec<_> =
            (0..arity).map(|index| Variable::new_unchecked(index.to_string())).collect();
        Self { expression: build(&parameters), parameters, shortcut: None, numeric: None }
    }

    fn binary(operator: Binary) -> Self {
        Self::new(2, |parameters| operator(operand(&parameters[0]), operand(&parameters[1])))
    }

    pub(in crate::plan) fn function(function: &Function, arity: usize) -> Self {
        let plain = Self::new(arity, |parameters| {
            let operands = parameters.iter().cloned().map(Expression::Variable);
            Expression::FunctionCall(function.clone(), operands.collect())
        });
        Self { shortcut: shortcuts::of(function), numeric: shortcuts::numeric(function), ..plain }
    }

    pub(in crate::plan) fn sign(negative: bool) -> Self {
        let (operator, numeric): (fn(_) -> _, Numeric) = match negative {
            true => (Expression::UnaryMinus, Number::negate),
            false => (Expression::UnaryPlus, Some),
        };
        Self {
            numeric: Some(numeric),
            ..Self::new(1, |parameters| operator(operand(&parameters[0])))
        }
    }

    pub(super) fn equality() -> Self {
        Self::binary(Expression::Equal)
    }

    pub(super) fn comparison(accepts: [Ordering; 2]) -> Self {
        Self::binary(match accepts {
            [Ordering::Less, Ordering::Less] => Expression::Less,
            [Ordering::Less, _] => Expression::LessOrEqual,
            [_, Ordering::Greater] => Expression::Greater,
            _ => Expression::GreaterOrEqual,
        })
    }

    pub(super) fn arithmetic(operator: Operator) -> Self {
        Self::binary(match operator {
            Operator::Add => Expression::Add,
            Operator::Subtract => Expression::Subtract,
            Operator::Multiply => Expression::Multiply,
            Operator::Divide => Expression::Divide,
        })
    }

    pub(in crate::plan) fn has_shortcut(&self) -> bool {
        self.shortcut.is_some() || self.numeric.is_some()
    }

    pub(super) fn call(&self, operands: &[Term]) -> Option<Term> {
        self.shortcut.and_then(|shortcut| shortcut(operands)).or_else(|| {
            let values = self.parameters.iter().zip(operands.iter().map(oxrdf::Term::from));
            QueryEvaluator::new()
                .evaluate_expression(&self.expression, values)
                .as_ref()
                .map(Term::from)
        })
    }
}

fn operand(parameter: &Variable) -> Box<Expression> {
    Box::new(Expression::Variable(parameter.clone()))
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.fmt(f)
    }
}

//! Calls into Oxigraph's evaluator, so that its function library is not written twice.

use std::cmp::Ordering;
use std::fmt;

use oxrdf::Variable;
use spareval::QueryEvaluator;
use spargebra::algebra::Function;
use sparopt::algebra::Expression;

use super::shortcuts::{self, Shortcut};
use crate::model::{Operator, Term};

/// One operator or function, applied to the variables in `parameters`.
pub(in crate::plan) struct Library {
    expression: Expression,
    parameters: Vec<Variable>,
    shortcut: Option<Shortcut>,
}

type Binary = fn(Box<Expression>, Box<Expression>) -> Expression;

impl Library {
    fn new(
        arity: usize,
        shortcut: Option<Shortcut>,
        build: impl FnOnce(&[Variable]) -> Expression,
    ) -> Self {
        let parameters: Vec<_> =
            (0..arity).map(|index| Variable::new_unchecked(index.to_string())).collect();
        Self { expression: build(&parameters), parameters, shortcut }
    }

    fn binary(operator: Binary) -> Self {
        Self::new(2, None, |parameters| operator(operand(&parameters[0]), operand(&parameters[1])))
    }

    pub(in crate::plan) fn function(function: &Function, arity: usize) -> Self {
        Self::new(arity, shortcuts::of(function), |parameters| {
            Expression::FunctionCall(
                function.clone(),
                parameters.iter().cloned().map(Expression::Variable).collect(),
            )
        })
    }

    pub(in crate::plan) fn sign(negative: bool) -> Self {
        match negative {
            true => Self::new(1, Some(shortcuts::negate), |parameters| {
                Expression::UnaryMinus(operand(&parameters[0]))
            }),
            false => {
                Self::new(1, None, |parameters| Expression::UnaryPlus(operand(&parameters[0])))
            }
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
        self.shortcut.is_some()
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

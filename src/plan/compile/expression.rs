//! Expressions.

use std::cmp::Ordering::{Equal, Greater, Less};

use spargebra::algebra::{Expression as Syntax, Function};

use super::{Builder, Compiler, Result};
use crate::model::{Operator, vocab};
use crate::plan::expression::{Expression, Library, XpathRegex};
use crate::plan::variables::Node;
use crate::plan::{PARAMETER, PlanError};

/// The casts that Oxigraph has.
const CASTS: [&str; 12] = [
    "string",
    "boolean",
    "integer",
    "decimal",
    "float",
    "double",
    "date",
    "time",
    "dateTime",
    "duration",
    "yearMonthDuration",
    "dayTimeDuration",
];

impl Compiler<'_> {
    pub(super) fn expression(&mut self, syntax: &Syntax, block: &Builder) -> Result<Expression> {
        if let Syntax::Exists(pattern) = syntax {
            let outer = self.substituted.clone();
            self.substituted.extend(block.possible());
            let mut body = block.nested();
            self.pattern(pattern, &mut body)?;
            self.substituted = outer;
            return Ok(Expression::Exists(body.finish()));
        }
        let mut operands = Vec::new();
        for child in Node::from(syntax).children() {
            if let Node::Expression(child) = child {
                operands.push(self.expression(child, block)?);
            }
        }
        let compare = |accepts, operands| Expression::Compare { accepts, operands };
        let is_constant = !operands.is_empty()
            && operands.iter().all(|operand| operand.constant().is_some())
            && !matches!(syntax, Syntax::FunctionCall(Function::BNode, _));
        let compiled = match syntax {
            Syntax::NamedNode(node) => Expression::Constant(self.constant(node.into())),
            Syntax::Literal(literal) => Expression::Constant(self.constant(literal.into())),
            Syntax::Variable(variable) => Expression::Slot(self.slot(variable)),
            Syntax::Bound(variable) => Expression::Bound(self.slot(variable)),
            Syntax::Or(..) => Expression::Connective { decisive: true, operands },
            Syntax::And(..) => Expression::Connective { decisive: false, operands },
            Syntax::Not(_) => Expression::Not(operands),
            Syntax::Equal(..) | Syntax::In(..) => Expression::among(operands),
            Syntax::SameTerm(..) => Expression::SameTerm(operands),
            Syntax::Less(..) => compare([Less, Less], operands),
            Syntax::LessOrEqual(..) => compare([Less, Equal], operands),
            Syntax::Greater(..) => compare([Greater, Greater], operands),
            Syntax::GreaterOrEqual(..) => compare([Greater, Equal], operands),
            Syntax::Add(..) => Expression::Arithmetic(Operator::Add, operands),
            Syntax::Subtract(..) => Expression::Arithmetic(Operator::Subtract, operands),
            Syntax::Multiply(..) => Expression::Arithmetic(Operator::Multiply, operands),
            Syntax::Divide(..) => Expression::Arithmetic(Operator::Divide, operands),
            Syntax::UnaryMinus(_) => Expression::Call(Library::sign(true), operands),
            Syntax::UnaryPlus(_) => Expression::Call(Library::sign(false), operands),
            Syntax::If(..) => Expression::If(operands),
            Syntax::Coalesce(_) | Syntax::Exists(_) => Expression::Coalesce(operands),
            Syntax::FunctionCall(function, _) => self.call(function, operands)?,
        };
        // A call that stands for a parameter has become a slot.
        let can_fold = is_constant && !matches!(compiled, Expression::Slot(_));
        Ok(if can_fold { compiled.folded() } else { compiled })
    }

    fn call(&mut self, function: &Function, mut operands: Vec<Expression>) -> Result<Expression> {
        let arity = |name: &str, expected| match expected {
            Some(expected) if expected != operands.len() => {
                Err(PlanError::Arity { name: name.into(), expected })
            }
            _ => Ok(()),
        };
        match function {
            Function::Now => return Ok(Expression::Now),
            Function::Iri => return Ok(Expression::Iri(self.scope.base.cloned(), operands)),
            Function::StrDt => return Ok(Expression::StrDt(operands)),
            Function::Regex | Function::Replace => {
                let flags_at = if *function == Function::Regex { 2 } else { 3 };
                let flags = operands.get(flags_at).map_or(Some(""), constant_string);
                if let Some((pattern, flags)) = operands.get(1).and_then(constant_string).zip(flags)
                {
                    let regex = XpathRegex::new(pattern, flags)
                        .map_err(|reason| PlanError::Regex { pattern: pattern.into(), reason })?;
                    operands.truncate(flags_at);
                    operands.remove(1);
                    return Ok(Expression::Regex(regex, operands));
                }
            }
            Function::Custom(name) => {
                let name = name.as_str();
                let parameter = name.strip_prefix(PARAMETER).and_then(|name| {
                    self.scope.parameters.iter().position(|known| known.as_str() == name)
                });
                if let Some(slot) = parameter {
                    return Ok(Expression::Slot(slot));
                }
                if let Some(custom) = self.scope.functions.scalars.get(name) {
                    arity(name, custom.arity)?;
                    return Ok(Expression::Custom(custom.clone(), operands));
                }
                if !name
                    .strip_prefix(vocab::xsd::NAMESPACE)
                    .is_some_and(|name| CASTS.contains(&name))
                {
                    return Err(PlanError::UnknownFunction(name.into()));
                }
                arity(name, Some(1))?;
            }
            _ => {}
        }
        let call = Library::function(function, operands.len());
        if !call.has_shortcut() && !self.library_calls.contains(&function.to_string()) {
            self.library_calls.push(function.to_string());
        }
        Ok(Expression::Call(call, operands))
    }
}

fn constant_string(expression: &Expression) -> Option<&str> {
    expression.constant()?.as_string()
}

//! Subselects and grouping.

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, GraphPattern, OrderExpression};

use super::{Builder, Compiler, Result};
use crate::plan::Aggregate;
use crate::plan::expression::Expression;
use crate::plan::operation::Operation;
use crate::plan::table::{Aggregation, Group, Select};
use crate::plan::variables;

impl Compiler<'_> {
    pub(super) fn select(&mut self, pattern: &GraphPattern, block: &Builder) -> Result<Operation> {
        let mut select = Select {
            body: Vec::new(),
            order: Vec::new(),
            columns: Vec::new(),
            distinct: false,
            offset: 0,
            limit: usize::MAX,
        };
        let mut inner = pattern;
        if let GraphPattern::Slice { inner: sliced, start, length } = inner {
            (inner, select.offset, select.limit) = (sliced, *start, length.unwrap_or(usize::MAX));
        }
        if let GraphPattern::Distinct { inner: whole } | GraphPattern::Reduced { inner: whole } =
            inner
        {
            (inner, select.distinct) = (whole, true);
        }
        if let GraphPattern::Project { inner: whole, .. } = inner {
            inner = whole;
        }
        let mut order = &[][..];
        if let GraphPattern::OrderBy { inner: unsorted, expression } = inner {
            (inner, order) = (unsorted, expression);
        }

        let (projected, sensitive, local) = (
            variables::in_scope(pattern),
            variables::sensitive(pattern),
            variables::bound_within(inner),
        );
        let is_hidden = |variable: &Variable| match projected.contains(variable) {
            true => sensitive.contains(variable) && self.is_joined(variable, block),
            // A substituted value reaches an expression unless the subselect has a variable of its own.
            false => {
                local.contains(variable)
                    || !self.slots.get(variable).is_some_and(|slot| self.substituted.contains(slot))
            }
        };
        let hidden = variables::mentioned(pattern).into_iter().filter(is_hidden).collect();
        let (mut body, mut inside) = (block.nested(), Vec::new());
        self.hiding(hidden, |this| {
            this.pattern(inner, &mut body)?;
            for key in order {
                let (OrderExpression::Asc(value) | OrderExpression::Desc(value)) = key;
                select.order.push((
                    this.expression(value, &body)?,
                    matches!(key, OrderExpression::Desc(_)),
                ));
            }
            inside = this.slots_of(&projected);
            Ok(())
        })?;
        select.body = body.finish();
        select.columns = inside.into_iter().zip(self.slots_of(&projected)).collect();
        Ok(Operation::Select(Box::new(select)))
    }

    pub(super) fn group(
        &mut self,
        inner: &GraphPattern,
        keys: &[Variable],
        aggregates: &[(Variable, AggregateExpression)],
        block: &Builder,
    ) -> Result<Operation> {
        let mut body = block.nested();
        self.pattern(inner, &mut body)?;
        let mut compiled = Vec::new();
        for (result, aggregate) in aggregates {
            let arguments = match aggregate {
                AggregateExpression::FunctionCall { expr, .. } => {
                    vec![self.expression(expr, &body)?]
                }
                AggregateExpression::CountSolutions { distinct: false } => Vec::new(),
                AggregateExpression::CountSolutions { distinct: true } => self
                    .slots_of(&variables::in_scope(inner))
                    .into_iter()
                    .map(Expression::Slot)
                    .collect(),
            };
            compiled.push(Aggregation {
                aggregate: Aggregate::new(aggregate, self.scope.functions)?,
                arguments,
                result: self.slot(result),
            });
        }
        let keys = keys.iter().map(|key| self.slot(key)).collect();
        Ok(Operation::Group(Box::new(Group { body: body.finish(), keys, aggregates: compiled })))
    }
}

//! Takes what the solution modifiers range over out of a body that has no aggregation.

use std::sync::Arc;

use oxrdf::Variable;
use spargebra::algebra::{Expression, GraphPattern, OrderExpression};

use super::incremental::{Draft, changes_with_time, reads_graph};
use super::scope::{self, Scope};
use super::{Collection, Core, Method, Ranking};
use crate::language::Result;
use crate::plan::variables::{self, Node, Variables};

/// What a `SELECT` does with the solutions of its pattern.
#[derive(Default)]
struct Modifiers {
    projected: Vec<Variable>,
    is_distinct: bool,
    order: Vec<OrderExpression>,
    offset: usize,
    limit: Option<usize>,
    /// The last bindings, from the first that depends on the time of the close.
    late: Vec<(Variable, Expression)>,
}

/// Puts a table in place of the pattern under the modifiers, if that can be incremental.
pub(super) fn extract(body: &mut GraphPattern, scope: &Scope<'_>) -> Result<Option<Core>> {
    let mut rest = body.clone();
    let Some((modifiers, pattern)) = Modifiers::split(&mut rest) else { return Ok(None) };
    // A subselect would be evaluated for each event, and not once a close.
    let is_subselect = |node| matches!(node, Node::Pattern(GraphPattern::Project { .. }));
    if !modifiers.can_read_table() || Node::from(&*pattern).descendants().any(is_subselect) {
        return Ok(None);
    }
    let columns = modifiers.columns(pattern);
    let pattern = std::mem::replace(pattern, scope::table(columns.clone()));
    let draft = Draft::new(pattern, columns.clone(), Vec::new(), scope);
    let method = match draft.method()? {
        Method::Afresh(_) => return Ok(None),
        _ if draft.is_star() => Method::Afresh("the rows are in stream order"),
        method => method,
    };
    let collection = match modifiers.limit {
        _ if modifiers.is_distinct => Collection::Distinct,
        Some(limit) => Collection::Best(Arc::new(modifiers.ranking(limit, columns, scope)?)),
        None => Collection::All,
    };
    *body = rest;
    Ok(Some(Core { is_result: modifiers.only_project(), ..draft.finish(collection, method)? }))
}

impl Modifiers {
    /// The modifiers of a `SELECT`, and the pattern under them.
    fn split(mut select: &mut GraphPattern) -> Option<(Self, &mut GraphPattern)> {
        use GraphPattern as P;
        let mut modifiers = Self::default();
        if let P::Slice { inner, start, length } = select {
            (modifiers.offset, modifiers.limit) = (*start, *length);
            select = inner;
        }
        if let P::Distinct { inner } | P::Reduced { inner } = select {
            modifiers.is_distinct = true;
            select = inner;
        }
        let P::Project { inner, variables } = select else { return None };
        modifiers.projected.clone_from(variables);
        let mut pattern = &mut **inner;
        if let P::OrderBy { inner, expression } = pattern {
            modifiers.order.clone_from(expression);
            pattern = inner;
        }
        while changes_with_time(&*pattern) {
            let P::Extend { inner, variable, expression } = pattern else { return None };
            modifiers.late.push((variable.clone(), expression.clone()));
            pattern = inner;
        }
        Some((modifiers, pattern))
    }

    fn sort_keys(&self) -> impl Iterator<Item = &Expression> {
        self.order.iter().map(|(OrderExpression::Asc(key) | OrderExpression::Desc(key))| key)
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.sort_keys().chain(self.late.iter().map(|(_, value)| value))
    }

    fn is_late(&self, variable: &Variable) -> bool {
        self.late.iter().any(|(late, _)| late == variable)
    }

    /// Whether they need nothing but a table's rows, and would pick the same ones at any close.
    fn can_read_table(&self) -> bool {
        let is_opaque =
            |value| reads_graph(value) || Node::from(value).descendants().any(Node::is_random);
        let is_unsteady = |key: &Expression| {
            changes_with_time(key) || variables::mentioned(key).iter().any(|v| self.is_late(v))
        };
        let is_sliced = self.offset > 0 || self.limit.is_some();
        !(self.expressions().any(is_opaque)
            || self.sort_keys().any(is_unsteady)
            || is_sliced && self.order.is_empty())
    }

    /// Whether a table of distinct rows, if they ask for those, leaves them nothing to do.
    fn only_project(&self) -> bool {
        self.order.is_empty() && self.late.is_empty()
    }

    /// What they read of a pattern's solutions, with the projection first.
    fn columns(&self, pattern: &GraphPattern) -> Vec<Variable> {
        let read: Variables = self.expressions().flat_map(variables::mentioned).collect();
        let others = &read & &variables::in_scope(pattern);
        let others = others.into_iter().filter(|variable| !self.projected.contains(variable));
        self.projected.iter().filter(|v| !self.is_late(v)).cloned().chain(others).collect()
    }

    fn ranking(&self, limit: usize, columns: Vec<Variable>, scope: &Scope<'_>) -> Result<Ranking> {
        use GraphPattern as P;
        let count = self.offset.saturating_add(limit);
        let table = scope::table(columns.clone());
        let sorted = P::OrderBy { inner: table.into(), expression: self.order.clone() };
        let projected = P::Project { inner: sorted.into(), variables: columns.clone() };
        let first = P::Slice { inner: projected.into(), start: 0, length: Some(count) };
        let plan = scope.plan(first, &[])?;
        Ok(Ranking {
            outputs: columns.iter().map(|column| plan.slot(column)).collect(),
            plan,
            count,
        })
    }
}

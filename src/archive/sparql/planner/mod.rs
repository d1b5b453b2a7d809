//! Rewrites a query for the join engine, which knows nothing of blocks.
//!
//! Each triple pattern, path and `GRAPH` pattern is wrapped in a `GRAPH` of its own, whose source
//! is a view of just the blocks that it can match. Joins are put in order, and a subquery that
//! would run more than once becomes a table.

mod bounds;
mod estimate;
mod join;
mod order;
mod prune;

use std::ops::ControlFlow::Continue;

use oxrdf::NamedNode;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};

use self::bounds::{Analyser, Bounds};
use self::prune::{Pruner, Times};
use super::Query;
use super::read::{Going, Reader};
use crate::model::{Term, Time};
use crate::plan::variables::{self, Variables};
use crate::plan::{Dataset, Flow, Plan, Row, Scope, Slot, Source, Triples};

pub(super) struct Planner<'a> {
    query: &'a Query,
    reader: &'a Reader,
    analyser: Analyser<'a>,
    pruner: Pruner<'a>,
    views: Vec<Box<dyn Triples + 'a>>,
    /// The name of each view's graph.
    names: Vec<Term>,
}

/// What is known at one place in a query.
#[derive(Clone, Default)]
struct Context {
    /// Variables that are sure to be bound by then.
    bound: Variables,
    bounds: Bounds,
    times: Times,
    /// Whether it may run many times.
    is_repeated: bool,
    /// Whether it is inside `EXISTS`, where outer values reach into subqueries.
    is_substituted: bool,
    /// Whether it is inside `GRAPH`, and so reads one record.
    is_in_graph: bool,
}

impl Context {
    /// The context of what runs once for each solution of `left`, and need not have a solution.
    fn after(&self, left: &GraphPattern) -> Self {
        let certain = variables::certain(left);
        Self {
            bounds: self.bounds.only(&certain),
            times: Times::new(),
            bound: &self.bound | &certain,
            is_repeated: true,
            ..*self
        }
    }

    fn only(&self, variables: &Variables) -> Self {
        let mut times = self.times.clone();
        times.retain(|variable, _| variables.contains(variable));
        Self { bound: &self.bound & variables, bounds: self.bounds.only(variables), times, ..*self }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn new(query: &'a Query, reader: &'a Reader, now: Time) -> Self {
        let scope = Scope { base: query.base.as_ref(), ..Scope::new(&query.functions) };
        let (analyser, pruner) = (Analyser { scope, now }, Pruner::new(reader));
        Self { query, reader, analyser, pruner, views: Vec::new(), names: Vec::new() }
    }

    /// Calls `each` with the values of some variables in every solution of a pattern.
    pub(super) fn solve(
        &mut self,
        pattern: &GraphPattern,
        columns: &[oxrdf::Variable],
        each: &mut dyn FnMut(&Row) -> Flow,
    ) -> Flow {
        self.solve_in(pattern.clone(), &Context::default(), columns, each)
    }

    fn solve_in(
        &mut self,
        mut pattern: GraphPattern,
        context: &Context,
        columns: &[oxrdf::Variable],
        each: &mut dyn FnMut(&Row) -> Flow,
    ) -> Flow {
        self.rewrite(&mut pattern, context)?;
        let scope = Scope { graphs: &self.names, ..self.analyser.scope };
        let plan = self.reader.budget.or_stop(Plan::compile(&pattern, scope))?;
        let slots: Vec<Option<Slot>> = columns.iter().map(|column| plan.slot(column)).collect();
        let views = self.views.iter().map(|view| Source::Other(&**view));
        let graphs: Vec<Source<'_>> = [Source::Slice(&[])].into_iter().chain(views).collect();
        let mut values = Vec::new();
        plan.run(&Dataset::new(&graphs, self.analyser.now), &mut plan.row(), |row| {
            self.reader.budget.step()?;
            values.clear();
            values.extend(slots.iter().map(|slot| slot.and_then(|slot| row[slot].clone())));
            each(&values)
        })
    }

    /// Makes a pattern read a view.
    fn in_view(&mut self, view: impl Triples + 'a, inner: GraphPattern) -> GraphPattern {
        // No IRI has a space, so no query can name one of these.
        let name = NamedNode::new_unchecked(format!("view {}", self.views.len()));
        self.views.push(Box::new(view));
        self.names.push((&name).into());
        GraphPattern::Graph { name: name.into(), inner: Box::new(inner) }
    }

    fn rewrite(&mut self, pattern: &mut GraphPattern, outer: &Context) -> Going<()> {
        use GraphPattern as P;
        // The join engine hides these from the pattern.
        let here =
            &Context { bound: &outer.bound - &variables::sensitive(pattern), ..outer.clone() };
        let context = &self.narrow(pattern, here);
        match pattern {
            P::Bgp { .. }
            | P::Path { .. }
            | P::Join { .. }
            | P::Graph { .. }
            | P::Values { .. } => {
                *pattern = self.join(std::mem::take(pattern), context)?;
            }
            _ if join::is_table(pattern, here) && here.is_repeated => {
                *pattern = self.join(std::mem::take(pattern), here)?;
            }
            P::LeftJoin { left, right, expression } => {
                let mut optional = context.after(left);
                if let Some(condition) = expression {
                    optional.bounds = optional.bounds.and(self.analyser.bounds(condition));
                    self.rewrite_expression(condition, &optional.after(right))?;
                }
                self.rewrite(left, context)?;
                self.rewrite(right, &optional)?;
            }
            P::Minus { left, right } => {
                let shared = &variables::certain(left) & &variables::certain(right);
                self.rewrite(right, &context.after(left).only(&shared))?;
                self.rewrite(left, context)?;
            }
            P::Union { left, right } => {
                self.rewrite(left, context)?;
                self.rewrite(right, context)?;
            }
            P::Filter { inner, expr: expression } | P::Extend { inner, expression, .. } => {
                self.rewrite_expression(expression, &here.after(inner))?;
                self.rewrite(inner, context)?;
            }
            P::OrderBy { inner, expression: keys } => {
                for OrderExpression::Asc(key) | OrderExpression::Desc(key) in keys {
                    self.rewrite_expression(key, &context.after(inner))?;
                }
                self.rewrite(inner, context)?;
            }
            P::Group { inner, aggregates, .. } => {
                for (_, aggregate) in aggregates {
                    if let AggregateExpression::FunctionCall { expr, .. } = aggregate {
                        self.rewrite_expression(expr, &context.after(inner))?;
                    }
                }
                self.rewrite(inner, context)?;
            }
            P::Project { inner, .. }
            | P::Distinct { inner }
            | P::Reduced { inner }
            | P::Slice { inner, .. } => {
                self.rewrite(inner, context)?;
            }
            P::Service { .. } | P::Lateral { .. } => {}
        }
        Continue(())
    }

    /// The context of what is directly inside a pattern.
    fn narrow(&self, pattern: &GraphPattern, context: &Context) -> Context {
        match pattern {
            GraphPattern::Filter { expr, .. } => Context {
                bounds: context.bounds.clone().and(self.analyser.bounds(expr)),
                ..context.clone()
            },
            GraphPattern::Extend { variable, expression: Expression::Variable(source), .. } => {
                Context { bounds: context.bounds.before_alias(source, variable), ..context.clone() }
            }
            GraphPattern::Project { variables, .. } | GraphPattern::Group { variables, .. } => {
                context.only(&variables.iter().cloned().collect())
            }
            GraphPattern::Slice { .. } => context.only(&Variables::new()),
            _ => context.clone(),
        }
    }

    /// Rewrites the patterns of `EXISTS`.
    fn rewrite_expression(&mut self, expression: &mut Expression, outer: &Context) -> Going<()> {
        if let Expression::Exists(pattern) = expression {
            let context =
                Context { bounds: Bounds::default(), is_substituted: true, ..outer.clone() };
            return self.rewrite(pattern, &context);
        }
        variables::arguments_mut(expression)
            .into_iter()
            .try_for_each(|argument| self.rewrite_expression(argument, outer))
    }
}

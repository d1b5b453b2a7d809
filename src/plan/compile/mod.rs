//! From SPARQL's algebra to operations.
//!
//! SPARQL evaluates the two sides of a join apart, while a plan runs the right side with the left's
//! values already in the row. That is the same unless the right side reads a variable that it may
//! not have bound itself. Such a variable gets a slot of its own there, and is joined afterwards.

mod builder;
mod expression;
mod join;
mod subselect;

use std::collections::BTreeSet;

use hashbrown::HashMap;
use oxrdf::Variable;
use spargebra::algebra::GraphPattern;
use spargebra::term::{GroundTerm, NamedNodePattern};

use self::builder::Builder;
use super::expression::Expression;
use super::operation::{Block, Operation};
use super::values::Values;
use super::variables::{self, Variables};
use super::{Pattern, Plan, PlanError, Scope, Slot};
use crate::model::Term;

type Result<T = ()> = std::result::Result<T, PlanError>;

pub(super) fn compile(pattern: &GraphPattern, scope: Scope<'_>) -> Result<Plan> {
    let mut compiler = Compiler {
        scope,
        slots: HashMap::new(),
        width: 0,
        graph: 0,
        substituted: BTreeSet::new(),
        reads: Vec::new(),
        library_calls: Vec::new(),
    };
    compiler.substituted =
        scope.parameters.iter().map(|variable| compiler.slot(variable)).collect();
    let given = scope.given.iter().map(|variable| compiler.slot(variable)).collect::<Vec<_>>();
    let mut block =
        Builder::starting_with(compiler.substituted.iter().copied().chain(given).collect());
    compiler.pattern(pattern, &mut block)?;
    Ok(Plan {
        operations: block.finish(),
        slots: compiler.slots,
        width: compiler.width,
        reads: compiler.reads,
        library_calls: compiler.library_calls,
    })
}

struct Compiler<'a> {
    scope: Scope<'a>,
    /// The slot that each variable has at the place being compiled.
    slots: HashMap<Variable, Slot>,
    width: usize,
    /// The graph that triple patterns read here.
    graph: usize,
    /// Slots whose values reach every depth: the parameters, and inside `EXISTS` the outer row.
    substituted: BTreeSet<Slot>,
    reads: Vec<(usize, Pattern)>,
    library_calls: Vec<String>,
}

impl Compiler<'_> {
    fn fresh(&mut self) -> Slot {
        self.width += 1;
        self.width - 1
    }

    fn slot(&mut self, variable: &Variable) -> Slot {
        if let Some(&slot) = self.slots.get(variable) {
            return slot;
        }
        let slot = self.fresh();
        self.slots.insert(variable.clone(), slot);
        slot
    }

    fn constant(&self, term: Term) -> Term {
        match self.scope.constants {
            Some(replace) => replace(term).pin(),
            None => term.pin(),
        }
    }

    fn slots_of(&mut self, variables: &Variables) -> Vec<Slot> {
        variables.iter().map(|variable| self.slot(variable)).collect()
    }

    /// Appends a pattern that continues the block: its expressions see all that is bound so far.
    fn pattern(&mut self, pattern: &GraphPattern, block: &mut Builder) -> Result {
        use GraphPattern as P;
        let operation = match pattern {
            P::Bgp { .. } | P::Path { .. } | P::Join { .. } => return self.join(pattern, block),
            P::Project { .. }
            | P::Distinct { .. }
            | P::Reduced { .. }
            | P::Slice { .. }
            | P::OrderBy { .. } => self.select(pattern, block)?,
            P::Group { inner, variables, aggregates } => {
                self.group(inner, variables, aggregates, block)?
            }
            P::Filter { inner, expr } => {
                self.pattern(inner, block)?;
                return self.filter(expr, block);
            }
            P::Extend { inner, variable, expression } => {
                self.pattern(inner, block)?;
                let value = self.expression(expression, block)?;
                Operation::Bind(self.slot(variable), value)
            }
            P::LeftJoin { left, right, expression } => {
                self.pattern(left, block)?;
                let mut optional = block.nested();
                self.apart(right, &mut optional)?;
                expression
                    .iter()
                    .try_for_each(|condition| self.filter(condition, &mut optional))?;
                Operation::Optional(optional.finish())
            }
            P::Minus { left, right } => {
                self.pattern(left, block)?;
                self.minus(left, right, block)?
            }
            P::Union { left, right } => {
                Operation::Union(vec![self.branch(left, block)?, self.branch(right, block)?])
            }
            P::Graph { name, inner } => match self.named_graph(name) {
                Some(graph) => return self.in_graph(graph, |this| this.apart(inner, block)),
                None => {
                    let (name, graph) =
                        (self.argument(&name.clone().into(), &mut Vec::new()), self.graph);
                    Operation::Member { graph, name, body: self.branch(inner, block)? }
                }
            },
            P::Values { variables, bindings } => {
                let slots = variables.iter().map(|variable| self.slot(variable)).collect();
                let term = |value: &GroundTerm| {
                    self.constant(Term::from(&oxrdf::Term::from(value.clone())))
                };
                let rows = bindings
                    .iter()
                    .map(|row| row.iter().map(|value| value.as_ref().map(term)).collect());
                Operation::Values(Values::new(slots, rows.collect()))
            }
            P::Service { name, inner, .. }
                if let (Some(graph), P::Values { variables, .. }) =
                    (self.named_graph(name), &**inner) =>
            {
                Operation::Table {
                    graph,
                    slots: variables.iter().map(|variable| self.slot(variable)).collect(),
                }
            }
            P::Service { .. } => return Err(PlanError::Service),
            P::Lateral { .. } => return Err(PlanError::Lateral),
        };
        block.push(
            operation,
            self.slots_of(&variables::in_scope(pattern)),
            self.slots_of(&variables::certain(pattern)),
        );
        Ok(())
    }

    /// Appends a pattern that is joined with the block, and must mean what it would alone.
    fn apart(&mut self, pattern: &GraphPattern, block: &mut Builder) -> Result {
        let hidden = variables::sensitive(pattern)
            .into_iter()
            .filter(|variable| self.is_joined(variable, block))
            .collect();
        for (inside, outside) in self.hiding(hidden, |this| this.pattern(pattern, block))? {
            block.push(
                Operation::Bind(outside, Expression::Slot(inside)),
                vec![outside],
                Vec::new(),
            );
        }
        Ok(())
    }

    fn branch(&mut self, pattern: &GraphPattern, block: &Builder) -> Result<Block> {
        let mut branch = block.nested();
        self.apart(pattern, &mut branch)?;
        Ok(branch.finish())
    }

    /// Whether the block may have bound a variable, other than by substitution.
    fn is_joined(&self, variable: &Variable, block: &Builder) -> bool {
        self.slots
            .get(variable)
            .is_some_and(|&slot| block.may_bind(slot) && !self.substituted.contains(&slot))
    }

    /// Compiles with new slots for some variables, and returns each one's slot inside and outside.
    fn hiding(
        &mut self,
        hidden: Vec<Variable>,
        compile: impl FnOnce(&mut Self) -> Result,
    ) -> Result<Vec<(Slot, Slot)>> {
        let pairs: Vec<_> =
            hidden.iter().map(|variable| (self.fresh(), self.slot(variable))).collect();
        self.slots.extend(hidden.iter().cloned().zip(pairs.iter().map(|pair| pair.0)));
        compile(self)?;
        self.slots.extend(hidden.into_iter().zip(pairs.iter().map(|pair| pair.1)));
        Ok(pairs)
    }

    fn minus(
        &mut self,
        left: &GraphPattern,
        right: &GraphPattern,
        block: &Builder,
    ) -> Result<Operation> {
        let common = &(&variables::certain(left) & &variables::certain(right))
            - &variables::sensitive(right);
        let hidden = (&variables::mentioned(right) - &common)
            .into_iter()
            .filter(|variable| self.is_joined(variable, block))
            .collect();
        let mut subtrahend = block.nested();
        let shared = self.hiding(hidden, |this| this.pattern(right, &mut subtrahend))?;
        let substituted = self.slots_of(&(&variables::in_scope(left) & &variables::certain(right)));
        let overlaps =
            !common.is_empty() || substituted.iter().any(|slot| self.substituted.contains(slot));
        Ok(Operation::Minus { right: subtrahend.finish(), shared, overlaps })
    }

    fn filter(
        &mut self,
        condition: &spargebra::algebra::Expression,
        block: &mut Builder,
    ) -> Result {
        for conjunct in variables::conjuncts(condition) {
            let (mut compiled, reads) =
                (self.expression(conjunct, block)?, variables::mentioned(conjunct));
            for variable in self.scope.vacuous.iter().filter(|variable| reads.contains(variable)) {
                let absent = Expression::Not(vec![Expression::Bound(self.slot(variable))]);
                compiled =
                    Expression::Connective { decisive: true, operands: vec![absent, compiled] };
            }
            block.filter(
                Operation::Filter(compiled, Box::new(conjunct.clone())),
                &self.slots_of(&reads),
            );
        }
        Ok(())
    }

    fn named_graph(&self, name: &NamedNodePattern) -> Option<usize> {
        let NamedNodePattern::NamedNode(name) = name else { return None };
        Some(1 + self.scope.graphs.iter().position(|graph| graph.as_iri() == Some(name.as_str()))?)
    }

    fn in_graph<T>(&mut self, graph: usize, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.graph, graph);
        let compiled = compile(self);
        self.graph = outer;
        compiled
    }
}

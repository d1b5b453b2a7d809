//! Joins of triple patterns and paths, and the order to run them in.

use spargebra::algebra::GraphPattern;
use spargebra::term::{TermPattern, TriplePattern};

use super::{Builder, Compiler, Result};
use crate::model::vocab;
use crate::plan::operation::{Argument, Operation};
use crate::plan::path::Path;
use crate::plan::{PlanError, variables};

/// Each triple pattern is a level of recursion when the plan runs.
const MOST_TRIPLES: usize = 500;

/// The operands of nested joins.
#[derive(Default)]
struct Operands<'a> {
    /// Triple patterns, paths and the unpacking of triple terms, which may run in any order.
    atoms: Vec<Operation>,
    /// Everything else, with the graph that it reads.
    others: Vec<(usize, &'a GraphPattern)>,
}

impl Compiler<'_> {
    pub(super) fn join(&mut self, pattern: &GraphPattern, block: &mut Builder) -> Result {
        let mut operands = Operands::default();
        let mut leftmost = pattern;
        let mut joined = Vec::new();
        while let GraphPattern::Join { left, right } = leftmost {
            joined.push(&**right);
            leftmost = left;
        }
        // What comes first continues the block; only plain patterns can be moved ahead of others.
        match leftmost {
            GraphPattern::Bgp { .. } | GraphPattern::Path { .. } | GraphPattern::Graph { .. } => {
                joined.push(leftmost)
            }
            _ => self.pattern(leftmost, block)?,
        }
        joined.into_iter().rev().for_each(|operand| self.gather(operand, &mut operands));

        let Operands { mut atoms, others } = operands;
        self.reads.extend(atoms.iter().flat_map(Operation::reads));
        if self.reads.len().max(atoms.len()) > MOST_TRIPLES {
            return Err(PlanError::TooLarge(MOST_TRIPLES));
        }
        while let Some(next) = (0..atoms.len()).min_by_key(|&index| cost(&atoms[index], block)) {
            let atom = atoms.remove(next);
            let slots: Vec<_> = arguments(&atom).into_iter().filter_map(Argument::slot).collect();
            block.push(atom, slots.clone(), slots);
        }
        others
            .into_iter()
            .try_for_each(|(graph, other)| self.in_graph(graph, |this| this.apart(other, block)))
    }

    fn gather<'a>(&mut self, pattern: &'a GraphPattern, operands: &mut Operands<'a>) {
        let graph = self.graph;
        match pattern {
            GraphPattern::Bgp { patterns } => {
                for triple in patterns {
                    let pattern = self.arguments(triple, &mut operands.atoms);
                    operands.atoms.push(Operation::Triple { graph, pattern });
                }
            }
            GraphPattern::Path { subject, path, object } => {
                let [subject, object] =
                    [subject, object].map(|end| self.argument(end, &mut operands.atoms));
                let free = [&subject, &object]
                    .iter()
                    .all(|end| end.slot().is_some_and(|slot| !self.substituted.contains(&slot)));
                operands.atoms.push(Operation::Path {
                    graph,
                    subject,
                    path: Path::new(path, &|term| self.constant(term)),
                    object,
                    free,
                });
            }
            GraphPattern::Join { left, right } => {
                [left, right].into_iter().for_each(|side| self.gather(side, operands))
            }
            GraphPattern::Graph { name, inner } if let Some(graph) = self.named_graph(name) => {
                self.in_graph(graph, |this| this.gather(inner, operands));
            }
            other => operands.others.push((graph, other)),
        }
    }

    fn arguments(&mut self, triple: &TriplePattern, atoms: &mut Vec<Operation>) -> [Argument; 3] {
        [&triple.subject, &triple.predicate.clone().into(), &triple.object]
            .map(|term| self.argument(term, atoms))
    }

    pub(super) fn argument(&mut self, term: &TermPattern, atoms: &mut Vec<Operation>) -> Argument {
        match term {
            TermPattern::NamedNode(node) => Argument::Constant(self.constant(node.into())),
            TermPattern::Literal(literal) => Argument::Constant(self.constant(literal.into())),
            TermPattern::Variable(variable) => Argument::Slot(self.slot(variable)),
            TermPattern::BlankNode(node) => Argument::Slot(self.slot(&variables::of_blank(node))),
            TermPattern::Triple(triple) => {
                let (slot, parts) = (self.fresh(), self.arguments(triple, atoms));
                atoms.push(Operation::Unpack(slot, parts));
                Argument::Slot(slot)
            }
        }
    }
}

fn arguments(atom: &Operation) -> Vec<&Argument> {
    match atom {
        Operation::Triple { pattern, .. } | Operation::Unpack(_, pattern) => {
            pattern.iter().collect()
        }
        Operation::Path { subject, object, .. } => vec![subject, object],
        _ => Vec::new(),
    }
}

/// Orders atoms by how many solutions they can be expected to have, given what is bound.
fn cost(atom: &Operation, block: &Builder) -> (u8, usize, u8) {
    let bound = |argument: &Argument| argument.slot().is_some_and(|slot| block.may_bind(slot));
    let known = |argument: &Argument| argument.slot().is_none() || bound(argument);
    let (graph, subject, predicate, object) = match atom {
        Operation::Triple { graph, pattern: [subject, predicate, object] } => {
            (*graph, subject, Some(predicate), object)
        }
        Operation::Path { graph, subject, object, .. } => (*graph, subject, None, object),
        Operation::Unpack(slot, _) if block.may_bind(*slot) => return (0, 0, 0),
        _ => return (u8::MAX, 0, 0),
    };
    let is_type = matches!(predicate, Some(Argument::Constant(term)) if *term == *vocab::rdf::TYPE);
    let openness = match (known(subject), known(object)) {
        (true, true) => 0,
        (true, false) => 2,
        (false, true) => 4 + u8::from(is_type),
        (false, false) => 6,
    } + u8::from(!predicate.is_some_and(known)) * 3;
    let connected = [Some(subject), predicate, Some(object)].into_iter().flatten().any(bound);
    match (openness, connected) {
        (0, _) => (1, graph, 0),
        // Following a known subject rarely fans out, whatever the size of the graph.
        (2, true) => (2, graph, 0),
        // The default graph is the smallest, and is cheap to scan even when nothing connects it.
        _ => (3 + u8::from(!connected && (graph > 0 || !block.is_empty())), graph, openness),
    }
}

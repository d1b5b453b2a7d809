//! Which blocks an operand of a join can match, and so what it costs.

use std::ops::ControlFlow::Continue;

use oxrdf::BlankNode;
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use super::join::{Part, full_columns, required, variable};
use super::order::{Entrance, Operand};
use super::{Context, Planner};
use crate::archive::sparql::read::{Blocks, Going};
use crate::plan::variables::{self, Node, Variables};

impl Planner<'_> {
    pub(super) fn operand(&mut self, part: &Part, context: &Context) -> Going<Operand> {
        Continue(match part {
            Part::Table(columns, rows) => {
                let binds: Variables =
                    full_columns(columns, rows).map(|(_, column)| column.clone()).collect();
                let size = rows.len() as f64;
                let entrance = Entrance {
                    near: binds.iter().cloned().collect(),
                    far: None,
                    size,
                    solutions: size,
                };
                Operand { entrances: vec![entrance], binds }
            }
            Part::Pattern(pattern) => {
                let mut binds = variables::certain(pattern);
                let ends = match pattern {
                    GraphPattern::Path { subject, object, .. } => vec![subject, object],
                    _ => required(pattern)
                        .into_iter()
                        .flat_map(|t| [&t.subject, &t.object])
                        .collect(),
                };
                binds.extend(ends.into_iter().filter_map(variable));
                let (hidden, mut entrances) =
                    (variables::sensitive(pattern), self.entrances(pattern, context)?);
                for Entrance { near, far, .. } in &mut entrances {
                    near.retain(|variable| !hidden.contains(variable));
                    far.take_if(|variable| hidden.contains(variable));
                }
                Operand { entrances, binds }
            }
        })
    }

    fn entrances(&mut self, pattern: &GraphPattern, outer: &Context) -> Going<Vec<Entrance>> {
        let context = &self.narrow(pattern, outer);
        let entrance = |subject: &TermPattern, object: &TermPattern, size: f64| {
            let is_fixed = |term| context.bounds.of(term).terms.is_some();
            let solutions = match (is_fixed(subject), is_fixed(object)) {
                (true, _) => size / 10_000.,
                (false, true) => size / 5.,
                (false, false) => size,
            };
            let near = Vec::from_iter(variable(subject));
            Entrance { near, far: variable(object), size, solutions: solutions.max(1.) }
        };
        let mut entrances = Vec::new();
        match pattern {
            GraphPattern::Graph { name, inner } => {
                let (blocks, name) = (self.members(name, inner, context)?, name.clone().into());
                let size = self.pruner.size(&blocks);
                let unknown = TermPattern::from(BlankNode::new_unchecked("unknown"));
                entrances.push(entrance(&name, &unknown, size));
                entrances
                    .extend(required(inner).iter().map(|t| entrance(&t.subject, &t.object, size)));
            }
            _ if context.is_in_graph => {}
            GraphPattern::Bgp { patterns } => {
                for triple in patterns {
                    let [graphs, descriptions] = self.candidates(triple, context)?;
                    let size = self.pruner.size(&graphs) + self.pruner.size(&descriptions);
                    entrances.push(entrance(&triple.subject, &triple.object, size));
                }
            }
            GraphPattern::Path { subject, object, .. } => {
                let size = self.pruner.size(&self.reader.all());
                entrances.push(entrance(subject, object, size));
            }
            GraphPattern::LeftJoin { left, .. } | GraphPattern::Minus { left, .. } => {
                return self.entrances(left, context);
            }
            _ => {
                for child in Node::from(pattern).children() {
                    if let Node::Pattern(child) = child {
                        entrances.extend(self.entrances(child, context)?);
                    }
                }
            }
        }
        Continue(entrances)
    }

    /// The blocks whose graphs, and whose descriptions, may match a pattern on the default graph.
    pub(super) fn candidates(
        &mut self,
        triple: &TriplePattern,
        context: &Context,
    ) -> Going<[Blocks; 2]> {
        Continue([
            self.pruner.graphs(self.reader.all(), triple, &context.bounds)?,
            self.pruner.descriptions(triple, &context.bounds, &context.times)?,
        ])
    }

    /// The blocks with a graph that may match `GRAPH name { body }`.
    pub(super) fn members(
        &mut self,
        name: &NamedNodePattern,
        body: &GraphPattern,
        context: &Context,
    ) -> Going<Blocks> {
        let mut blocks =
            self.pruner.records(&name.clone().into(), &context.bounds, &context.times)?;
        let bounds = self.narrow(body, context).bounds;
        for triple in required(body) {
            blocks = self.pruner.graphs(blocks, triple, &bounds)?;
        }
        Continue(blocks)
    }
}

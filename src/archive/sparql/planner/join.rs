//! Joins and their operands.

use std::ops::ControlFlow::Continue;

use oxrdf::{BlankNode, Literal, Variable};
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{GroundTerm, NamedNodePattern, TermPattern, TriplePattern};

use super::order::order;
use super::{Context, Planner};
use crate::archive::segment::Place;
use crate::archive::sparql::read::{Going, Graphs, Table, Union};
use crate::model::Term;
use crate::plan::MORE;
use crate::plan::variables::{self, Node, Variables};

/// An operand of a join.
pub(super) enum Part {
    Pattern(GraphPattern),
    /// Solutions that are known already. Each row begins with a cell that is always bound.
    Table(Vec<Variable>, Vec<Vec<Option<Term>>>),
}

/// Whether a pattern is a subquery whose solutions are the same wherever it stands.
pub(super) fn is_table(pattern: &GraphPattern, context: &Context) -> bool {
    use GraphPattern::{Distinct, Project, Reduced, Slice};
    matches!(pattern, Project { .. } | Distinct { .. } | Reduced { .. } | Slice { .. })
        && !context.is_substituted
        && !context.is_in_graph
}

impl Planner<'_> {
    pub(super) fn join(&mut self, pattern: GraphPattern, outer: &Context) -> Going<GraphPattern> {
        let mut context = outer.clone();
        if !context.is_in_graph && self.query.from.is_none() {
            for triple in required(&pattern) {
                self.pruner.add_times(&mut context.times, triple, &context.bounds)?;
            }
        }
        let (mut parts, mut operands) = (Vec::new(), Vec::new());
        for pattern in flatten(pattern, context.is_in_graph) {
            let part = self.part(pattern, &context)?;
            operands.push(self.operand(&part, &context)?);
            parts.push(Some(part));
        }
        let mut joined = None;
        for index in order(&operands, &context.bound) {
            let next = match parts[index].take() {
                Some(Part::Table(columns, rows)) => self.table(&columns, rows, &context),
                Some(Part::Pattern(pattern)) => self.single(pattern, &context)?,
                None => continue,
            };
            // The join engine reorders plain patterns, and leaves all else as it is written.
            let next = GraphPattern::Filter {
                expr: Expression::Literal(true.into()),
                inner: Box::new(next),
            };
            joined = joined.into_iter().chain([next]).reduce(join);
            context.bound.extend(operands[index].binds.iter().cloned());
            context.is_repeated = true;
        }
        Continue(joined.unwrap_or_default())
    }

    fn part(&mut self, pattern: GraphPattern, context: &Context) -> Going<Part> {
        let row = |cells: &mut dyn Iterator<Item = Option<Term>>| {
            [Some(true.into())].into_iter().chain(cells).collect()
        };
        Continue(match pattern {
            GraphPattern::Values { variables, bindings }
                if !context.is_substituted || bindings.iter().flatten().all(Option::is_some) =>
            {
                let term = |cell: Option<GroundTerm>| Some(Term::from(&oxrdf::Term::from(cell?)));
                Part::Table(
                    variables,
                    bindings
                        .into_iter()
                        .map(|cells| row(&mut cells.into_iter().map(term)))
                        .collect(),
                )
            }
            _ if is_table(&pattern, context) => {
                let (columns, mut rows) =
                    (Vec::from_iter(variables::in_scope(&pattern)), Vec::new());
                let alone =
                    Context { bound: Variables::new(), is_repeated: false, ..context.clone() };
                self.solve_in(pattern, &alone, &columns, &mut |cells| {
                    rows.push(row(&mut cells.iter().cloned()));
                    MORE
                })?;
                Part::Table(columns, rows)
            }
            _ => Part::Pattern(pattern),
        })
    }

    fn single(&mut self, mut pattern: GraphPattern, context: &Context) -> Going<GraphPattern> {
        let from = self.query.from.as_ref().map(|from| &from.default[..]);
        let whole = Union { from, ..Union::whole(self.reader) };
        Continue(match pattern {
            GraphPattern::Graph { name, inner } => self.graph(name, *inner, context)?,
            GraphPattern::Values { .. } => pattern,
            GraphPattern::Bgp { .. } | GraphPattern::Path { .. } if context.is_in_graph => pattern,
            GraphPattern::Bgp { ref patterns } => {
                let triple = &patterns[0];
                let [graphs, descriptions] = self.candidates(triple, context)?;
                let pruned = [&triple.subject, &triple.predicate.clone().into(), &triple.object]
                    .map(|term| {
                        matches!(term, TermPattern::NamedNode(_) | TermPattern::Literal(_))
                    });
                self.in_view(Union { graphs, descriptions, pruned, ..whole }, pattern)
            }
            GraphPattern::Path { .. } => self.in_view(whole, pattern),
            _ => {
                self.rewrite(&mut pattern, context)?;
                pattern
            }
        })
    }

    fn graph(
        &mut self,
        name: NamedNodePattern,
        mut body: GraphPattern,
        context: &Context,
    ) -> Going<GraphPattern> {
        let triples = required(&body);
        let is_bound =
            |term: &&TermPattern| variable(term).is_some_and(|v| context.bound.contains(&v));
        let subjects =
            triples.iter().map(|t| &t.subject).find(is_bound).map(|term| (Place::Subject, term));
        let objects =
            triples.iter().map(|t| &t.object).find(is_bound).map(|term| (Place::Object, term));
        let is_open =
            matches!(&name, NamedNodePattern::Variable(name) if !context.bound.contains(name));
        let lead = subjects.or(objects).filter(|_| is_open);
        let count = |node| match node {
            Node::Pattern(GraphPattern::Bgp { patterns }) => patterns.len() as u32,
            Node::Pattern(GraphPattern::Path { .. }) => 2,
            _ => 0,
        };
        let view = Graphs {
            reader: self.reader,
            blocks: self.members(&name, &body, context)?,
            from: self.query.from.as_ref().and_then(|from| from.named.as_deref()),
            place: lead.map_or(Place::Subject, |lead| lead.0),
            patterns: Node::from(&body).descendants().map(count).sum(),
        };
        let lead =
            lead.map(|(_, term)| bgp(term.clone(), name.clone(), Literal::from(true).into()));
        self.rewrite(&mut body, &Context { is_in_graph: true, ..context.clone() })?;
        let member = GraphPattern::Graph { name, inner: Box::new(body) };
        Continue(
            self.in_view(view, lead.into_iter().fold(member, |member, lead| join(lead, member))),
        )
    }

    /// A pattern with the solutions of a table, which finds its rows by a bound column if it can.
    fn table(
        &mut self,
        columns: &[Variable],
        rows: Vec<Vec<Option<Term>>>,
        context: &Context,
    ) -> GraphPattern {
        let row = TermPattern::from(BlankNode::new_unchecked(format!("row {}", self.views.len())));
        let cell = |index: usize, value: TermPattern| {
            bgp(row.clone(), oxrdf::NamedNode::new_unchecked(index.to_string()).into(), value)
        };
        let mut full: Vec<_> = full_columns(columns, &rows).collect();
        full.sort_by_key(|(_, column)| !context.bound.contains(*column));
        let cells = full.iter().map(|&(index, column)| cell(index, column.clone().into()));
        let mut pattern = cells.reduce(join).unwrap_or_else(|| cell(0, Literal::from(true).into()));
        for (index, column) in (1..).zip(columns).filter(|entry| !full.contains(entry)) {
            let right = Box::new(cell(index, column.clone().into()));
            pattern = GraphPattern::LeftJoin { left: Box::new(pattern), right, expression: None };
        }
        self.in_view(Table::new(self.reader, rows), pattern)
    }
}

/// The columns that every row binds, with their places in a row.
pub(super) fn full_columns<'a>(
    columns: &'a [Variable],
    rows: &[Vec<Option<Term>>],
) -> impl Iterator<Item = (usize, &'a Variable)> {
    (1..).zip(columns).filter(|&(index, _)| rows.iter().all(|row| row[index].is_some()))
}

/// The operands of nested joins. Outside `GRAPH`, each triple pattern is one.
fn flatten(pattern: GraphPattern, is_in_graph: bool) -> Vec<GraphPattern> {
    match pattern {
        GraphPattern::Join { left, right } => {
            [*left, *right].into_iter().flat_map(|side| flatten(side, is_in_graph)).collect()
        }
        GraphPattern::Bgp { patterns } if !is_in_graph => patterns
            .into_iter()
            .map(|triple| GraphPattern::Bgp { patterns: vec![triple] })
            .collect(),
        other => vec![other],
    }
}

/// Triple patterns that every solution has matched, in the graph that the pattern reads.
pub(super) fn required(pattern: &GraphPattern) -> Vec<&TriplePattern> {
    use GraphPattern as P;
    match pattern {
        P::Bgp { patterns } => patterns.iter().collect(),
        P::Join { left, right } => [required(left), required(right)].concat(),
        P::LeftJoin { left: inner, .. }
        | P::Minus { left: inner, .. }
        | P::Filter { inner, .. }
        | P::Extend { inner, .. } => required(inner),
        _ => Vec::new(),
    }
}

/// A blank node in a pattern is a variable too.
pub(super) fn variable(term: &TermPattern) -> Option<Variable> {
    match term {
        TermPattern::Variable(variable) => Some(variable.clone()),
        TermPattern::BlankNode(node) => Some(variables::of_blank(node)),
        _ => None,
    }
}

fn join(left: GraphPattern, right: GraphPattern) -> GraphPattern {
    GraphPattern::Join { left: Box::new(left), right: Box::new(right) }
}

fn bgp(subject: TermPattern, predicate: NamedNodePattern, object: TermPattern) -> GraphPattern {
    GraphPattern::Bgp { patterns: vec![TriplePattern { subject, predicate, object }] }
}

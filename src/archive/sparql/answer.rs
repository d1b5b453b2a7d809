//! Turns the solutions of a query's pattern into its answer.

use hashbrown::HashSet;
use oxrdf::Variable;
use spargebra::algebra::GraphPattern;
use spargebra::term::TriplePattern;

use super::Answer;
use super::planner::Planner;
use super::read::Union;
use crate::model::Term;
use crate::plan::{Flow, MORE, Row, STOP, Template, Triples, variables};

type Each<'a> = dyn FnMut(Answer<'_>) -> Flow + 'a;

/// Gives solutions as they are found. The join engine would collect them all first, which it is
/// left to do only if they must be sorted.
pub(super) fn stream(
    planner: &mut Planner<'_>,
    whole: &GraphPattern,
    columns: &[Variable],
    each: &mut dyn FnMut(&Row) -> Flow,
) -> Flow {
    let (mut pattern, mut skip, mut left, mut seen) = (whole, 0, usize::MAX, None);
    if let GraphPattern::Slice { inner, start, length } = pattern {
        (pattern, skip, left) = (inner, *start, length.unwrap_or(left));
    }
    if let GraphPattern::Distinct { inner } | GraphPattern::Reduced { inner } = pattern {
        (pattern, seen) = (inner, Some(HashSet::new()));
    }
    if let GraphPattern::Project { inner, .. } = pattern {
        pattern = inner;
    }
    if left == 0 || matches!(pattern, GraphPattern::OrderBy { .. }) {
        return planner.solve(whole, columns, each);
    }
    planner.solve(pattern, columns, &mut |row| {
        if seen.as_mut().is_some_and(|seen| seen.contains(row) || !seen.insert(row.to_vec())) {
            return MORE;
        }
        if skip > 0 {
            skip -= 1;
            return MORE;
        }
        each(row)?;
        left -= 1;
        if left == 0 { STOP } else { MORE }
    })
}

pub(super) fn construct(
    planner: &mut Planner<'_>,
    pattern: &GraphPattern,
    template: &[TriplePattern],
    each: &mut Each<'_>,
) -> Flow {
    let columns = Vec::from_iter(variables::in_scope(pattern));
    let template =
        Template::compile(template, |variable| columns.iter().position(|v| v == variable));
    let (mut seen, mut solutions) = (HashSet::new(), 0);
    stream(planner, pattern, &columns, &mut |row| {
        solutions += 1;
        let label = |index| Term::blank(&format!("made{solutions}-{index}"));
        let blanks: Vec<Term> = (0..template.blanks()).map(label).collect();
        let mut triples: Vec<_> =
            template.fill(row, &blanks).filter(|triple| triple.is_rdf()).collect();
        // A triple with a new blank node cannot come again after this solution.
        let mut fresh = HashSet::new();
        triples.retain(|triple| {
            let is_fresh = blanks.contains(&triple.subject) || blanks.contains(&triple.object);
            if is_fresh { &mut fresh } else { &mut seen }.insert(triple.clone())
        });
        each(Answer::Triples(&triples))
    })
}

/// Gives the triples about each resource, and about the blank nodes that they lead to.
pub(super) fn describe(
    planner: &mut Planner<'_>,
    pattern: &GraphPattern,
    graph: &Union<'_>,
    each: &mut Each<'_>,
) -> Flow {
    let mut seen = HashSet::new();
    stream(planner, pattern, &Vec::from_iter(variables::in_scope(pattern)), &mut |row| {
        let mut waiting: Vec<Term> = row.iter().flatten().rev().cloned().collect();
        while let Some(node) = waiting.pop() {
            if node.is_resource() && seen.insert(node.clone()) {
                let mut triples = Vec::new();
                graph.matching([Some(&node), None, None], &mut |triple| {
                    waiting.extend(triple.object.as_blank().map(|_| triple.object.clone()));
                    triples.push(triple.clone());
                    MORE
                })?;
                each(Answer::Triples(&triples))?;
            }
        }
        MORE
    })
}

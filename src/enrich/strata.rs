//! Orders the rules that negate or aggregate, so that each runs when what it reads is complete.
//!
//! Monotone rules need no order: they run whenever they can. Dependencies are followed between
//! instances and not between rules, or `?x ?p ?y` in the OWL rules would join everything in a cycle.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::load::Prefixes;
use super::program::Program;
use super::rule::Rule;
use super::{Fault, KnowledgeError, Pattern};

/// For each rule that is not monotone, the others that it feeds. Where the other negates or
/// aggregates what it is fed, the edge has the pattern that is read.
type Feeds = BTreeMap<usize, BTreeMap<usize, Option<Pattern>>>;

/// The level of each rule, from 1 up; nothing if all are monotone.
pub(super) fn levels(
    program: &Program,
    rules: &[Arc<Rule>],
    prefixes: &Prefixes,
) -> Result<Vec<usize>, KnowledgeError> {
    let mut feeds = Feeds::new();
    for instance in program.instances.iter().filter(|instance| !instance.clause.is_monotone) {
        let fed = feeds.entry(instance.clause.rule.id).or_default();
        program.downstream(instance.conclusions(), |pattern, entry| {
            let clause = &entry.instance.clause;
            if !clause.is_monotone {
                let edge = fed.entry(clause.rule.id).or_default();
                if !entry.read().usage.is_monotone() {
                    *edge = Some(pattern.clone());
                }
            }
            clause.is_monotone
        });
    }
    let edges = || {
        feeds.iter().flat_map(|(&from, fed)| fed.iter().map(move |(&to, read)| (from, to, read)))
    };
    for (from, to, read) in edges() {
        if let Some((read, path)) =
            read.as_ref().and_then(|read| Some((read, path(&feeds, to, from)?)))
        {
            let through: String =
                path[1..].iter().map(|&id| format!(", through {}", rules[id].name)).collect();
            let (rule, read) = (&rules[to], prefixes.pattern(read));
            let cycle = format!(
                "the rule {} tests `{read}`, which depends on its own conclusions{through}",
                rule.name.name
            );
            return Err(rule.spot.error(Fault::Unstratified(cycle)));
        }
    }
    let mut levels = vec![1; if feeds.is_empty() { 0 } else { rules.len() }];
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (from, to, read) in edges() {
            let least = levels[from] + usize::from(read.is_some());
            is_settled &= levels[to] >= least;
            levels[to] = levels[to].max(least);
        }
    }
    Ok(levels)
}

/// A shortest chain of rules from one to another, with both.
fn path(feeds: &Feeds, from: usize, to: usize) -> Option<Vec<usize>> {
    let mut reached = indexmap::IndexMap::from([(from, None)]);
    let mut next = 0;
    while !reached.contains_key(&to) {
        let rule = *reached.get_index(next)?.0;
        feeds[&rule].keys().for_each(|&fed| _ = reached.entry(fed).or_insert(Some(rule)));
        next += 1;
    }
    let mut path: Vec<_> = std::iter::successors(Some(to), |rule| reached[rule]).collect();
    path.reverse();
    Some(path)
}

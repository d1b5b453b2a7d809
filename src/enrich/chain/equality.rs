//! What forward chaining does with `owl:sameAs`.

use indexmap::IndexSet;

use super::{Chain, Origin, Store};
use crate::enrich::aliases::Aliases;
use crate::enrich::clause::{Clause, Read, Solution};
use crate::enrich::pattern::mentioning;
use crate::enrich::rule::Dialect;
use crate::enrich::{Problem, values};
use crate::model::{Term, Triple};
use crate::plan::MORE;

/// The links that one firing has concluded so far.
#[derive(Default)]
pub(super) struct Links(Aliases);

impl Links {
    /// Says whether a concluded link is worth keeping. Of the links among n individuals that share
    /// a key, n - 1 are.
    pub(super) fn admit(
        &mut self,
        link: &Triple,
        clause: &Clause,
        solution: Solution<'_>,
        grounds: &mut Vec<Option<Triple>>,
        problems: &mut IndexSet<Problem>,
    ) -> bool {
        let Triple { subject, object, .. } = link;
        if !subject.is_resource() || !object.is_resource() {
            if values::are_same(subject, object) == Some(false) {
                problems.insert(Problem::inconsistent(&clause.rule, solution.premises()));
            }
            return clause.rule.dialect != Dialect::BuiltIn;
        }
        let joins = self.0.merge(subject, object, |_| false).is_some();
        if joins {
            let is_flat = clause.reads.iter().all(Read::is_atom);
            grounds.extend(
                solution.premises().into_iter().map(Some).chain((!is_flat).then_some(None)),
            );
        }
        joins || subject == object
    }
}

impl<S: Store> Chain<'_, S> {
    /// Makes the two ends of a link one, and restates what was said of the name that gives way.
    pub(super) fn merge(&mut self, link: &Triple, origin: &Origin) {
        let is_between_individuals = link.subject.is_resource() && link.object.is_resource();
        let Some((_, found)) = self.aliases.as_mut().filter(|_| is_between_individuals) else {
            return;
        };
        let background = self.store.background();
        let is_established =
            |term: &Term| background.is_some_and(|graph| mentioning(term).any(|s| graph.has(s)));
        let Some(loser) = found.merge(&link.subject, &link.object, is_established) else { return };
        self.state.has_merged = true;
        if let Some(trace) = &mut self.trace {
            trace.links.push(link.clone());
        }
        self.restate(&loser, origin);
    }

    /// Adds again, under their present names, the triples that mention a term.
    pub(in crate::enrich) fn restate(&mut self, term: &Term, origin: &Origin) {
        let mut triples = Vec::new();
        for selector in mentioning(term) {
            _ = self.store.source().matching(selector, |triple| {
                triples.push(triple.clone());
                MORE
            });
        }
        triples.into_iter().for_each(|triple| self.add(triple, origin));
    }
}

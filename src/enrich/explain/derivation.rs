//! The derivation tree of a triple.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use super::Case;
use crate::enrich::clause::Evidence;
use crate::enrich::trace::{Cause, Trace};
use crate::model::vocab::owl;
use crate::model::{Term, Triple};

/// Below this depth the tree is not indented further.
const DEEPEST_INDENT: usize = 30;

enum Step {
    Triple(Triple),
    /// A premise that is not a triple, with its values.
    Condition(String),
}

impl Case<'_> {
    pub(super) fn derivation(&self, triple: &Triple) -> String {
        let (mut text, mut shown) = (String::new(), HashSet::new());
        // Each step has what goes before its own line, and before those of its premises.
        let mut pending = vec![(Step::Triple(triple.clone()), String::new(), String::new())];
        while let Some((step, branch, margin)) = pending.pop() {
            let triple = match step {
                Step::Triple(triple) => triple,
                Step::Condition(condition) => {
                    text += &format!("{branch}{condition}\n");
                    continue;
                }
            };
            let (mut reason, mut premises) = self.reason(&triple);
            if !premises.is_empty() && !shown.insert(triple.clone()) {
                (reason, premises) = ("see above".into(), Vec::new());
            }
            text += &format!("{branch}{}  [{reason}]\n", self.spell(&triple));
            let margin: String = margin.chars().take(3 * DEEPEST_INDENT).collect();
            for (from_end, premise) in premises.into_iter().rev().enumerate() {
                let (fork, stem) =
                    if from_end == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                pending.push((premise, format!("{margin}{fork}"), format!("{margin}{stem}")));
            }
        }
        text
    }

    fn reason(&self, triple: &Triple) -> (String, Vec<Step>) {
        let recorded =
            self.traces.iter().find_map(|trace| Some((*trace, trace.causes.get(triple)?)));
        let (original, links) = match recorded {
            Some((_, Cause::Asserted)) => return ("asserted".into(), Vec::new()),
            Some((_, Cause::Rule(evidence))) => {
                return (evidence.clause.rule.name.to_string(), self.steps(evidence));
            }
            Some((trace, Cause::Renamed(original, known))) => {
                (Some(original.clone()), self.links(trace, *known))
            }
            // What is not on record is the listing of an alias, or was asked about under one.
            None => {
                let is_listing = triple.predicate == *owl::SAME_AS;
                let renamed = self.knowledge.closure.aliases.rename(triple.clone());
                ((!is_listing).then_some(renamed), self.links(self.traces[0], usize::MAX))
            }
        };
        let ends = match &original {
            Some(original) => original.terms().into_iter().zip(triple.terms()).collect(),
            None => vec![(&triple.subject, &triple.object)],
        };
        let path: indexmap::IndexSet<_> =
            ends.into_iter().flat_map(|(from, to)| path(&links, from, to)).cloned().collect();
        let premises = original
            .iter()
            .cloned()
            .chain(path.into_iter().filter(|link| Some(link) != original.as_ref()));
        ("the same individual".into(), premises.map(Step::Triple).collect())
    }

    fn steps(&self, Evidence { clause, premises, bindings }: &Evidence) -> Vec<Step> {
        let conditions = clause.premises.iter().filter(|premise| premise.as_atom().is_none());
        let conditions =
            conditions.filter_map(|premise| self.premise(premise, bindings)).map(Step::Condition);
        premises.iter().cloned().map(Step::Triple).chain(conditions).collect()
    }

    /// The first links of a trace, and all those of the traces beneath it.
    fn links<'t>(&'t self, trace: &'t Trace, known: usize) -> Vec<&'t Triple> {
        let beneath = self.traces.iter().skip_while(|other| !std::ptr::eq(**other, trace)).skip(1);
        trace.links.iter().take(known).chain(beneath.flat_map(|trace| &trace.links)).collect()
    }
}

/// The fewest links that lead from one name to another.
fn path<'t>(links: &[&'t Triple], from: &'t Term, to: &'t Term) -> Vec<&'t Triple> {
    let mut touching = HashMap::<&Term, Vec<(&Term, &Triple)>>::new();
    for &link in links {
        touching.entry(&link.subject).or_default().push((&link.object, link));
        touching.entry(&link.object).or_default().push((&link.subject, link));
    }
    let (mut reached, mut next) = (IndexMap::from([(to, None)]), 0);
    while let Some((&name, _)) = reached.get_index(next) {
        for &(other, link) in touching.get(name).into_iter().flatten() {
            reached.entry(other).or_insert(Some((name, link)));
        }
        next += 1;
    }
    let step = |name| reached.get(name).copied().flatten();
    std::iter::successors(step(from), |(name, _)| step(*name)).map(|(_, link)| link).collect()
}

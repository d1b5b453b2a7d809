//! Finds the instances that may still conclude a triple, without trying all that conclude its like.
//!
//! A class near the top of a taxonomy is concluded by an instance for each of its thousands of
//! subclasses, but an individual has few types. So those instances are filed under a premise about
//! the conclusion's subject, and are looked up by what the graph says of that subject.

use indexmap::IndexMap;

use super::pattern::Index;
use super::program::Entry;
use crate::model::{Graph, Triple};

/// Up to this many instances with one conclusion, trying each is quicker.
const FEW: usize = 8;

/// A program's producers, grouped by the pattern of their conclusion.
pub(super) struct Supports(Index<Group>);

#[derive(Default)]
struct Group {
    /// Each under an atom of its body that has the conclusion's subject.
    anchored: Index<Entry>,
    others: Vec<Entry>,
}

impl Supports {
    pub(super) fn new(producers: &Index<Entry>) -> Self {
        let mut by_conclusion = IndexMap::<_, Vec<_>>::new();
        for (conclusion, entry) in producers.entries() {
            by_conclusion.entry(conclusion).or_default().push(entry);
        }
        let mut groups = Index::default();
        for (conclusion, entries) in by_conclusion {
            let (mut group, is_large) = (Group::default(), entries.len() > FEW);
            for entry in entries {
                match is_large.then(|| entry.instance.anchor(entry.index)).flatten() {
                    Some(anchor) => group.anchored.insert(anchor, entry.clone()),
                    None => group.others.push(entry.clone()),
                }
            }
            groups.insert(conclusion.clone(), group);
        }
        Self(groups)
    }

    /// Whether `test` accepts one of the producers that may conclude a triple from a graph.
    pub(super) fn any(
        &self,
        triple: &Triple,
        graph: &Graph,
        mut test: impl FnMut(&Entry) -> bool,
    ) -> bool {
        let about_subject = [Some(&triple.subject), None, None];
        self.0.overlapping(triple.terms().map(Some)).any(|(_, Group { anchored, others })| {
            let all = anchored.entries();
            if others.iter().any(&mut test) {
                true
            } else if all.is_empty() || all.len() <= graph.estimate(about_subject) {
                all.iter().any(|(_, entry)| test(entry))
            } else {
                (graph.matching(about_subject))
                    .flat_map(|known| anchored.overlapping(known.terms().map(Some)))
                    .any(|(_, entry)| test(entry))
            }
        })
    }
}

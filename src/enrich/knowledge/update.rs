//! Deleting and inserting asserted triples.

use hashbrown::HashSet;

use super::maintain::{Halt, Maintenance};
use super::{Closure, Knowledge};
use crate::enrich::schema::belongs_to_axiom;
use crate::enrich::{Fault, Problem, UpdateError};
use crate::model::Triple;

/// Up to this many inserted triples, a scan is quicker than an index.
const FEW: usize = 16;

/// What an update altered.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The triples that were asserted and are no longer.
    pub deleted: Vec<Triple>,
    /// The triples that are asserted and were not.
    pub inserted: Vec<Triple>,
    /// The inconsistencies that it brought about.
    pub problems: Vec<Problem>,
    /// Whether `owl:sameAs` links changed, so that terms may have other representatives now.
    /// An [`Enricher`](crate::enrich::Enricher) from before still works, but a new one is faster.
    pub regrouped: bool,
    /// All that came or went in [`Knowledge::graph`], if that is not just the asserted triples.
    consequences: Option<Vec<Triple>>,
}

impl Changes {
    /// Whether nothing was altered.
    pub fn is_empty(&self) -> bool {
        self.deleted.is_empty() && self.inserted.is_empty()
    }

    /// The triples that came or went in [`Knowledge::graph`]. `None` if it was worked out afresh.
    pub(crate) fn altered(&self) -> Option<impl Iterator<Item = &Triple>> {
        let asserted = [&self.deleted[..], &self.inserted];
        let lists = self.consequences.as_deref().map_or(asserted, |all| [all, &[]]);
        (!self.regrouped).then(|| lists.into_iter().flatten())
    }
}

impl Knowledge {
    /// Deletes some asserted triples, inserts others, and brings the inferences up to date.
    ///
    /// A triple may be deleted under any alias. Deleting one that is only inferred does nothing.
    pub fn update(&mut self, delete: &[Triple], insert: &[Triple]) -> Result<Changes, UpdateError> {
        let mut changes = Changes::default();
        let indexed = (insert.len() > FEW).then(|| insert.iter().collect::<HashSet<_>>());
        let stays = |triple: &Triple| match &indexed {
            Some(insert) => insert.contains(triple),
            None => insert.contains(triple),
        };
        for triple in delete.iter().flat_map(|triple| self.spellings(triple)).collect::<Vec<_>>() {
            if !stays(&triple) && self.assert(&triple, false) {
                changes.deleted.push(triple);
            }
        }
        changes.inserted.extend(insert.iter().filter(|triple| self.assert(triple, true)).cloned());
        let outcome = self.follow(&mut changes);
        if outcome.is_err() {
            changes.inserted.iter().for_each(|triple| _ = self.assert(triple, false));
            changes.deleted.iter().for_each(|triple| _ = self.assert(triple, true));
        }
        outcome.map(|()| changes)
    }

    /// The triples that may be asserted and say the same as this one. A link is meant as written.
    fn spellings(&self, triple: &Triple) -> impl Iterator<Item = Triple> {
        let has_others = self.closure.aliases.touches(triple) && !self.rules.is_link(triple);
        let renamed = has_others.then(|| self.closure.aliases.rename(triple.clone()));
        let others = renamed.as_ref().and_then(|renamed| self.closure.renamed.get(renamed));
        others.into_iter().flatten().cloned().chain([renamed.unwrap_or_else(|| triple.clone())])
    }

    /// Makes a triple asserted or not, and says whether that is a change.
    fn assert(&mut self, triple: &Triple, is_asserted: bool) -> bool {
        let is_change = match is_asserted {
            true => self.asserted.insert(triple.clone()),
            false => self.asserted.swap_remove(triple),
        };
        if is_change && self.closure.aliases.renames(triple) {
            let renamed = self.closure.aliases.rename(triple.clone());
            let spellings = self.closure.renamed.entry(renamed.clone()).or_default();
            spellings.retain(|spelling| spelling != triple);
            spellings.extend(is_asserted.then(|| triple.clone()));
            if spellings.is_empty() {
                self.closure.renamed.remove(&renamed);
            }
        }
        is_change
    }

    /// Brings the closure into line with changes to the asserted triples, or leaves it as it was.
    fn follow(&mut self, changes: &mut Changes) -> Result<(), UpdateError> {
        let edited = || changes.deleted.iter().chain(&changes.inserted);
        if let Some(triple) = edited().find(|triple| belongs_to_axiom(triple, self.graph())) {
            return Err(UpdateError::Schema(triple.clone()));
        }
        let Closure { graph, program, aliases, .. } = &mut self.closure;
        let is_inert = |triple: &Triple| {
            !aliases.touches(triple)
                && !self.rules.is_link(triple)
                && program.triggered_by(triple).next().is_none()
        };
        let may_follow = |triple: &Triple| program.producers().has(triple.terms().map(Some));
        if edited().all(is_inert) && !changes.deleted.iter().any(may_follow) {
            changes.deleted.iter().for_each(|triple| _ = graph.remove(triple));
            graph.extend(changes.inserted.iter().cloned());
            return Ok(());
        }
        let outcome = match edited().any(|triple| self.rules.is_link(triple)) {
            true => Err(Halt::Regroup),
            false => Maintenance::run(self, &changes.deleted, &changes.inserted),
        };
        changes.problems = match outcome {
            Ok((problems, altered)) => {
                changes.consequences = Some(altered);
                problems
            }
            Err(Halt::Refuse(error)) => return Err(error),
            Err(Halt::Regroup) => {
                changes.regrouped = true;
                self.regroup()?
            }
        };
        Ok(())
    }

    /// Aliases are renamed everywhere, so when they change the closure is worked out afresh.
    fn regroup(&mut self) -> Result<Vec<Problem>, UpdateError> {
        let closure =
            Closure::of(&self.rules, &self.asserted, None).map_err(|error| {
                match error.fault() {
                    Fault::Endless(rule) => UpdateError::Endless(rule.clone()),
                    _ => UpdateError::Rules(error),
                }
            })?;
        let known: HashSet<_> = self.inconsistencies().into_iter().collect();
        self.closure = closure;
        Ok(self.inconsistencies().into_iter().filter(|problem| !known.contains(problem)).collect())
    }
}

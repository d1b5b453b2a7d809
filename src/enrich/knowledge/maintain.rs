//! Incremental maintenance by "delete and rederive", one level at a time.
//!
//! All that was inferred with the help of a deleted triple is taken out. What still has another
//! derivation is put back, and forward chaining goes on from there and from the inserted triples.
//! At the higher levels, a triple that comes can undo a conclusion and one that goes can allow it.

use std::sync::Arc;

use super::journal::Journal;
use super::materialise::budget;
use super::{Closure, Knowledge, RuleSet, Triples};
use crate::enrich::chain::{Endless, Origin};
use crate::enrich::clause::{Solution, Start, Workspace};
use crate::enrich::program::{Entry, Program};
use crate::enrich::schema::belongs_to_axiom;
use crate::enrich::{Problem, UpdateError};
use crate::model::{Graph, Triple};
use crate::plan::{MORE, STOP, Source};

/// Why maintenance was given up and undone.
pub(super) enum Halt {
    /// Aliases may have changed.
    Regroup,
    Refuse(UpdateError),
}

impl From<Endless> for Halt {
    fn from(Endless(rule): Endless) -> Self {
        Self::Refuse(UpdateError::Endless(rule.name.clone()))
    }
}

pub(super) struct Maintenance<'a> {
    rules: &'a RuleSet,
    asserted: &'a Triples,
    /// Its graph is in the journal meanwhile.
    closure: &'a Closure,
    program: &'a Program,
    journal: Journal,
    /// What has been taken out and not put back, even if this update had added it.
    taken_out: Vec<Triple>,
    workspace: Workspace,
}

impl Maintenance<'_> {
    /// Follows changes that have been made to the asserted triples. Returns the new problems, and
    /// the triples that came or went.
    pub(super) fn run(
        knowledge: &mut Knowledge,
        deleted: &[Triple],
        inserted: &[Triple],
    ) -> Result<(Vec<Problem>, Vec<Triple>), Halt> {
        let Knowledge { rules, asserted, closure } = knowledge;
        let graph = std::mem::take(&mut closure.graph);
        let journal = Journal { graph, added: Triples::default(), removed: Graph::default() };
        let program = Arc::clone(&closure.program);
        let mut this = Maintenance {
            rules,
            asserted,
            closure,
            program: &program,
            journal,
            taken_out: Vec::new(),
            workspace: Workspace::default(),
        };
        let outcome = this.levels(deleted, inserted);
        let mut journal = this.journal;
        match outcome {
            Ok(_) => closure.problems = None,
            Err(_) => journal.undo(),
        }
        closure.graph = journal.graph;
        Ok((outcome?, journal.added.into_iter().chain(journal.removed.iter().cloned()).collect()))
    }

    fn levels(&mut self, deleted: &[Triple], inserted: &[Triple]) -> Result<Vec<Problem>, Halt> {
        if self.closure.grounds.contains(&None) {
            return Err(Halt::Regroup);
        }
        let rename = |triple: &Triple| self.closure.aliases.rename(triple.clone());
        self.overdelete(deleted.iter().map(rename).collect(), 0)?;
        let mut problems = self.derive(0, inserted, &[])?;
        for level in 1..=self.program.top_level() {
            let changes = self.changes_at(level);
            let mut doubtful = Triples::default();
            for (entry, triple) in &changes {
                if !entry.read().usage.is_monotone() || self.journal.removed.contains(triple) {
                    self.doubt(entry, triple, &mut doubtful);
                }
            }
            self.overdelete(doubtful, level)?;
            problems.extend(self.derive(level, &[], &changes)?);
        }
        let Journal { graph, added, removed } = &self.journal;
        if let Some(triple) =
            added.iter().chain(removed.iter()).find(|triple| belongs_to_axiom(triple, graph))
        {
            return Err(Halt::Refuse(UpdateError::Schema(triple.clone())));
        }
        // A clash among triples that were only taken out and put back is not news.
        problems.retain(|(level, problem)| match problem {
            Problem::Inconsistent { triples, .. } => {
                triples.iter().all(|t| graph.contains(t))
                    && (*level > 0 || triples.iter().any(|t| added.contains(t)))
            }
            Problem::Endless { .. } => true,
        });
        Ok(problems.into_iter().map(|(_, problem)| problem).collect())
    }

    /// Where the instances of a level read a triple that has come or gone.
    fn changes_at(&self, level: usize) -> Vec<(Entry, Triple)> {
        let changed = self.journal.added.iter().chain(self.journal.removed.iter());
        let all = changed
            .flat_map(|triple| self.program.triggered_by(triple).map(move |entry| (entry, triple)));
        let due = all.filter(|(entry, _)| self.program.level(&entry.instance) == level);
        due.map(|(entry, triple)| (entry.clone(), triple.clone())).collect()
    }

    /// Gathers the conclusions that an instance may have drawn because of a triple, or for lack of it.
    fn doubt(&mut self, entry: &Entry, triple: &Triple, doubtful: &mut Triples) {
        // Monotone instances have run on every change so far; the others last saw the old graph.
        let Journal { graph, .. } = &self.journal;
        let seen = if entry.instance.clause.is_monotone {
            Source::Graph(graph)
        } else {
            Source::Other(&self.journal)
        };
        let (aliases, start) = (&self.closure.aliases, Start::Read(entry.index));
        entry.instance.infer(start, triple, seen, &mut self.workspace, |conclusion| {
            let conclusion = aliases.rename(conclusion);
            // An assertion under one alias is no reason to believe what follows for another.
            let is_safe = self.asserted.contains(&conclusion) && !aliases.touches(&conclusion);
            if !is_safe && graph.contains(&conclusion) {
                doubtful.insert(conclusion);
            }
        });
    }

    /// Takes out some triples and all that was inferred with their help.
    fn overdelete(&mut self, mut doubtful: Triples, level: usize) -> Result<(), Halt> {
        let (program, mut next) = (self.program, 0);
        while let Some(triple) = doubtful.get_index(next).cloned() {
            if self.rules.is_link(&triple) || self.closure.grounds.contains(&Some(triple.clone())) {
                return Err(Halt::Regroup);
            }
            let is_due = |entry: &&Entry| [0, level].contains(&program.level(&entry.instance));
            for entry in program.triggered_by(&triple).filter(is_due) {
                self.doubt(entry, &triple, &mut doubtful);
            }
            next += 1;
        }
        doubtful.iter().for_each(|triple| self.journal.remove(triple.clone()));
        self.taken_out.extend(doubtful);
        Ok(())
    }

    /// Whether a triple is asserted, or follows in one step by an instance up to a level.
    fn is_supported(&mut self, triple: &Triple, level: usize) -> bool {
        let (graph, aliases) = (&self.journal.graph, &self.closure.aliases);
        let look_for_triple = |solution: Solution<'_>| {
            let mut is_found = false;
            solution.conclude(|conclusion| is_found |= aliases.rename(conclusion) == *triple);
            if is_found { STOP } else { MORE }
        };
        let concludes = |Entry { instance, index }: &Entry| {
            let (start, graph) = (Start::Conclusion(*index), Source::Graph(graph));
            self.program.level(instance) <= level
                && instance.solve(start, Some(triple), graph, &mut self.workspace, look_for_triple)
                    == STOP
        };
        self.asserted.contains(triple)
            || self.closure.renamed.contains_key(triple)
            || self.program.supports().any(triple, graph, concludes)
    }

    /// Puts back what is still supported, and chains forward from that and from what is new.
    /// Gives the problems found, each with the level.
    fn derive(
        &mut self,
        level: usize,
        inserted: &[Triple],
        changes: &[(Entry, Triple)],
    ) -> Result<Vec<(usize, Problem)>, Halt> {
        let supported: Vec<_>;
        (supported, self.taken_out) = std::mem::take(&mut self.taken_out)
            .into_iter()
            .partition(|triple| self.is_supported(triple, level));
        let mut chain = self.rules.chain(
            &mut self.journal,
            self.program,
            &self.closure.aliases,
            budget(self.asserted),
        );
        chain.state.seen.resize(level + 1, 0);
        supported
            .into_iter()
            .chain(inserted.iter().cloned())
            .for_each(|triple| chain.add(triple, &Origin::default()));
        for (entry, triple) in changes {
            if !entry.read().is_atom() || chain.store.graph.contains(triple) {
                chain.trigger(entry, triple, &Origin::default())?;
            }
        }
        chain.saturate()?;
        if chain.state.has_merged {
            return Err(Halt::Regroup);
        }
        Ok(chain.state.problems.into_iter().map(|problem| (level, problem)).collect())
    }
}

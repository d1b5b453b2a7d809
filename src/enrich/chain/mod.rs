//! Forward chaining, one triple at a time.
//!
//! Each new triple goes on an agenda. When its turn comes, the instances that read it are joined
//! with it against the whole store, and their conclusions go on the agenda in turn. Each level has
//! its own place in the agenda, and moves only when all lower levels have reached the end.

mod equality;
mod fire;
mod origin;

use std::sync::Arc;

use hashbrown::HashMap;

use self::fire::Among;
pub(super) use self::origin::{Endless, Origin};
use super::aliases::Aliases;
use super::clause::{Evidence, Instance, Start, Use, Workspace};
use super::pattern::selector;
use super::program::{Entry, Program};
use super::trace::Trace;
use super::{Pattern, Problem};
use crate::model::vocab::owl;
use crate::model::{Graph, Triple};
use crate::plan::{MORE, Source, Watch};

/// The graph that rules read and add to.
pub(super) trait Store {
    fn source(&self) -> Source<'_>;

    /// Adds a triple, and says whether it is new.
    fn insert(&mut self, triple: &Triple) -> bool;

    /// For an event, the knowledge: what follows from that alone is not the event's.
    fn background(&self) -> Option<Source<'_>> {
        None
    }
}

pub(super) struct Chain<'a, S> {
    pub store: S,
    /// The instances that were there at the start, and those that the schema has called for since.
    pub program: &'a Program,
    pub specialised: Program,
    /// The aliases that were there at the start, and those found since. With `None`, `owl:sameAs`
    /// is a property like any other.
    pub aliases: Option<(&'a Aliases, Aliases)>,
    pub trace: Option<&'a mut Trace>,
    pub watch: Option<Arc<Watch>>,
    /// How many more conclusions may come of rules that make new terms from their own.
    pub budget: usize,
    pub state: State,
}

/// What a [`Chain`] has found, and its buffers.
#[derive(Default)]
pub(super) struct State {
    pub agenda: Vec<(Triple, Origin)>,
    /// For each level that has been opened, how much of the agenda it has seen.
    pub seen: Vec<usize>,
    pub problems: indexmap::IndexSet<Problem>,
    /// Whether aliases were found. What was inferred before that is not complete.
    pub has_merged: bool,
    /// The triples from which they followed; `None` if a rule with a nested pattern took part.
    pub grounds: Vec<Option<Triple>>,
    pub workspace: Workspace,
    /// For the transitive properties that are closed from scratch, the triples that are not shortcuts.
    steps: Option<Box<Graph>>,
    triggered: Vec<Entry>,
    /// Each with its evidence, if that is wanted.
    concluded: Vec<(Triple, Option<Box<Evidence>>)>,
    /// For a nested read of an instance and its seeds, how long the agenda was at the latest search.
    searched: HashMap<(usize, usize, Pattern), usize>,
    /// How many triples are on the agenda up to and including the one whose turn it is.
    turn: usize,
}

impl State {
    pub(super) fn clear(&mut self) {
        self.agenda.clear();
        self.seen.clear();
        self.problems.clear();
        self.grounds.clear();
        self.searched.clear();
        (self.has_merged, self.steps) = (false, None);
    }
}

impl<S: Store> Chain<'_, S> {
    /// Puts a triple in the store and, if it is new, on the agenda. Aliases are renamed.
    pub(super) fn add(&mut self, mut triple: Triple, origin: &Origin) {
        if let Some((known, found)) = &self.aliases {
            let original = self.trace.is_some().then(|| triple.clone());
            triple = found.rename(known.rename(triple));
            if let Some((trace, original)) = self.trace.as_mut().zip(original) {
                trace.record_renaming(&original, &triple);
            }
        }
        if self.store.insert(&triple) {
            self.state.agenda.push((triple, origin.clone()));
        }
    }

    /// Works off the agenda at all open levels.
    pub(super) fn saturate(&mut self) -> Result<(), Endless> {
        let mut triggered = std::mem::take(&mut self.state.triggered);
        while let Some(level) =
            self.state.seen.iter().position(|&seen| seen < self.state.agenda.len())
        {
            if level > 0 && self.state.has_merged {
                break;
            }
            let (triple, origin) = self.state.agenda[self.state.seen[level]].clone();
            self.state.seen[level] += 1;
            self.state.turn = self.state.seen[level];
            if level == 0 && triple.predicate == *owl::SAME_AS {
                self.merge(&triple, &origin);
            }
            // A new triple under a negation can give no conclusion.
            let is_due = |entry: &Entry, program: &Program| {
                program.level(&entry.instance) == level && entry.read().usage != Use::Negative
            };
            let (program, newer) = (self.program, &self.specialised);
            triggered
                .extend(newer.triggered_by(&triple).filter(|entry| is_due(entry, newer)).cloned());
            for entry in program.triggered_by(&triple).filter(|entry| is_due(entry, program)) {
                self.trigger(entry, &triple, &origin)?;
            }
            for entry in triggered.drain(..) {
                self.trigger(&entry, &triple, &origin)?;
            }
        }
        self.state.triggered = triggered;
        Ok(())
    }

    /// Draws all of an instance's conclusions from the store as it is.
    pub(super) fn fire_whole(
        &mut self,
        instance: &Instance,
        origin: &Origin,
    ) -> Result<(), Endless> {
        if instance.clause.is_transitive && self.store.background().is_none() {
            let steps = self.state.steps.get_or_insert_default();
            for pattern in instance.reads().take(1) {
                _ = self.store.source().matching(selector(&pattern), |triple| {
                    Graph::insert(steps, triple.clone());
                    MORE
                });
            }
        }
        self.fire(instance, Start::Nothing, None, Among::All, origin)
    }

    /// Draws the conclusions that a triple at one of an instance's reads can have changed.
    pub(super) fn trigger(
        &mut self,
        entry: &Entry,
        triple: &Triple,
        origin: &Origin,
    ) -> Result<(), Endless> {
        let (Entry { instance, index }, read, mut among) = (entry, entry.read(), Among::All);
        // A search from a nested read finds what all triples with the same seeds have changed.
        if !read.is_atom() {
            let seeds = std::array::from_fn(|at| {
                read.seeds[at].as_ref().map(|_| triple.terms()[at].clone())
            });
            let key = (Arc::as_ptr(instance).addr(), *index, seeds);
            if self.state.searched.get(&key).is_some_and(|&known| known >= self.state.turn) {
                return Ok(());
            }
            self.state.searched.insert(key, self.state.agenda.len());
        }
        // Every path is one step and then a path. Joining paths with paths would take cubic time.
        if instance.clause.is_transitive
            && let Some(steps) = &mut self.state.steps
            && steps.estimate([None, Some(&triple.predicate), None]) > 0
        {
            match (origin.is_shortcut, index) {
                (true, 0) => return Ok(()),
                (false, _) => _ = Graph::insert(steps, triple.clone()),
                (true, _) => {}
            }
            among = if *index == 0 { Among::All } else { Among::Steps };
        }
        self.fire(instance, Start::Read(*index), Some(triple), among, origin)
    }
}

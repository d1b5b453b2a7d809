//! Adds to an event all that follows from it together with the knowledge.

mod overlay;
mod shortcut;

use std::sync::Arc;

pub(super) use self::overlay::Overlay;
use self::shortcut::Shortcuts;
use super::aliases::Aliases;
use super::chain::{Endless, Origin, State, Store};
use super::pattern::{Index, selector};
use super::program::Program;
use super::trace::{Cause, Trace};
use super::{Knowledge, Pattern, Problem, is_schema};
use crate::model::vocab::owl;
use crate::model::{Event, Triple};

/// The goals under which every rule is run.
pub(crate) const EVERYTHING: &[Pattern] = &[[None, None, None]];

/// Enriches events with the rules that can feed some goals. It is shared between threads.
pub struct Enricher {
    /// The program that `needed` is a part of.
    whole: Arc<Program>,
    needed: Program,
    shortcuts: Option<Shortcuts>,
    reads: Vec<Pattern>,
}

/// Buffers that [`Enricher::enrich`] reuses. Each thread has its own.
#[derive(Default)]
pub struct Scratch {
    state: State,
    triples: Vec<Triple>,
    aliases: Option<Box<Aliases>>,
}

impl Scratch {
    /// The aliases that hold for the latest event alone, if it has any.
    #[inline]
    pub(crate) fn take_aliases(&mut self) -> Option<Box<Aliases>> {
        self.aliases.take()
    }
}

impl Enricher {
    /// An enricher that infers at least the triples that fit a goal, and finds all inconsistencies.
    pub fn new(knowledge: &Knowledge, goals: &[Pattern]) -> Self {
        let whole = knowledge.closure.program.clone();
        let goals: Vec<_> = goals.iter().map(|goal| knowledge.rename(goal)).collect();
        let links = knowledge.rules.has_equality.then(|| [None, Some(owl::SAME_AS.clone()), None]);
        let needed = whole.towards(&goals.iter().cloned().chain(links.clone()).collect::<Vec<_>>());
        let joins =
            needed.triggers.entries().iter().filter(|(_, entry)| {
                entry.instance.clause.reads.len() > 1 || !entry.read().is_atom()
            });
        let mut reads: indexmap::IndexSet<_> =
            joins.map(|(pattern, _)| pattern.clone()).chain(links).collect();
        reads.retain(|pattern| !is_schema(selector(pattern)));
        let mut wanted = Index::default();
        goals.into_iter().for_each(|goal| wanted.insert(goal, ()));
        let shortcuts = Shortcuts::new(&needed, wanted, knowledge.rules.has_equality);
        Self { whole, needed, shortcuts, reads: reads.into_iter().collect() }
    }

    /// The triples of the knowledge, its schema apart, that its rules join events with.
    pub fn reads(&self) -> &[Pattern] {
        &self.reads
    }

    /// Whether [`Self::enrich`] is sure to find nothing. That is so for most events, and quick to see.
    #[inline(always)]
    pub(crate) fn is_idle_on(&self, knowledge: &Knowledge, event: &Event) -> bool {
        let are_idle = |shortcuts: &Shortcuts| {
            event.asserted().iter().all(|triple| shortcuts.is_idle_on(&self.needed, triple))
        };
        !knowledge.has_aliases()
            && Arc::ptr_eq(&self.whole, &knowledge.closure.program)
            && self.shortcuts.as_ref().is_some_and(are_idle)
    }

    /// Replaces the event's inferences. Problems are returned, since the stream goes on.
    pub fn enrich(
        &self,
        knowledge: &Knowledge,
        event: &mut Event,
        scratch: &mut Scratch,
    ) -> Vec<Problem> {
        event.forget_inferences();
        scratch.aliases = None;
        let is_current = Arc::ptr_eq(&self.whole, &knowledge.closure.program);
        if let Some(shortcuts) = self.shortcuts.as_ref().filter(|_| is_current) {
            if knowledge.has_aliases() {
                rename(event, &knowledge.closure.aliases);
            }
            let workspace = &mut scratch.state.workspace;
            if shortcuts.enrich(&self.needed, knowledge.graph(), event, workspace).is_some() {
                return Vec::new();
            }
        }
        chain(knowledge, is_current.then_some(&self.needed), event, scratch, None)
    }
}

/// Hides the triples that name an alias behind copies that name its representative.
fn rename(event: &mut Event, aliases: &Aliases) {
    let renamed = event.triples().iter().filter(|triple| aliases.renames(triple));
    let mut copies: indexmap::IndexSet<_> =
        renamed.map(|triple| aliases.rename(triple.clone())).collect();
    if !copies.is_empty() {
        event.hide(|triple| aliases.renames(triple));
        event.triples().iter().for_each(|triple| _ = copies.swap_remove(triple));
        copies.into_iter().for_each(|triple| event.infer(triple));
    }
}

/// Enriches by forward chaining, with a part of the program if the event lets that be enough.
pub(super) fn chain(
    knowledge: &Knowledge,
    mut part: Option<&Program>,
    event: &mut Event,
    scratch: &mut Scratch,
    mut trace: Option<&mut Trace>,
) -> Vec<Problem> {
    event.forget_inferences();
    let (closure, mut aliases, given) = (&knowledge.closure, Aliases::default(), Origin::default());
    if let Some(trace) = &mut trace {
        trace
            .causes
            .extend(event.asserted().iter().map(|triple| (triple.clone(), Cause::Asserted)));
    }
    loop {
        let program = part.unwrap_or(&closure.program);
        let store = Overlay::new(&closure.graph, std::mem::take(&mut scratch.triples));
        let budget = 20_000 + 100 * event.asserted().len();
        let mut chain = knowledge.rules.chain(store, program, &closure.aliases, budget);
        std::mem::swap(&mut chain.state, &mut scratch.state);
        chain.trace = trace.as_deref_mut();
        chain.state.workspace.now = Some(event.interval.end);
        chain.state.seen.resize(program.top_level() + 1, 0);
        if let Some((_, found)) = &mut chain.aliases {
            found.clone_from(&aliases);
        }
        let is_renamed =
            |triple: &Triple| closure.aliases.renames(triple) || aliases.renames(triple);
        event
            .asserted()
            .iter()
            .filter(|triple| !is_renamed(triple))
            .for_each(|triple| chain.add(triple.clone(), &given));
        let as_they_came = chain.state.agenda.len();
        event
            .asserted()
            .iter()
            .filter(|triple| is_renamed(triple))
            .for_each(|triple| chain.add(triple.clone(), &given));
        // What the knowledge says under any name of an individual now follows for the others.
        aliases.members().for_each(|member| chain.restate(member, &given));
        for link in aliases.listing() {
            chain.state.agenda.extend(chain.store.insert(&link).then_some((link, given.clone())));
        }
        if !aliases.is_empty() {
            chain.store.hide(aliases.clone());
            chain.specialised = program.triggers_under(&aliases);
        }
        let outcome = chain.saturate();

        let has_new_axioms = part.is_some() && !chain.specialised.instances.is_empty();
        let is_done = outcome.is_err() || !(chain.state.has_merged || has_new_axioms);
        let mut problems = Vec::new();
        if is_done {
            if as_they_came < event.asserted().len() {
                event.hide(is_renamed);
            }
            let inferred = chain.state.agenda.drain(as_they_came..).map(|(triple, _)| triple);
            inferred.filter(Triple::is_rdf).for_each(|triple| event.infer(triple));
            problems.extend(chain.state.problems.drain(..));
            problems.extend(
                outcome.err().map(|Endless(rule)| Problem::Endless { rule: rule.name.clone() }),
            );
        }
        chain.state.clear();
        (scratch.state, scratch.triples) = (chain.state, chain.store.into_buffer());
        if is_done {
            scratch.aliases = (!aliases.is_empty()).then(|| Box::new(aliases));
            return problems;
        }
        // New aliases and axioms can lead to a goal through any rule.
        (part, aliases) = (None, chain.aliases.map(|(_, found)| found).unwrap_or_default());
    }
}

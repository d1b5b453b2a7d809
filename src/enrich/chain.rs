//! Forward chaining, one triple at a time.
//!
//! Each new triple goes on an agenda. When its turn comes, the instances that read it are joined
//! with it against the whole store, and their conclusions go on the agenda in turn. Each level has
//! its own place in the agenda, and moves only when all lower levels have reached the end.

use std::sync::Arc;
use std::time::Instant;

use hashbrown::HashSet;

use super::Problem;
use super::aliases::Aliases;
use super::clause::{Evidence, Instance, Read, Solution, Start, Use, Workspace};
use super::program::{Entry, Program};
use super::rule::{Dialect, Rule};
use super::trace::{Cause, Trace};
use super::values;
use crate::model::vocab::owl;
use crate::model::{Term, Triple, View};
use crate::plan::{MORE, Source};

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

/// A rule that kept making new terms until the budget was spent.
pub(super) struct Endless(pub Arc<Rule>);

pub(super) struct Chain<'a, S> {
    pub store: S,
    /// The instances that were there at the start, and those that the schema has called for since.
    pub program: &'a Program,
    pub specialised: Program,
    /// The aliases that were there at the start, and those found since. With `None`, `owl:sameAs`
    /// is a property like any other.
    pub aliases: Option<(&'a Aliases, Aliases)>,
    pub trace: Option<&'a mut Trace>,
    /// How many conclusions may be drawn from invented terms. Rules that invent none always end.
    pub budget: usize,
    pub state: State,
}

/// What a [`Chain`] has found, and its buffers.
#[derive(Default)]
pub(super) struct State {
    /// The new triples, each with the latest rule that invented a term on the way to it.
    pub agenda: Vec<(Triple, Option<Arc<Rule>>)>,
    /// For each level that has been opened, how much of the agenda it has seen.
    pub seen: Vec<usize>,
    pub problems: indexmap::IndexSet<Problem>,
    /// Whether aliases were found. What was inferred before that is not complete.
    pub has_merged: bool,
    /// The triples from which they followed; `None` if a rule with a nested pattern took part.
    pub grounds: Vec<Option<Triple>>,
    pub workspace: Workspace,
    culprit: Option<Arc<Rule>>,
    triggered: Vec<Entry>,
    /// Each with its evidence, if that is wanted.
    concluded: Vec<(Triple, Option<Box<Evidence>>)>,
    /// The groups that an aggregate has been worked out for.
    tried: HashSet<(usize, usize, [Option<Term>; 3])>,
}

impl State {
    pub(super) fn clear(&mut self) {
        self.agenda.clear();
        self.seen.clear();
        self.problems.clear();
        self.grounds.clear();
        self.tried.clear();
        (self.has_merged, self.culprit) = (false, None);
    }
}

impl<S: Store> Chain<'_, S> {
    /// A triple with each alias replaced by its representative.
    #[inline]
    pub(super) fn rename(&self, triple: Triple) -> Triple {
        match &self.aliases {
            Some((known, found)) => found.rename(known.rename(triple)),
            None => triple,
        }
    }

    /// Puts a triple in the store and, if it is new, on the agenda.
    pub(super) fn add(&mut self, triple: Triple, inventor: Option<&Arc<Rule>>) {
        let original = self.trace.is_some().then(|| triple.clone());
        let triple = self.rename(triple);
        if let (Some(trace), Some(original)) = (&mut self.trace, original) {
            trace.record_renaming(&original, &triple);
        }
        if self.store.insert(&triple) {
            self.state.agenda.push((triple, inventor.cloned()));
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
            let (triple, inventor) = self.state.agenda[self.state.seen[level]].clone();
            self.state.seen[level] += 1;
            if level == 0 && self.aliases.is_some() && triple.predicate == *owl::SAME_AS {
                self.merge(&triple, inventor.as_ref());
            }
            let program = self.program;
            // A new triple under a negation can give no conclusion.
            let is_due = |entry: &Entry, program: &Program| {
                program.level(&entry.instance) == level && entry.read().usage != Use::Negative
            };
            let newer = &self.specialised;
            triggered
                .extend(newer.triggered_by(&triple).filter(|entry| is_due(entry, newer)).cloned());
            for entry in program.triggered_by(&triple).filter(|entry| is_due(entry, program)) {
                self.trigger(entry, &triple, inventor.as_ref())?;
            }
            for entry in triggered.drain(..) {
                self.trigger(&entry, &triple, inventor.as_ref())?;
            }
        }
        self.state.triggered = triggered;
        Ok(())
    }

    /// Draws the conclusions that a triple at one of an instance's reads can have changed.
    pub(super) fn trigger(
        &mut self,
        entry: &Entry,
        triple: &Triple,
        inventor: Option<&Arc<Rule>>,
    ) -> Result<(), Endless> {
        let read = entry.read();
        if !read.usage.is_monotone() {
            let seeds = std::array::from_fn(|at| {
                read.seeds[at].as_ref().map(|_| triple.terms()[at].clone())
            });
            if !self.state.tried.insert((Arc::as_ptr(&entry.instance).addr(), entry.index, seeds)) {
                return Ok(());
            }
        }
        self.fire(&entry.instance, Start::Read(entry.index), Some(triple), inventor)
    }

    /// Draws an instance's conclusions, or adds the instances that a schema half calls for.
    pub(super) fn fire(
        &mut self,
        instance: &Instance,
        start: Start,
        triple: Option<&Triple>,
        inventor: Option<&Arc<Rule>>,
    ) -> Result<(), Endless> {
        let clause = &instance.clause;
        let began = self.trace.is_some().then(Instant::now);
        let (solutions, born) = self.solve(instance, start, triple);
        if clause.invents && !self.state.concluded.is_empty() {
            self.state.culprit = inventor.or(Some(&clause.rule)).cloned();
        }
        let inventor = if clause.invents { Some(&clause.rule) } else { inventor };
        let mut concluded = std::mem::take(&mut self.state.concluded);
        for (triple, evidence) in concluded.drain(..) {
            if let Some(inventor) = inventor {
                let spent = || Endless(self.state.culprit.as_ref().unwrap_or(inventor).clone());
                self.budget = self.budget.checked_sub(cost(&triple)).ok_or_else(spent)?;
            }
            if let Some(evidence) = evidence {
                let is_link = self.aliases.is_some() && triple.predicate == *owl::SAME_AS;
                if is_link && !self.equate(&triple, &evidence) {
                    continue;
                }
                if let Some(trace) = &mut self.trace {
                    trace.record(&triple, || Cause::Rule(evidence));
                }
            }
            self.add(triple, inventor);
        }
        self.state.concluded = concluded;
        if let Some((trace, began)) = self.trace.as_mut().zip(began) {
            let effort = trace.efforts.entry(clause.rule.id).or_default();
            effort.solutions += solutions;
            effort.time += began.elapsed();
        }
        for instance in born {
            if self.specialised.add(&instance) {
                self.fire(&instance, Start::Nothing, None, inventor)?;
            }
        }
        Ok(())
    }

    /// Sets conclusions and problems aside, since the store cannot change while it is read.
    fn solve(
        &mut self,
        instance: &Instance,
        start: Start,
        triple: Option<&Triple>,
    ) -> (u64, Vec<Arc<Instance>>) {
        let (clause, graph) = (&instance.clause, self.store.source());
        let State { workspace, concluded, problems, .. } = &mut self.state;
        // Where a nested pattern reads the triple, the solutions that use it are those that are new.
        let mut old = HashSet::new();
        if let (Start::Read(index), Some(background)) = (start, self.store.background())
            && !clause.reads[index].is_atom()
        {
            _ = instance.solve(start, triple, background, workspace, |solution| {
                old.insert(solution.values());
                MORE
            });
        }
        let (mut solutions, mut born, trace) = (0, Vec::new(), self.trace.as_deref());
        _ = instance.solve(start, triple, graph, workspace, |solution: Solution<'_>| {
            if !old.is_empty() && old.contains(&solution.values()) {
                return MORE;
            }
            match &clause.remainder {
                Some(remainder) => {
                    born.extend(remainder.instance(clause, solution, graph).map(Arc::new))
                }
                None => solutions += 1,
            }
            if clause.is_check() {
                problems.insert(Problem::inconsistent(&clause.rule, solution.premises()));
            }
            solution.conclude(|triple| {
                let is_wanted = trace.is_some_and(|trace| !trace.causes.contains_key(&triple))
                    || triple.predicate == *owl::SAME_AS;
                concluded.push((triple, is_wanted.then(|| Box::new(solution.evidence()))));
            });
            MORE
        });
        (solutions, born)
    }

    /// Takes note of a concluded `owl:sameAs`, and says whether to keep it.
    fn equate(&mut self, link: &Triple, Evidence { clause, premises, .. }: &Evidence) -> bool {
        if link.subject.is_resource() && link.object.is_resource() {
            let is_flat = clause.reads.iter().all(Read::is_atom);
            self.state
                .grounds
                .extend(premises.iter().cloned().map(Some).chain((!is_flat).then_some(None)));
            return true;
        }
        if values::are_same(&link.subject, &link.object) == Some(false) {
            self.state.problems.insert(Problem::inconsistent(&clause.rule, premises.to_vec()));
        }
        clause.rule.dialect != Dialect::BuiltIn
    }

    /// Makes the two ends of a link one, and restates what was said of the name that gives way.
    fn merge(&mut self, link: &Triple, inventor: Option<&Arc<Rule>>) {
        let (Some((_, found)), background) = (&mut self.aliases, self.store.background()) else {
            return;
        };
        if !link.subject.is_resource() || !link.object.is_resource() {
            return;
        }
        let is_established =
            |term: &Term| background.is_some_and(|graph| mentioning(term).any(|s| graph.has(s)));
        let Some(loser) = found.merge(&link.subject, &link.object, is_established) else { return };
        self.state.has_merged = true;
        if let Some(trace) = &mut self.trace {
            trace.links.push(link.clone());
        }
        self.restate(&loser, inventor);
    }

    /// Adds again, under their present names, the triples that mention a term.
    pub(super) fn restate(&mut self, term: &Term, inventor: Option<&Arc<Rule>>) {
        let mut triples = Vec::new();
        for selector in mentioning(term) {
            _ = self.store.source().matching(selector, |triple| {
                triples.push(triple.clone());
                MORE
            });
        }
        triples.into_iter().for_each(|triple| self.add(triple, inventor));
    }
}

fn mentioning(term: &Term) -> impl Iterator<Item = [Option<&Term>; 3]> {
    (0..3).map(move |position| std::array::from_fn(|at| (at == position).then_some(term)))
}

/// A long text counts for more, so that a rule which doubles a string is stopped in time too.
fn cost(triple: &Triple) -> usize {
    let size = |term: &Term| match term.view() {
        View::Iri(text) | View::Blank(text) | View::Tagged { value: text, .. } => text.len(),
        View::Typed { value, .. } => value.len(),
        View::Triple(triple) => 4096 * cost(triple).min(1 << 32),
    };
    1 + triple.terms().into_iter().map(size).sum::<usize>() / 256
}

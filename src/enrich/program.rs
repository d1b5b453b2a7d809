//! The instances of some rules, filed under the triples that they read and conclude.

use std::sync::{Arc, OnceLock};

use hashbrown::HashSet;
use indexmap::IndexSet;

use super::Pattern;
use super::aliases::Aliases;
use super::clause::{Instance, Read};
use super::pattern::{Index, selector};
use super::supports::Supports;
use crate::model::{TermMap, Triple};

/// An instance, and which of its reads or conclusions it is filed under.
#[derive(Clone)]
pub(super) struct Entry {
    pub instance: Arc<Instance>,
    pub index: usize,
}

impl Entry {
    /// For an entry among the triggers, its read.
    pub(super) fn read(&self) -> &Read {
        &self.instance.clause.reads[self.index]
    }
}

#[derive(Default)]
pub(super) struct Program {
    pub instances: IndexSet<Arc<Instance>, hashbrown::DefaultHashBuilder>,
    pub triggers: Index<Entry>,
    /// This and the next two are built on first use, by when there are no more instances to come.
    producers: OnceLock<Index<Entry>>,
    supports: OnceLock<Supports>,
    /// The places of the triggers whose patterns have each term.
    mentions: OnceLock<TermMap<Vec<usize>>>,
    /// For each rule, the level at which it may negate or aggregate; see [`super::strata`].
    pub levels: Vec<usize>,
}

impl Program {
    /// Adds an instance, and says whether it is new.
    pub(super) fn add(&mut self, instance: &Arc<Instance>) -> bool {
        let is_new = self.instances.insert(instance.clone());
        if is_new {
            self.producers.take();
            self.supports.take();
            self.mentions.take();
            for (index, pattern) in instance.reads().enumerate() {
                self.triggers.insert(pattern, Entry { instance: instance.clone(), index });
            }
        }
        is_new
    }

    /// Monotone instances may run at any time, so they have level 0.
    #[inline]
    pub(super) fn level(&self, instance: &Instance) -> usize {
        match instance.clause.is_monotone {
            true => 0,
            false => self.levels.get(instance.clause.rule.id).copied().unwrap_or(1),
        }
    }

    pub(super) fn top_level(&self) -> usize {
        self.levels.iter().copied().max().unwrap_or(0)
    }

    #[inline]
    pub(super) fn triggered_by(&self, triple: &Triple) -> impl Iterator<Item = &Entry> {
        self.triggers.overlapping(triple.terms().map(Some)).map(|(_, entry)| entry)
    }

    pub(super) fn producers(&self) -> &Index<Entry> {
        self.producers.get_or_init(|| {
            let mut producers = Index::default();
            for instance in &self.instances {
                for (index, pattern) in instance.conclusions().enumerate() {
                    producers.insert(pattern, Entry { instance: instance.clone(), index });
                }
            }
            producers
        })
    }

    pub(super) fn supports(&self) -> &Supports {
        self.supports.get_or_init(|| Supports::new(self.producers()))
    }

    /// The triggers that name one of an event's aliases, filed again under its representative.
    pub(super) fn triggers_under(&self, aliases: &Aliases) -> Self {
        let mentions = self.mentions.get_or_init(|| {
            let mut mentions = TermMap::<Vec<usize>>::default();
            for (place, (pattern, _)) in self.triggers.entries().iter().enumerate() {
                for term in pattern.iter().flatten() {
                    mentions.entry(term.clone()).or_default().push(place);
                }
            }
            mentions
        });
        let mut renamed = Self { levels: self.levels.clone(), ..Self::default() };
        let losers = aliases.members().filter(|&name| aliases.representative(name) != name);
        for &place in losers.filter_map(|name| mentions.get(name)).flatten() {
            let (pattern, entry) = &self.triggers.entries()[place];
            renamed.triggers.insert(aliases.rename_pattern(pattern), entry.clone());
        }
        renamed
    }

    /// The part of the program that can feed a goal, find an inconsistency or extend the schema.
    pub(super) fn towards(&self, goals: &[Pattern]) -> Self {
        let is_root = |instance: &&Arc<Instance>| {
            instance.clause.is_check() || instance.clause.remainder.is_some()
        };
        let mut needed: HashSet<&Arc<Instance>> = self.instances.iter().filter(is_root).collect();
        let mut wanted: Vec<Pattern> =
            needed.iter().flat_map(|instance| instance.reads()).collect();
        wanted.extend_from_slice(goals);
        let mut seen = HashSet::new();
        while let Some(pattern) = wanted.pop() {
            if !seen.insert(pattern.clone()) {
                continue;
            }
            for (_, Entry { instance, .. }) in self.producers().overlapping(selector(&pattern)) {
                if needed.insert(instance) {
                    wanted.extend(instance.reads());
                }
            }
        }
        let mut part = Self { levels: self.levels.clone(), ..Self::default() };
        for instance in self.instances.iter().filter(|instance| needed.contains(instance)) {
            part.add(instance);
        }
        part
    }

    /// Walks from some patterns to the instances that read them, and on through the conclusions of
    /// those that `enter` accepts. Returns all the patterns met.
    pub(super) fn downstream(
        &self,
        from: impl IntoIterator<Item = Pattern>,
        mut enter: impl FnMut(&Pattern, &Entry) -> bool,
    ) -> Vec<Pattern> {
        let mut met: IndexSet<Pattern> = from.into_iter().collect();
        let mut next = 0;
        while let Some(pattern) = met.get_index(next).cloned() {
            for (read, entry) in self.triggers.overlapping(selector(&pattern)) {
                if enter(read, entry) {
                    met.extend(entry.instance.conclusions());
                }
            }
            next += 1;
        }
        met.into_iter().collect()
    }
}

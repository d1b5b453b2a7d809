//! A record of how each triple was first inferred, and of what each rule cost.

use std::time::Duration;

use hashbrown::HashMap;

use super::clause::Evidence;
use crate::model::Triple;

#[derive(Clone)]
pub(super) enum Cause {
    Asserted,
    Rule(Box<Evidence>),
    /// Another triple, with aliases renamed as the first so many links allow.
    Renamed(Triple, usize),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Effort {
    pub solutions: u64,
    pub time: Duration,
}

/// A triple's cause is older than the triple, so following causes always ends.
#[derive(Clone, Default)]
pub(super) struct Trace {
    pub causes: HashMap<Triple, Cause>,
    /// The `owl:sameAs` triples that each joined two groups of aliases.
    pub links: Vec<Triple>,
    pub efforts: HashMap<usize, Effort>,
}

impl Trace {
    pub(super) fn record(&mut self, triple: &Triple, cause: impl FnOnce() -> Cause) {
        if !self.causes.contains_key(triple) {
            self.causes.insert(triple.clone(), cause());
        }
    }

    pub(super) fn record_renaming(&mut self, from: &Triple, to: &Triple) {
        let links = self.links.len();
        self.record(to, || Cause::Renamed(from.clone(), links));
    }
}

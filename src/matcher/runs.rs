//! Where a shard's runs live. A run keeps its place from its first event until it is reported, so
//! growing it moves nothing.

use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};
use slab::Slab;

use super::run::{Head, Run, RunMut};
use crate::model::Term;
use crate::plan::{Accumulator, Aggregate};
use crate::rewrite::Program;

pub(super) type RunId = usize;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Runs {
    heads: Slab<Head>,
    /// `width` for each place in `heads`. Those of a vacant place are unbound.
    values: Vec<Option<Term>>,
    width: usize,
    /// One for each place, or none at all in a query without `RETURN`.
    returns: Vec<Box<[Accumulator]>>,
}

impl Runs {
    pub fn new(program: &Program) -> Self {
        Self { width: program.variables.len(), ..Self::default() }
    }

    pub fn bytes_each(program: &Program) -> usize {
        size_of::<Head>()
            + program.variables.len() * size_of::<Term>()
            + program.returns.len() * size_of::<Accumulator>()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    /// How much work it is to go through them all.
    pub fn capacity(&self) -> usize {
        self.heads.capacity()
    }

    pub fn iter(&self) -> impl Iterator<Item = (RunId, Run<'_>)> {
        self.heads.iter().map(|(id, _)| (id, self.get(id)))
    }

    /// The run in a place, if there is one and it waits for events.
    #[inline]
    pub fn open(&self, id: RunId) -> Option<&Head> {
        self.heads.get(id).filter(|head| head.is_open)
    }

    #[inline(always)]
    pub fn get(&self, id: RunId) -> Run<'_> {
        let returns = self.returns.get(id).map_or(&[][..], |returns| returns);
        Run { head: &self.heads[id], values: &self.values[self.cells(id)], returns }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: RunId) -> RunMut<'_> {
        let cells = self.cells(id);
        let returns = self.returns.get_mut(id).map_or(&mut [][..], |returns| returns);
        RunMut { head: &mut self.heads[id], values: &mut self.values[cells], returns }
    }

    /// Adds a run with no values.
    #[inline]
    pub fn add(&mut self, head: Head, aggregates: &[Aggregate]) -> RunId {
        let id = self.place(head);
        if !aggregates.is_empty() {
            self.set_returns(id, aggregates.iter().map(Aggregate::start).collect());
        }
        id
    }

    /// Adds a copy that is not open. This does not count its shares; `Shard::fork` does.
    #[inline]
    pub fn copy(&mut self, original: RunId) -> RunId {
        let id = self.place(Head { is_open: false, ..self.heads[original] });
        for (to, from) in self.cells(id).zip(self.cells(original)) {
            self.values[to] = self.values[from].clone();
        }
        if let Some(returns) = self.returns.get(original) {
            self.set_returns(id, returns.clone());
        }
        id
    }

    #[inline]
    pub fn remove(&mut self, id: RunId) {
        let cells = self.cells(id);
        self.values[cells].iter_mut().for_each(|value| *value = None);
        self.returns.get_mut(id).map(std::mem::take);
        self.heads.remove(id);
    }

    #[inline]
    fn place(&mut self, head: Head) -> RunId {
        let id = self.heads.insert(head);
        if self.values.len() < self.cells(id).end {
            self.values.resize(self.cells(id).end, None);
        }
        id
    }

    fn set_returns(&mut self, id: RunId, returns: Box<[Accumulator]>) {
        self.returns.resize_with(self.returns.len().max(id + 1), Box::default);
        self.returns[id] = returns;
    }

    #[inline(always)]
    fn cells(&self, id: RunId) -> Range<usize> {
        id * self.width..(id + 1) * self.width
    }
}

impl Index<RunId> for Runs {
    type Output = Head;

    #[inline(always)]
    fn index(&self, id: RunId) -> &Head {
        &self.heads[id]
    }
}

impl IndexMut<RunId> for Runs {
    #[inline(always)]
    fn index_mut(&mut self, id: RunId) -> &mut Head {
        &mut self.heads[id]
    }
}

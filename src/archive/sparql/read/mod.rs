//! The archive as graphs that plans can probe.

mod ahead;
mod cache;
mod graphs;
mod locator;
mod page;
mod seen;
mod table;
mod union;

use std::ops::ControlFlow::{self, Continue};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;
use smallvec::SmallVec;

use self::ahead::Ahead;
use self::cache::Cache;
pub(super) use self::graphs::Graphs;
use self::locator::Locator;
use self::page::Page;
pub(super) use self::table::Table;
pub(super) use self::union::Union;
use super::budget::{Budget, Limits};
use crate::archive::block::{Block, Home};
use crate::archive::record::Record;
use crate::archive::segment::{Place, Projection};
use crate::archive::text;
use crate::model::Term;
use crate::plan::{Flow, MORE};

/// A value, unless the query has been stopped.
pub(super) type Going<T> = ControlFlow<(), T>;
/// Indexes of blocks, in ascending order.
pub(super) type Blocks = SmallVec<u32, 4>;

/// Up to this many blocks are simply looked into.
const FEW: usize = 2;

/// The blocks of a snapshot, with what one query has learnt of them so far.
pub(super) struct Reader {
    /// Those in segments come first.
    pub blocks: Vec<Block>,
    stored: usize,
    pub budget: Budget,
    projection: Projection,
    cache: Mutex<Cache>,
    locators: [Locator; Place::COUNT],
    asserted: Mutex<HashMap<(u8, Term), bool>>,
}

impl Reader {
    pub(super) fn new(mut blocks: Vec<Block>, projection: Projection, limits: Limits) -> Self {
        blocks.sort_by_key(|block| block.segment().is_none());
        Self {
            stored: blocks.partition_point(|block| block.segment().is_some()),
            cache: Mutex::new(Cache::new(blocks.len(), limits.memory as usize / 2)),
            blocks,
            budget: Budget::new(limits),
            projection,
            locators: Default::default(),
            asserted: Mutex::default(),
        }
    }

    /// Adds records of one kind. They are merged with the last few blocks in memory like the digits
    /// of a counter, so that a record is indexed only a logarithmic number of times.
    pub(super) fn extend(&mut self, mut records: Vec<Record>) {
        let Some(kind) = records.first().map(|record| record.kind) else { return };
        let cache = self.cache.get_mut().unwrap_or_else(PoisonError::into_inner);
        while let Some(index) = self.blocks.iter().rposition(|block| block.summary.kind == kind)
            && let Home::Memory(earlier) = &self.blocks[index].home
            && earlier.len() <= records.len()
        {
            records.splice(..0, earlier.iter().cloned());
            self.blocks.remove(index);
            cache.remove_slot(index);
        }
        self.blocks.extend(Block::in_memory(records));
        cache.add_slot();
        self.asserted.get_mut().unwrap_or_else(PoisonError::into_inner).retain(|_, found| *found);
    }

    pub(super) fn all(&self) -> Blocks {
        (0..self.blocks.len() as u32).collect()
    }

    /// How many blocks have been decoded.
    pub(super) fn blocks_read(&self) -> usize {
        self.cache().blocks_read()
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands over each of these blocks, decoding the next ones meanwhile.
    fn pages(&self, blocks: &[u32], mut each: impl FnMut(u32, &Page) -> Flow) -> Flow {
        let mut ahead = Ahead::new(self, blocks);
        let flow = blocks.iter().enumerate().try_for_each(|(at, &index)| {
            let cached = self.cache().get(index);
            let page = match cached {
                Some(page) => page,
                None => ahead.load(at)?,
            };
            each(index, &page)
        });
        ahead.finish();
        flow
    }

    fn keep(&self, index: u32, records: Arc<Vec<Record>>) -> Arc<Page> {
        let page = Arc::new(Page::new(records));
        self.cache().put(index, page.clone());
        page
    }

    /// Those of the blocks `within` that may have the term in that place.
    fn holders(&self, place: Place, term: &Term, within: &[u32]) -> Going<Blocks> {
        if within.len() <= FEW {
            return Continue(within.into());
        }
        let (stored, fresh) =
            within.split_at(within.partition_point(|&i| (i as usize) < self.stored));
        let locator = &self.locators[place as usize];
        let mut found =
            self.budget.or_stop(locator.find(&self.blocks[..self.stored], place, term, stored))?;
        self.pages(fresh, |index, page| {
            found.extend(page.runs(place, term).next().map(|_| index));
            MORE
        })?;
        Continue(found)
    }

    /// Calls `each` with the record that has this name, if there is one in the blocks `within`.
    fn named(
        &self,
        name: &Term,
        within: &[u32],
        mut each: impl FnMut(&Page, usize) -> Flow,
    ) -> Flow {
        // Names are unique, and a name is nearly always asked for while its block is being read.
        let recent = self.cache().recent();
        for (index, page) in recent.iter().flatten() {
            if let Some(row) = page.row(name) {
                self.cache().get(*index);
                return if within.binary_search(index).is_ok() { each(page, row) } else { MORE };
            }
        }
        self.pages(&self.holders(Place::Name, name, within)?, |_, page| {
            page.row(name).map_or(MORE, |row| each(page, row))
        })
    }

    /// Whether some graph has this predicate or object.
    pub(super) fn is_asserted(&self, place: Place, term: &Term) -> Going<bool> {
        let known = || self.asserted.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (place as u8, term.clone());
        if let Some(&found) = known().get(&key) {
            return Continue(found);
        }
        let hash = text::hash(term);
        let mut found = false;
        for index in self.holders(place, term, &self.all())? {
            found = found
                || self.budget.or_stop(self.blocks[index as usize].hashes(place))?.contains(&hash);
        }
        known().insert(key, found);
        Continue(found)
    }
}

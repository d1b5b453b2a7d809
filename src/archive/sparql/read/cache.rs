//! The decoded blocks that a query keeps.

use std::sync::Arc;

use super::page::Page;

/// The bytes that the cache starts with, which is plenty for a query that moves through time.
const AT_FIRST: usize = 32 << 20;

#[derive(Clone, Default)]
struct Slot {
    page: Option<Arc<Page>>,
    /// When it was last used.
    used: u64,
    /// How often it has been decoded.
    loads: u32,
}

/// Drops the least recently used pages, and grows whenever that turns out to have been a mistake.
pub(super) struct Cache {
    slots: Vec<Slot>,
    clock: u64,
    /// The two blocks that were used last.
    recent: [u32; 2],
    bytes: usize,
    capacity: usize,
    most: usize,
}

impl Cache {
    pub(super) fn new(blocks: usize, most: usize) -> Self {
        let slots = vec![Slot::default(); blocks];
        Self { slots, clock: 0, recent: [0; 2], bytes: 0, capacity: AT_FIRST.min(most), most }
    }

    pub(super) fn has(&self, index: u32) -> bool {
        self.slots[index as usize].page.is_some()
    }

    #[inline]
    pub(super) fn get(&mut self, index: u32) -> Option<Arc<Page>> {
        let slot = &mut self.slots[index as usize];
        let page = slot.page.clone()?;
        self.clock += 1;
        slot.used = self.clock;
        if self.recent[0] != index {
            self.recent = [index, self.recent[0]];
        }
        Some(page)
    }

    pub(super) fn recent(&self) -> [Option<(u32, Arc<Page>)>; 2] {
        self.recent.map(|index| Some((index, self.slots.get(index as usize)?.page.clone()?)))
    }

    pub(super) fn put(&mut self, index: u32, page: Arc<Page>) {
        let slot = &mut self.slots[index as usize];
        slot.loads += 1;
        // Two passes over the archive are common, and gain little from a larger cache.
        if slot.loads > 2 {
            self.capacity = (self.capacity + page.bytes).min(self.most);
        }
        self.bytes += page.bytes;
        self.bytes -= slot.page.replace(page).map_or(0, |old| old.bytes);
        self.get(index);
        // A page that is being read is not dropped, since that would free nothing.
        let is_idle =
            |slot: &&mut Slot| slot.page.as_ref().is_some_and(|page| Arc::strong_count(page) == 1);
        while self.bytes > self.capacity
            && let Some(slot) = self.slots.iter_mut().filter(is_idle).min_by_key(|slot| slot.used)
        {
            self.bytes -= slot.page.take().map_or(0, |page| page.bytes);
        }
    }

    pub(super) fn blocks_read(&self) -> usize {
        self.slots.iter().filter(|slot| slot.loads > 0).count()
    }

    pub(super) fn add_slot(&mut self) {
        self.slots.push(Slot::default());
    }

    pub(super) fn remove_slot(&mut self, index: usize) {
        self.bytes -= self.slots.remove(index).page.map_or(0, |page| page.bytes);
    }
}

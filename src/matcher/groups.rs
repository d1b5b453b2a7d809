//! The shards as key groups, which a cluster deals out to its processes.

use super::Matcher;
use crate::model::binary;
use crate::steps::Arrival;

impl Matcher {
    /// How many key groups there are.
    pub fn groups(&self) -> usize {
        self.shards.len()
    }

    /// The key groups that an arrival concerns: one, or all.
    #[inline]
    pub fn groups_of(&self, arrival: &Arrival) -> std::ops::Range<usize> {
        super::shards_of(arrival, self.shards.len())
    }

    /// The state of a group, unless it has had no event.
    pub fn save_group(&self, group: usize) -> Option<Vec<u8>> {
        self.shards[group].as_ref().map(binary::encode)
    }

    /// Puts a saved group in place of the one that is there. `None` if it is damaged.
    pub fn load_group(&mut self, group: usize, bytes: &[u8]) -> Option<()> {
        *self.shards.get_mut(group)? = Some(postcard::from_bytes(bytes).ok()?);
        self.recount();
        Some(())
    }
}

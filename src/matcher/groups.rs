//! The shards as key groups, which a cluster deals out to its processes.

use super::Matcher;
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
    pub fn save_group(&self, group: usize) -> Option<postcard::Result<Vec<u8>>> {
        self.shards[group].as_ref().map(postcard::to_allocvec)
    }

    /// Puts a saved group in place of the one that is there.
    pub fn load_group(&mut self, group: usize, bytes: &[u8]) -> postcard::Result<()> {
        let shard = self.shards.get_mut(group).ok_or(postcard::Error::DeserializeBadEncoding)?;
        *shard = Some(postcard::from_bytes(bytes)?);
        self.recount();
        Ok(())
    }
}

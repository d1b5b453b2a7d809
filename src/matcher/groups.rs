//! The shards as key groups, which a cluster deals out to its processes.

use super::{Matcher, SHARDS};
use crate::model::binary;
use crate::rewrite::Program;
use crate::steps::Arrival;

/// With at least so many groups for each process, none has more than an eighth over its share.
const GROUPS_EACH: usize = 8;

impl Matcher {
    /// Makes enough key groups for so many processes, unless there is no key. It must have had no event.
    pub fn regroup(&mut self, processes: usize) {
        if self.shards.len() > 1 {
            let groups = (GROUPS_EACH * processes).next_power_of_two().max(SHARDS);
            self.shards.resize_with(groups, || None);
        }
    }

    /// How many key groups there are.
    pub fn groups(&self) -> usize {
        self.shards.len()
    }

    /// Which of so many key groups an arrival concerns: one, or all.
    #[inline]
    pub fn groups_of(arrival: &Arrival, groups: usize) -> std::ops::Range<usize> {
        super::shards_of(arrival, groups)
    }

    /// The state of a group, unless it has had no event.
    pub fn save_group(&self, group: usize) -> Option<Vec<u8>> {
        self.shards.get(group)?.as_ref().map(binary::encode)
    }

    /// Puts a saved group in place of the one that is there. `None` if it is damaged.
    pub fn load_group(&mut self, program: &Program, group: usize, bytes: &[u8]) -> Option<()> {
        self.shards.get_mut(group)?.insert(postcard::from_bytes(bytes).ok()?).file_all(program);
        self.recount();
        Some(())
    }
}

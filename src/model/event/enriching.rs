//! How an event keeps the triples that `owl:sameAs` has renamed.

use super::{Event, Triple};

impl Event {
    /// The asserted triples exactly as they came, then the inferred ones.
    pub fn whole(&self) -> &[Triple] {
        &self.triples
    }

    /// Hides some asserted triples from [`Event::triples`]. The caller infers their renamed copies.
    pub(crate) fn hide(&mut self, is_hidden: impl Fn(&Triple) -> bool) {
        let asserted = &mut self.triples[..self.asserted];
        asserted.sort_by_key(|triple| !is_hidden(triple));
        self.hidden = asserted.partition_point(is_hidden);
    }
}

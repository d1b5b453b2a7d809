//! Whether the events of a window have subjects of their own, so that a star can be solved on each alone.

use std::ops::Range;

use hashbrown::HashMap;

use super::Context;
use super::buffer::Held;
use super::content::is_read;
use crate::plan::Source;

/// The number of the last event that has each subject. A clash of hashes only costs speed.
#[derive(Default)]
pub(super) struct Subjects(HashMap<u64, u64>);

impl Subjects {
    /// Notes the subjects of the entering events, unless another event in the window has one of
    /// them, or knowledge that is in the same graph does.
    pub fn claim<'a>(
        &mut self,
        Context { program, knowledge, .. }: &Context<'_>,
        entering: impl Iterator<Item = (u64, &'a Held)>,
        window: &Range<u64>,
    ) -> Option<()> {
        let spec = &program.windows[0];
        for (number, Held { event, .. }) in entering {
            let read = event.triples().iter().filter(|triple| is_read(spec, triple));
            let mut last = None;
            for subject in
                read.map(|triple| &triple.subject).chain(spec.reads_times.then_some(&event.name))
            {
                if last.replace(subject) == Some(subject) {
                    continue;
                }
                if !spec.is_named && Source::Graph(knowledge).has([Some(subject), None, None]) {
                    return None;
                }
                if self.0.len() == self.0.capacity() {
                    self.0.retain(|_, owner| window.contains(owner));
                    self.0.reserve(self.0.len());
                }
                let owner = self.0.insert(subject.digest(), number);
                if owner.is_some_and(|owner| owner != number && window.contains(&owner)) {
                    return None;
                }
            }
        }
        Some(())
    }
}

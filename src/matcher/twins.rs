//! Runs that an event has made equal to one another.

use hashbrown::HashSet;

use super::shard::Shard;
use super::{Context, Stop};
use crate::model::{binary, mix};

impl Shard {
    #[inline]
    pub(super) fn settle_twins(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        if self.scratch.twins.is_empty() { Ok(()) } else { self.keep_distinct(context) }
    }

    /// Keeps one of each set of equal runs, or their number would double with every event.
    fn keep_distinct(&mut self, context: &Context<'_>) -> Result<(), Stop> {
        let (mut seen, moves) = (HashSet::new(), &context.program.automaton.moves);
        for id in std::mem::take(&mut self.scratch.twins) {
            if self.is_match(context, id)? {
                let held = self.runs[id].held.take();
                self.supersede(held);
            }
            let run = self.runs.get(id);
            let trail = self.trails.backwards(run.trail).fold(0, |state, link| {
                let taken = &moves[link.by_move as usize];
                let how = if taken.negations.is_empty() {
                    taken.step as u64
                } else {
                    !u64::from(link.by_move)
                };
                mix(mix(state, link.position), how)
            });
            let whole = binary::encode(&(run.state, run.held, trail, run.values, run.returns));
            match seen.insert(whole) {
                true => self.settle(context, id, false)?,
                false => self.end(id),
            }
        }
        Ok(())
    }
}

//! One process's part of a cluster's state, in a form that can be dealt out to any other number.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{FIRST, Placement};
use crate::engine::operator::Operator;
use crate::engine::query::State;
use crate::engine::snapshot::difference;
use crate::engine::{Engine, RestoreError};
use crate::model::Triple;
use crate::results::Moment;
use crate::steps::{Progress, Reached};

#[derive(Serialize, Deserialize)]
pub(crate) struct Holdings {
    clock: Moment,
    notices: u64,
    /// What updates have deleted from the knowledge, and inserted.
    edits: [Vec<Triple>; 2],
    queries: Vec<Held>,
}

#[derive(Serialize, Deserialize)]
struct Held {
    state: State,
    /// For each sub-query.
    reached: Vec<Reached>,
    groups: Vec<(usize, ByteBuf)>,
}

impl Holdings {
    /// Changes whenever their layout does.
    pub const VERSION: u8 = crate::engine::snapshot::VERSION;

    /// Takes out the updates to the knowledge, which every process must have before key groups are
    /// placed.
    pub fn take_edits(&mut self) -> [Vec<Triple>; 2] {
        std::mem::take(&mut self.edits)
    }

    /// What goes to each process. The counts go to the first.
    pub fn deal(self, placement: &Placement) -> Vec<Self> {
        let bare = |held: &Held| {
            let State { position, ref stop, .. } = held.state;
            let state = State { position, stop: stop.clone(), ..State::new(0) };
            Held { state, reached: Vec::new(), groups: Vec::new() }
        };
        let hand = |_| Self {
            clock: self.clock,
            notices: 0,
            edits: Default::default(),
            queries: self.queries.iter().map(bare).collect(),
        };
        let mut hands: Vec<_> = (0..placement.seat.of).map(hand).collect();
        hands[FIRST].notices = self.notices;
        for (query, (held, holders)) in self.queries.into_iter().zip(&placement.holders).enumerate()
        {
            let first = &mut hands[FIRST].queries[query];
            (first.state, first.reached) = (held.state, held.reached);
            for (group, bytes) in held.groups {
                let holder = holders.get(group).copied().unwrap_or(FIRST);
                hands[holder].queries[query].groups.push((group, bytes));
            }
        }
        hands
    }
}

impl Engine {
    /// The state of the key groups that this process holds, and its counts.
    pub(crate) fn holdings(&self, placement: &Placement) -> Holdings {
        let own = placement.seat.index;
        let queries = self.queries.iter().zip(&placement.holders).map(|(query, holders)| {
            let groups = (0..holders.len()).filter(|&group| holders[group] == own);
            let saved = groups.filter_map(|group| {
                let bytes = match &query.operator {
                    Operator::Pattern(_, matcher) => matcher.save_group(group)?,
                    windows => windows.save(),
                };
                Some((group, bytes.into()))
            });
            let reached = query.reader.progress.iter().map(Progress::reached).collect();
            Held { state: query.state.clone(), reached, groups: saved.collect() }
        });
        let (given, now) = (&self.given, if own == FIRST { &self.knowledge } else { &self.given });
        Holdings {
            clock: self.clock,
            notices: self.notices.count,
            edits: [difference(given, now), difference(now, given)],
            queries: queries.collect(),
        }
    }

    /// Applies what [`Holdings::take_edits`] gave.
    pub(crate) fn redo(
        &mut self,
        [deleted, inserted]: &[Vec<Triple>; 2],
    ) -> Result<(), RestoreError> {
        if !deleted.is_empty() || !inserted.is_empty() {
            self.rewire();
            Arc::make_mut(&mut self.knowledge).update(deleted, inserted)?;
        }
        Ok(())
    }

    /// Takes on the key groups of an engine with the same queries, and adds its counts.
    pub(crate) fn absorb(&mut self, holdings: Holdings) -> Result<(), RestoreError> {
        self.clock = self.clock.max(holdings.clock);
        self.notices.count += holdings.notices;
        for (query, Held { state, reached, groups }) in
            self.queries.iter_mut().zip(holdings.queries)
        {
            // The next event must come after all that any of the groups has seen.
            query.state.position = query.state.position.max(state.position);
            query.state.results += state.results;
            let stop = query.state.stop.take().or(state.stop);
            query.stop_if(stop.map_or(Ok(()), Err));
            query.state.fitted.iter_mut().zip(state.fitted).for_each(|(sum, more)| *sum += more);
            query.reader.progress.iter().zip(reached).for_each(|(ours, theirs)| ours.reach(theirs));
            for (group, bytes) in groups.into_iter().filter(|_| query.state.stop.is_none()) {
                let loaded = match &mut query.operator {
                    Operator::Pattern(program, matcher) => {
                        matcher.load_group(program, group, &bytes)
                    }
                    windows => windows.load(&bytes).ok(),
                };
                loaded.ok_or(RestoreError::Damaged)?;
            }
        }
        Ok(())
    }
}

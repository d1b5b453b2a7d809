//! From matches that have fallen due to results: their order, duplicates, `SKIP` and the Tail.

use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::Context;
use super::runs::RunId;
use super::shard::Shard;
use super::trail::Link;
use crate::model::{Interval, Term, Time, mix};
use crate::plan::{Dataset, Source};
use crate::results::{Match, Taken};
use crate::rewrite::Program;

#[derive(Clone)]
pub(super) struct Finished {
    pub run: RunId,
    interval: Interval,
    /// Filled, like the interval's start, when the due matches are sorted.
    taken: SmallVec<Taken, 3>,
    variant: u64,
}

impl Finished {
    #[inline]
    pub fn new(run: RunId, end: Time) -> Self {
        Self { run, interval: Interval::instant(end), taken: SmallVec::new(), variant: 0 }
    }
}

type Key = SmallVec<Option<Term>, 1>;

/// What later matches must be compared with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Reported {
    /// For `SKIP`: of each key's latest match, the last position and a digest of events and steps.
    latest: HashMap<Key, (u64, u64)>,
    /// The matches that another run might repeat, with their first positions.
    repeatable: HashMap<(u64, u64), u64>,
}

impl Reported {
    #[inline]
    pub fn len(&self) -> usize {
        self.latest.len() + self.repeatable.len()
    }

    /// `oldest` is the first position of any run.
    pub fn forget(&mut self, oldest: u64) {
        self.latest.retain(|_, &mut (last, _)| last >= oldest);
        self.repeatable.retain(|_, &mut first| first >= oldest);
    }
}

impl Shard {
    /// Puts the due matches in order, the next one last, and says whether there are any.
    #[inline(always)]
    pub(super) fn sort_due(&mut self, context: &Context<'_>) -> bool {
        (!self.due.is_empty() || self.postponed.is_unsettled()) && self.sort_and_settle(context)
    }

    fn sort_and_settle(&mut self, context: &Context<'_>) -> bool {
        loop {
            if self.due.len() > self.scratch.sorted {
                self.describe_due(context.program);
            }
            if !self.settle_a_log(context) {
                return !self.due.is_empty();
            }
        }
    }

    /// Works out what orders the matches that have just fallen due.
    fn describe_due(&mut self, program: &Program) {
        for Finished { run: id, interval, taken, variant } in &mut self.due[self.scratch.sorted..] {
            let run = self.runs.get(*id);
            for link in self.trails.backwards(run.trail) {
                let step = program.automaton.moves[link.by_move as usize].step as u32;
                let Link { position, digest, .. } = *link;
                taken.push(Taken { step, position, digest, event: link.event.clone() });
                interval.start = interval.start.min(link.interval.start);
            }
            taken.reverse();
            *variant = run.route;
            if run.has_twins {
                let values =
                    program.identity.iter().map(|&origin| run.value(origin, program, None));
                *variant = xxh3_64(format!("{:?}", Vec::from_iter(values)).as_bytes());
            }
            self.trails.release(self.runs[*id].trail.take());
        }
        if self.due.len() > 1 {
            self.due
                .sort_by(|a, b| Match::precedence((&b.taken, b.variant), (&a.taken, a.variant)));
        }
        self.scratch.sorted = self.due.len();
    }

    pub(super) fn first_due(&self) -> Option<(&[Taken], u64)> {
        self.due.last().map(|next| (&next.taken[..], next.variant))
    }

    /// Takes the next due match, and gives it back unless it is dropped.
    #[inline]
    pub(super) fn report(&mut self, context: &Context<'_>) -> Option<Match> {
        let finished = self.due.pop()?;
        self.scratch.sorted = self.due.len();
        let id = finished.run;
        let found = self.judge(context, finished);
        self.runs.remove(id);
        found
    }

    #[inline]
    fn judge(&mut self, context: &Context<'_>, finished: Finished) -> Option<Match> {
        let Finished { run: id, interval, taken, variant } = finished;
        let (program, run, last) = (context.program, self.runs.get(id), taken.last()?.position);
        let events = || {
            taken.iter().fold(0, |state, taken| mix(mix(state, taken.position), taken.step.into()))
        };
        if (run.has_twins || program.is_ambiguous)
            && self.reported.repeatable.insert((events(), variant), run.first).is_some()
        {
            return None;
        }
        let skip = program.skips.then(|| {
            (program.key.iter().map(|&slot| run.values[slot].clone()).collect::<Key>(), events())
        });
        if let Some((key, events)) = &skip
            && self
                .reported
                .latest
                .get(key)
                .is_some_and(|&(reached, same)| run.first <= reached && same != *events)
        {
            return None;
        }

        let mut found = Match::new(Arc::clone(&program.shape), interval, taken, variant);
        if !self.complete(context, id, &mut found) {
            self.tally.dropped += 1;
            return None;
        }
        if let Some((key, events)) = skip {
            let route = self.runs[id].route;
            self.postponed.skip(route, &key, last);
            self.free_overlapping(program, route, &key, last);
            self.reported.latest.insert(key, (last, events));
        }
        Some(found)
    }

    #[inline]
    fn complete(&mut self, context: &Context<'_>, id: RunId, found: &mut Match) -> bool {
        let (projection, inputs) = &context.program.projection;
        self.runs.get_mut(id).drain(
            &mut self.scratch.row,
            inputs,
            projection.plan.width(),
            context.program,
        );
        let (Interval { start, end }, knowledge, mut has_solution) =
            (found.interval, Source::Graph(context.knowledge), false);
        let mut complete = |archive: Source<'_>| {
            has_solution = projection.complete(
                found,
                &Dataset::new(&[knowledge, knowledge, archive], end),
                &mut self.scratch.row,
            );
        };
        match context.history {
            Some(history) => history.before(start, &mut complete),
            None => complete(Source::Slice(&[])),
        }
        has_solution
    }

    /// Ends the runs that `SKIP` would drop. Those filed under other values end in their own time.
    fn free_overlapping(&mut self, program: &Program, route: u64, key: &Key, last: u64) {
        for index in 0..self.open_of(program, route, usize::MAX) {
            let id = self.scratch.found[index];
            let run = self.runs.get(id);
            if run.first <= last && program.key.iter().map(|&slot| &run.values[slot]).eq(key) {
                self.end(id);
            }
        }
    }
}

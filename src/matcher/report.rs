//! From matches that have fallen due to results: their order, duplicates, `SKIP` and the Tail.

use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::Context;
use super::run::Run;
use super::runs;
use super::shard::Shard;
use crate::model::{Interval, Term, Time, mix};
use crate::plan::{Dataset, Source};
use crate::results::{Match, Taken};
use crate::rewrite::Program;

pub(super) struct Finished {
    pub run: Run,
    interval: Interval,
    /// Filled, like the interval's start, when the due matches are sorted.
    taken: SmallVec<[Taken; 3]>,
    variant: u64,
}

impl Finished {
    #[inline]
    pub fn new(run: Run, end: Time) -> Self {
        Self { run, interval: Interval::instant(end), taken: SmallVec::new(), variant: 0 }
    }
}

type Key = SmallVec<[Option<Term>; 1]>;

/// What later matches must be compared with.
#[derive(Default, Serialize, Deserialize)]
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
    #[inline]
    pub(super) fn sort_due(&mut self, context: &Context<'_>) -> bool {
        let program = context.program;
        if program.has_episodes {
            self.settle_episodes(context);
        }
        if self.due.len() > self.scratch.sorted {
            for Finished { run, interval, taken, variant } in &mut self.due[self.scratch.sorted..] {
                for link in self.trails.backwards(run.trail) {
                    let step = program.automaton.moves[link.by_move as usize].step as u32;
                    taken.push(Taken {
                        step,
                        position: link.position,
                        digest: link.digest,
                        event: link.event.clone(),
                    });
                    interval.start = interval.start.min(link.interval.start);
                }
                taken.reverse();
                self.trails.release(run.trail.take());
                *variant = run.route;
                if run.has_twins {
                    let values: Vec<_> = program
                        .identity
                        .iter()
                        .map(|&origin| run.value(origin, program, None))
                        .collect();
                    *variant = xxh3_64(format!("{values:?}").as_bytes());
                }
            }
            if self.due.len() > 1 {
                self.due.sort_by(|a, b| {
                    Match::precedence((&b.taken, b.variant), (&a.taken, a.variant))
                });
            }
            self.scratch.sorted = self.due.len();
        }
        !self.due.is_empty()
    }

    pub(super) fn first_due(&self) -> Option<(&[Taken], u64)> {
        self.due.last().map(|next| (&next.taken[..], next.variant))
    }

    /// Takes the next due match, and gives it back unless it is dropped.
    #[inline]
    pub(super) fn report(&mut self, context: &Context<'_>) -> Option<Match> {
        let Finished { mut run, interval, taken, variant } = self.due.pop()?;
        self.scratch.sorted = self.due.len();
        let (program, last) = (context.program, taken.last()?.position);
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
        if !self.complete(context, &mut run, &mut found) {
            self.tally.dropped += 1;
            return None;
        }
        if let Some((key, events)) = skip {
            self.episodes.skip(run.route, &key, last);
            self.free_overlapping(program, run.route, &key, last);
            self.reported.latest.insert(key, (last, events));
        }
        Some(found)
    }

    #[inline]
    fn complete(&mut self, context: &Context<'_>, run: &mut Run, found: &mut Match) -> bool {
        let (projection, inputs) = &context.program.projection;
        run.drain(&mut self.scratch.row, inputs, projection.plan.width(), context.program);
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
        let filed = (0..program.classes.len())
            .flat_map(|class| self.runs.in_bucket(runs::general_bucket(class, route)));
        let overlaps = |run: &Run| {
            run.first <= last && program.key.iter().map(|&slot| &run.values[slot]).eq(key)
        };
        let freed: SmallVec<[usize; 8]> = filed.filter(|&id| overlaps(&self.runs[id])).collect();
        freed.into_iter().for_each(|id| self.end_open(id));
    }
}

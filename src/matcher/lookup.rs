//! Where a run is filed, and where an event looks for the runs that it can change.

use std::ops::RangeInclusive;

use super::advance::Scratch;
use super::buckets::{self, Bucket};
use super::runs::RunId;
use super::shard::Shard;
use crate::rewrite::{Program, Rank};
use crate::steps::Arrival;

/// Some ranks of a bucket.
pub(super) type Wanted = (Bucket, RangeInclusive<Rank>);

impl Shard {
    /// Files a run by its state and its values as they are now.
    #[inline]
    pub(super) fn file(&mut self, program: &Program, id: RunId) {
        let run = self.runs.get(id);
        let number = program.class_of[run.state as usize];
        let class = &program.classes[number];
        let bucket = buckets::of_run(number, class, run.route, run.values)
            .unwrap_or(buckets::general(number, run.route));
        let rank = Rank::of(class.ranked_by.as_ref(), run.values);
        self.buckets.file(&mut self.runs, id, bucket, rank);
    }

    /// Builds the indexes, which a snapshot leaves out.
    pub(super) fn file_all(&mut self, program: &Program) {
        for id in Vec::from_iter(self.runs.iter().map(|(id, _)| id)) {
            if std::mem::take(&mut self.runs[id].is_open) {
                self.file(program, id);
            }
        }
        self.sightings.summarise(program);
    }

    /// Lists in [`Scratch::found`] the runs of a route that an arrival may change, each once.
    #[inline]
    pub(super) fn find_runs(&mut self, program: &Program, route: u64, arrival: &Arrival) {
        self.scratch.found.clear();
        if self.list_wanted(program, route, arrival).is_none() {
            self.scratch.found = self.buckets.all(&self.runs);
            return self.scratch.found.retain(|&id| self.runs[id].route == route);
        }
        let Scratch { wanted, found, .. } = &mut self.scratch;
        if wanted.len() > 1 {
            merge(wanted);
        }
        for (bucket, ranks) in &*wanted {
            self.buckets.find(&self.runs, *bucket, ranks, usize::MAX, found);
        }
    }

    /// `None` if the runs could be in any bucket.
    #[inline]
    fn list_wanted(&mut self, program: &Program, route: u64, arrival: &Arrival) -> Option<()> {
        let wanted = &mut self.scratch.wanted;
        wanted.clear();
        if program.counts_partition {
            wanted.push((buckets::general(0, route), Rank::ALL));
        }
        for &fit in &arrival.fits {
            let Some(step) = program.steps.get(usize::from(fit.step)) else { continue };
            for lookup in &step.lookups {
                // Until the guard has refused a run there is nothing to save, and the message for a
                // query without matches needs that one.
                let has_refused = || self.tally.steps[usize::from(fit.step)].refused.is_some();
                let reach = lookup.reach.as_ref().filter(|_| has_refused());
                for solution in arrival.solutions(fit) {
                    let mut want = |bucket| {
                        let Some(reach) = reach else { return wanted.push((bucket, Rank::ALL)) };
                        for ranks in reach.of(solution) {
                            if *ranks.start() > Rank::UNKNOWN {
                                wanted.push((bucket, Rank::UNKNOWN..=Rank::UNKNOWN));
                            }
                            wanted.push((bucket, ranks));
                        }
                    };
                    want(buckets::general(lookup.class, route));
                    if !lookup.sides.is_empty() {
                        let (id, class) = (lookup.class, &program.classes[lookup.class]);
                        want(buckets::of_sides(id, class, route, &lookup.sides, solution)?);
                    }
                }
            }
        }
        Some(())
    }

    /// Lists in [`Scratch::found`] up to `most` open runs of a route that are not filed under other
    /// values, and says how many.
    pub(super) fn open_of(&mut self, program: &Program, route: u64, most: usize) -> usize {
        let found = &mut self.scratch.found;
        found.clear();
        for class in 0..program.classes.len() {
            self.buckets.find(&self.runs, buckets::general(class, route), &Rank::ALL, most, found);
        }
        found.len()
    }
}

/// Joins the ranges that overlap.
fn merge(wanted: &mut Vec<Wanted>) {
    wanted.sort_unstable_by_key(|(bucket, ranks)| (*bucket, *ranks.start()));
    wanted.dedup_by(|(bucket, later), (same, earlier)| {
        let overlaps = bucket == same && later.start() <= earlier.end();
        if overlaps {
            *earlier = *earlier.start()..=*earlier.end().max(later.end());
        }
        overlaps
    });
}

//! The sightings of one bucket, in stream order.
//!
//! They are a Fenwick tree: the one with the number n also sums up the `n.isolate_lowest_one()` that
//! begin with it. So a search leaps over those whose conditions cannot hold for a run's rank.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Gap;
use crate::rewrite::{Program, Rank};
use crate::steps::Arrival;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Series {
    sightings: VecDeque<Sighting>,
    /// The number of the first. It is never zero.
    first: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub position: u64,
    pub arrival: Arrival,
    #[serde(skip)]
    spared: Spared,
}

/// The ranks strictly between two, which some sightings are sure not to reject.
#[derive(Clone, Copy, Default, PartialEq)]
struct Spared {
    above: Rank,
    below: Rank,
}

impl Default for Series {
    fn default() -> Self {
        Self { sightings: VecDeque::with_capacity(1), first: 1 }
    }
}

impl Series {
    pub fn is_empty(&self) -> bool {
        self.sightings.is_empty()
    }

    pub fn positions(&self) -> impl Iterator<Item = u64> {
        self.sightings.iter().map(|sighting| sighting.position)
    }

    /// Adds an event, and says whether it was new.
    #[inline]
    pub fn push(&mut self, program: &Program, position: u64, arrival: &Arrival) -> bool {
        let is_new = self.sightings.back().is_none_or(|last| last.position < position);
        if is_new {
            let spared = Spared::default();
            self.sightings.push_back(Sighting { position, arrival: arrival.clone(), spared });
            self.sum_up(program, self.sightings.len() - 1);
        }
        is_new
    }

    pub fn pop_front_if(&mut self, is_over: impl Fn(&Sighting) -> bool) -> Option<Sighting> {
        self.sightings.pop_front_if(|first| is_over(first)).inspect(|_| self.first += 1)
    }

    pub fn summarise(&mut self, program: &Program) {
        (0..self.sightings.len()).for_each(|index| self.sum_up(program, index));
    }

    /// Counts a sighting in its own summary, and in the earlier ones that cover it.
    #[inline]
    fn sum_up(&mut self, program: &Program, index: usize) {
        let spared = Spared::by(program, &self.sightings[index].arrival);
        self.sightings[index].spared = spared;
        let mut number = self.first + index;
        loop {
            number -= number.isolate_lowest_one();
            let Some(covering) = number.checked_sub(self.first) else { return };
            let summary = &mut self.sightings[covering].spared;
            if *summary == summary.and(spared) {
                return;
            }
            *summary = summary.and(spared);
        }
    }

    /// The events in a gap that may reject a run of some rank.
    #[inline]
    pub fn within(&self, gap: &Gap, rank: Rank, is_sorted: bool) -> impl Iterator<Item = &Arrival> {
        let end = |sighting: &Sighting| sighting.arrival.interval.end;
        let mut index = self.sightings.partition_point(|sighting| {
            sighting.position < gap.positions.start || is_sorted && end(sighting) < gap.ends.0
        });
        std::iter::from_fn(move || {
            loop {
                let sighting = self.sightings.get(index)?;
                if sighting.position >= gap.positions.end || is_sorted && end(sighting) > gap.ends.1
                {
                    return None;
                }
                if sighting.spared.contains(rank) {
                    index += (self.first + index).isolate_lowest_one();
                    continue;
                }
                index += 1;
                if (gap.ends.0..=gap.ends.1).contains(&end(sighting)) {
                    return Some(&sighting.arrival);
                }
            }
        })
    }
}

impl Spared {
    const ALL: Self = Self { above: Rank::UNKNOWN, below: Rank::HIGHEST };

    /// By an event, in whichever negated steps it fits.
    #[inline]
    fn by(program: &Program, arrival: &Arrival) -> Self {
        let mut spared = Self::ALL;
        for &fit in &arrival.fits {
            let step = program.steps.get(usize::from(fit.step));
            let Some(negated) = step.and_then(|step| step.negated.as_ref()) else { continue };
            let Some(reach) = &negated.lookup.reach else { return Self::default() };
            for ranks in arrival.solutions(fit).flat_map(|solution| reach.of(solution)) {
                spared = spared.and(match ranks.into_inner() {
                    (Rank::UNKNOWN, above) => Self { above, ..Self::ALL },
                    (below, _) => Self { below, ..Self::ALL },
                });
            }
        }
        spared
    }

    #[inline]
    fn and(self, other: Self) -> Self {
        Self { above: self.above.max(other.above), below: self.below.min(other.below) }
    }

    #[inline]
    fn contains(self, rank: Rank) -> bool {
        self.above < rank && rank < self.below
    }
}

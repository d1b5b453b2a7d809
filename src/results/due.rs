//! When results fall due, which is the order that they are reported in.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Match;
use crate::model::Time;

/// What happens at one instant, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Phase {
    Closes,
    Events,
    Deadlines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub time: Time,
    pub phase: Phase,
}

impl Phase {
    pub fn at(self, time: Time) -> Moment {
        Moment { time, phase: self }
    }
}

impl Moment {
    pub const START: Self = Self { time: Time::MIN, phase: Phase::Closes };
    /// The end of the input, which comes after everything without moving the clock.
    pub const END: Self = Self { time: Time::MAX, phase: Phase::Deadlines };
}

/// A moment, and among its events the index of one in its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Due {
    pub moment: Moment,
    pub index: u32,
}

/// What a query is told about a batch, besides its own arrivals.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    /// How many events the batch has.
    pub events: usize,
    /// Where the clock stands after them.
    pub clock: Moment,
    /// Whether the pool is reading later events meanwhile.
    pub is_pool_busy: bool,
}

impl From<Moment> for Due {
    fn from(moment: Moment) -> Self {
        Self { moment, index: 0 }
    }
}

/// Interleaves lists of results that are each in order. Of results that tie, the earlier list's
/// come first. Results are large, so each is moved once, when its place is known.
pub(crate) fn merge(
    mut lists: Vec<Vec<(Due, Match)>>,
    tie: impl Fn(&Match, &Match) -> Ordering,
) -> Vec<(Due, Match)> {
    lists.retain(|list| !list.is_empty());
    if lists.len() <= 1 {
        return lists.pop().unwrap_or_default();
    }
    let places = lists
        .iter()
        .enumerate()
        .flat_map(|(list, results)| results.iter().map(move |(due, found)| (*due, list, found)));
    let mut places: Vec<_> = places.collect();
    places.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| tie(a.2, b.2)));
    let order: Vec<_> = places.into_iter().map(|(_, list, _)| list).collect();
    let mut lists: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut merged = Vec::with_capacity(order.len());
    merged.extend(order.into_iter().filter_map(|list| lists[list].next()));
    merged
}

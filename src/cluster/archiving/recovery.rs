//! Finds the last snapshot that all parts have, and deals its key groups out anew.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::archive::{Parts, Stock, part_folder};
use crate::cluster::error::{ClusterError, Result};
use crate::cluster::{Cluster, SharedPass};
use crate::engine::Holdings;
use crate::model::Time;
use crate::{Engine, RestoreError};

/// What has become of a run that was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// It could not be resumed, so the input is read from the start.
    Dropped,
    /// It goes on.
    Resumed {
        /// The time of its snapshot.
        from: Time,
        /// The events before that time, which were read again and passed over.
        passed_over: u64,
    },
}

/// Some events, as a count and a sum of hashes, which no order or sharing changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub events: u64,
    sum: u64,
}

impl Seen {
    #[inline]
    pub fn one(mark: u64) -> Self {
        Self { events: 1, sum: mark }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { events: self.events + other.events, sum: self.sum.wrapping_add(other.sum) }
    }
}

/// What all parts say of one snapshot.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// A hash of the version, the queries, the knowledge and the options.
    pub setup: u64,
    /// How many parts must have it.
    pub parts: usize,
    /// The processes that the run began with, which decided its key groups.
    pub began_with: usize,
    pub pass: SharedPass,
    /// The last sequence numbers of events and of matches before the run began.
    pub began_at: [u64; 2],
    /// The engines have taken the events that end before this time, and no others.
    pub before: Time,
    pub seen: Seen,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// The run can go on from it.
    Resumable,
    /// A run that went on from it could not give all of its results.
    Spent,
    /// The run has ended, and it remains only to show it to readers.
    Final,
}

/// What the parts have, all told.
pub(super) struct Inventory {
    /// How many parts there are to be.
    pub parts: usize,
    /// The last snapshot that all parts have.
    pub common: Option<Snapshot>,
}

pub(super) fn inventory(cluster: &mut Cluster, folder: &Path) -> Result<Inventory> {
    let seat = cluster.seat();
    let mut stocks: Vec<Stock<Snapshot>> =
        cluster.gather(Parts::take_stock(folder, seat)?)?.concat();
    stocks.sort_by_key(|stock| stock.number);
    let count = stocks.iter().map(|stock| stock.count).max().unwrap_or(0);
    let is_there = |number: usize| stocks.get(number).is_some_and(|stock| stock.number == number);
    if let Some(missing) = (0..count).find(|&number| !is_there(number)) {
        let part = part_folder(folder, missing);
        return Err(ClusterError::MissingPart { part, peer: cluster.peer(missing % seat.of) });
    }
    let is_common = |snapshot: &&Snapshot| {
        stocks.iter().take(snapshot.parts).all(|stock| stock.snapshots.contains(snapshot))
    };
    let common = stocks.first().and_then(|first| first.snapshots.iter().rfind(is_common));
    Ok(Inventory { parts: count.max(seat.of), common: common.cloned() })
}

/// Restores an engine from the states that this process and the others have found in their parts.
pub(super) fn restore(
    cluster: &mut Cluster,
    engine: &mut Engine,
    states: &[Vec<u8>],
) -> Result<()> {
    let load = |bytes: &Vec<u8>| postcard::from_bytes(bytes).map_err(|_| RestoreError::Damaged);
    let mut found: Vec<Holdings> =
        states.iter().map(load).collect::<std::result::Result<_, _>>()?;
    let edits: Vec<_> = found.iter_mut().map(Holdings::take_edits).collect();
    cluster.gather(edits)?.iter().flatten().try_for_each(|edits| engine.redo(edits))?;

    let placement = engine.placement(cluster.seat());
    let mut hands: Vec<_> = (0..cluster.seat().of).map(|_| Vec::new()).collect();
    for holdings in found {
        hands.iter_mut().zip(holdings.deal(&placement)).for_each(|(hand, dealt)| hand.push(dealt));
    }
    Ok(cluster.exchange(hands)?.into_iter().flatten().try_for_each(|dealt| engine.absorb(dealt))?)
}

//! The engine's state as bytes, from which another process can go on.

use std::fmt;
use std::sync::Arc;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::query::State;
use crate::enrich::{Knowledge, UpdateError};
use crate::model::binary;
use crate::model::{Term, Triple};
use crate::results::Moment;
use crate::steps::{Progress, Reached};

/// The first byte of a snapshot. It changes whenever the state's layout, or what the rewriter makes
/// of a query, does.
pub(super) const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct Snapshot {
    clock: Moment,
    events: u64,
    notices: u64,
    /// The digest of the knowledge as it was given, and what updates have done to it since.
    knowledge: u64,
    deleted: Vec<Triple>,
    inserted: Vec<Triple>,
    queries: Vec<Saved>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    name: Term,
    digest: u64,
    open: usize,
    state: State,
    /// For each sub-query.
    reached: Vec<Reached>,
    #[serde(with = "serde_bytes")]
    operator: Vec<u8>,
}

/// Something that differs between a snapshot and the engine that it was restored into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restored {
    /// The query is new, and starts with no runs.
    Added(Term),
    /// The query's text has changed, so this many open runs were dropped.
    Changed(Term, usize),
    /// The query is gone, and with it this many open runs.
    Removed(Term, usize),
    /// The knowledge or the rules have changed. Open runs go on, and updates are applied again.
    Knowledge,
}

/// Why a snapshot cannot be restored.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// A later release wrote it.
    #[error("the snapshot has version {0}, and this Fyke reads version {VERSION}; upgrade Fyke")]
    Version(u8),
    /// The bytes are not what was written.
    #[error("the snapshot is damaged; restore it from a backup")]
    Damaged,
    /// The saved updates do not go with the knowledge as it is now.
    #[error("the updates in the snapshot cannot be applied to this knowledge: {0}")]
    Update(#[from] UpdateError),
}

impl Engine {
    /// The clock, the open runs and windows, the counts, and the updates to the knowledge. Results
    /// that have not been taken are not in it, so take them first and store them with it.
    pub fn snapshot(&mut self) -> Vec<u8> {
        self.outline().seal(self.queries.iter().map(|query| query.operator.save()))
    }

    /// The same, with most of the work left to a function that any thread can call.
    #[cfg(feature = "server")]
    pub(crate) fn snapshot_later(&mut self) -> impl FnOnce() -> Vec<u8> + Send + use<> {
        let outline = self.outline();
        let savers = Vec::from_iter(self.queries.iter().map(|query| query.operator.save_later()));
        move || outline.seal(savers.into_iter().map(|save| save()))
    }

    /// All of a snapshot but the operators.
    fn outline(&mut self) -> Snapshot {
        self.flush();
        let queries = self.queries.iter().map(|query| Saved {
            name: query.name().clone(),
            digest: query.shape().digest,
            open: query.operator.open(self.clock.time),
            state: query.state.clone(),
            reached: query.reader.progress.iter().map(Progress::reached).collect(),
            operator: Vec::new(),
        });
        Snapshot {
            clock: self.clock,
            events: self.events,
            notices: self.notices.count,
            knowledge: self.given.digest(),
            deleted: difference(&self.given, &self.knowledge),
            inserted: difference(&self.knowledge, &self.given),
            queries: queries.collect(),
        }
    }

    /// Goes on from a snapshot, with the queries that are registered now. Says what differs.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<Vec<Restored>, RestoreError> {
        let (content, checksum) = bytes.split_last_chunk().ok_or(RestoreError::Damaged)?;
        let snapshot: Snapshot = match content {
            _ if xxhash_rust::xxh3::xxh3_64(content) != u64::from_le_bytes(*checksum) => {
                return Err(RestoreError::Damaged);
            }
            [VERSION, rest @ ..] => {
                postcard::from_bytes(rest).map_err(|_| RestoreError::Damaged)?
            }
            _ => return Err(RestoreError::Version(bytes[0])),
        };
        let mut knowledge = Arc::clone(&self.given);
        if !snapshot.deleted.is_empty() || !snapshot.inserted.is_empty() {
            Arc::make_mut(&mut knowledge).update(&snapshot.deleted, &snapshot.inserted)?;
        }
        let mut differences = Vec::from_iter(
            (snapshot.knowledge != self.given.digest()).then_some(Restored::Knowledge),
        );
        for query in &mut self.queries {
            query.operator.clear();
            query.state = State::new(query.state.fitted.len());
            match snapshot.queries.iter().find(|saved| saved.name == *query.name()) {
                Some(saved) if saved.digest == query.shape().digest => {
                    query.operator.load(&saved.operator).map_err(|_| RestoreError::Damaged)?;
                    query.state = saved.state.clone();
                    for (progress, reached) in query.reader.progress.iter().zip(&saved.reached) {
                        progress.reach(reached.clone());
                    }
                }
                Some(saved) => differences.push(Restored::Changed(saved.name.clone(), saved.open)),
                None => differences.push(Restored::Added(query.name().clone())),
            }
        }
        let gone = snapshot
            .queries
            .iter()
            .filter(|saved| self.queries.iter().all(|query| *query.name() != saved.name));
        differences.extend(gone.map(|saved| Restored::Removed(saved.name.clone(), saved.open)));

        (self.knowledge, self.clock, self.events, self.notices.count) =
            (knowledge, snapshot.clock, snapshot.events, snapshot.notices);
        self.pending.clear();
        self.rewire();
        Ok(differences)
    }
}

impl Snapshot {
    fn seal(mut self, operators: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
        self.queries.iter_mut().zip(operators).for_each(|(saved, bytes)| saved.operator = bytes);
        let mut bytes = binary::encode(&(VERSION, self));
        bytes.extend(xxhash_rust::xxh3::xxh3_64(&bytes).to_le_bytes());
        bytes
    }
}

/// The triples that one knowledge asserts and another does not.
pub(super) fn difference(a: &Arc<Knowledge>, b: &Arc<Knowledge>) -> Vec<Triple> {
    if Arc::ptr_eq(a, b) {
        return Vec::new();
    }
    let others: HashSet<_> = b.asserted().collect();
    a.asserted().filter(|triple| !others.contains(triple)).cloned().collect()
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Added(query) => write!(f, "{query} is new, so it sees only the events from here on"),
            Self::Changed(query, open) => write!(f, "{query} has changed, so its {open} open run(s) are dropped and it starts afresh"),
            Self::Removed(query, open) => write!(f, "{query} is no longer given, so its {open} open run(s) are dropped"),
            Self::Knowledge => f.write_str("the knowledge or the rules have changed; open runs go on, and events from here on see the new knowledge"),
        }
    }
}

//! What a run keeps in the catalog's `state`, and how it knows input that it has read before.

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::RunError;
use crate::archive::record::{Kind, Record};
use crate::archive::{ArchiveError, catalog, recent};
use crate::model::binary;
use crate::model::{Event, Time, Triple, mix};
use crate::order::Timed;
use crate::{Prepared, Preparer};

/// A [`Checkpoint`] of open runs that wait for the next input.
pub(super) const CARRIED: &str = "carried";
/// A [`Checkpoint`] of a run over files that has not finished.
pub(in crate::archive) const INTERRUPTED: &str = "interrupted";
/// A hash for each of the latest runs that finished.
pub(in crate::archive) const FINISHED: &str = "finished";
/// A [`Provenance`].
pub(super) const PROVENANCE: &str = "provenance";
/// The knowledge as it was given, if updates have changed it since.
pub(super) const GIVEN: &str = "given";

/// How many earlier inputs are remembered.
pub(super) const REMEMBERED: usize = 10_000;

/// A prepared event, with a hash by which it is known if it is read again.
pub struct Marked {
    pub(super) prepared: Prepared,
    pub(super) mark: u64,
}

impl Marked {
    /// Prepares an event. Like that, this is work for the thread that read it.
    #[inline]
    pub fn new(preparer: &Preparer, event: Event) -> Self {
        Self { mark: mix(event.digest(), event.stream.digest()), prepared: preparer.prepare(event) }
    }
}

impl Timed for Marked {
    #[inline]
    fn end(&self) -> Time {
        self.prepared.end()
    }
}

/// The events that one run has read, as a position that holds in any file that has them too.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stretch {
    pub first: u64,
    pub events: u64,
    pub digest: u64,
}

impl Stretch {
    #[inline]
    pub(super) fn add(&mut self, mark: u64) {
        self.first = if self.events == 0 { mark } else { self.first };
        self.events += 1;
        self.digest = mix(self.digest, mark);
    }
}

/// An engine's state, and where in the input it stood.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// A hash of the queries, the knowledge and the policy.
    pub setup: u64,
    pub is_sorting: bool,
    /// The last sequence numbers of events and of matches before the run began.
    pub began_at: [u64; 2],
    /// What earlier runs have fed the engine, then what this one has.
    pub stretches: Vec<Stretch>,
    pub engine: Vec<u8>,
}

/// What a replay needs to know about how the archive was written.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Provenance {
    /// The digest of the last run's rules and knowledge, as they were given.
    pub given: u64,
    /// The digest of the archived knowledge.
    pub current: u64,
    /// Whether some run has kept less than every event.
    pub is_partial: bool,
}

pub(in crate::archive) fn save(value: &impl Serialize) -> Vec<u8> {
    binary::encode(value)
}

pub(in crate::archive) fn load<T: DeserializeOwned>(
    bytes: Option<Vec<u8>>,
) -> Result<Option<T>, ArchiveError> {
    bytes.map(|bytes| postcard::from_bytes(&bytes).map_err(damaged)).transpose()
}

pub(super) fn save_graph(event: Event) -> Vec<u8> {
    let (name, event) = (event.name.clone(), Arc::new(event));
    recent::encode(&[Record {
        kind: Kind::Knowledge,
        sequence: 0,
        name,
        event,
        took: vec![],
        digest: 0,
    }])
}

/// The asserted triples of what [`save_graph`] saved.
pub(super) fn load_graph(bytes: &[u8]) -> Result<Vec<Triple>, ArchiveError> {
    let records = recent::decode(Kind::Knowledge, bytes).map_err(damaged)?;
    Ok(records.iter().flat_map(|record| record.event.asserted()).cloned().collect())
}

fn damaged(error: impl std::fmt::Display) -> ArchiveError {
    ArchiveError::damaged(Path::new(catalog::FILE), error)
}

/// Passes over the stretches at the beginning of an input that the engine has been fed before.
#[derive(Default)]
pub(super) struct Skipper {
    waiting: Vec<Stretch>,
    /// The stretch that is being passed over, and how much of it has come.
    within: Option<(Stretch, Stretch)>,
    pub skipped: u64,
}

impl Skipper {
    pub(super) fn new(waiting: Vec<Stretch>) -> Self {
        Self { waiting, ..Self::default() }
    }

    /// Whether the next event is to be passed over. Once one is not, none is.
    pub(super) fn skips(&mut self, mark: u64) -> Result<bool, RunError> {
        if self.within.is_none() {
            let Some(next) = self.waiting.iter().position(|stretch| stretch.first == mark) else {
                return Ok(false);
            };
            self.within =
                self.waiting.drain(..=next).next_back().map(|whole| (whole, Stretch::default()));
        }
        self.skipped += 1;
        let is_over = |(whole, part): &mut (Stretch, Stretch)| {
            part.add(mark);
            part.events == whole.events
        };
        match self.within.take_if(is_over) {
            Some((whole, part)) if whole != part => Err(RunError::Diverged),
            _ => Ok(true),
        }
    }

    pub(super) fn is_within_a_stretch(&self) -> bool {
        self.within.is_some()
    }

    /// Whether the last stretch has been passed over.
    pub(super) fn is_through(&self) -> bool {
        self.waiting.is_empty() && self.within.is_none()
    }
}

//! How an archive was written, and the knowledge that its last run was given.

use serde::{Deserialize, Serialize};

use crate::archive::record::{Kind, Record};
use crate::archive::{ArchiveError, recent, state};
use crate::model::{Event, Triple};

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

pub(super) fn encode_given(knowledge: Event) -> Vec<u8> {
    recent::encode(&[Record::knowledge(knowledge.into())])
}

/// The asserted triples of what [`encode_given`] was given.
pub(super) fn decode_given(bytes: &[u8]) -> Result<Vec<Triple>, ArchiveError> {
    let records = recent::decode(Kind::Knowledge, bytes).map_err(state::damaged)?;
    Ok(records.iter().flat_map(|record| record.event.asserted()).cloned().collect())
}

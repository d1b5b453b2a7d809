//! The named values that are committed along with the records, in the catalog's table `state`.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::catalog;
use super::error::{ArchiveError, Result};

/// A checkpoint of open runs that wait for the next input.
pub(super) const CARRIED: &str = "carried";
/// A checkpoint of a run over files that has not finished.
pub(super) const INTERRUPTED: &str = "interrupted";
/// A hash for each of the latest runs that finished.
pub(super) const FINISHED: &str = "finished";
/// What a replay needs to know about how the archive was written.
pub(super) const PROVENANCE: &str = "provenance";
/// The knowledge as it was given, if updates have changed it since.
pub(super) const GIVEN: &str = "given";

/// Values to set, or with `None` to remove.
pub(super) type Values<'a> = [(&'a str, Option<&'a [u8]>)];

/// What a value holds, if it is there.
pub(super) fn decode<T: DeserializeOwned>(bytes: Option<Vec<u8>>) -> Result<Option<T>> {
    bytes.map(|bytes| postcard::from_bytes(&bytes).map_err(damaged)).transpose()
}

pub(super) fn damaged(error: impl std::fmt::Display) -> ArchiveError {
    ArchiveError::damaged(Path::new(catalog::FILE), error)
}

//! An archive in parts, as a cluster writes it: a folder of archives that are read as one.
//!
//! No record is in two parts, and names and sequence numbers are unique among them all.

#[cfg(feature = "cluster")]
mod writing;

use std::path::{Path, PathBuf};

#[cfg(feature = "cluster")]
pub(crate) use self::writing::{Parts, Stock};
use super::block::Block;
use super::catalog::{self, Catalog};
use super::error::{ArchiveError, Result};
use super::{Archive, Snapshot, state};

/// In each part's `state`: how many parts there were when it was last written.
const COUNT: &str = "parts";
const PREFIX: &str = "part-";

/// Where a part must be.
pub(crate) fn part_folder(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{PREFIX}{number}"))
}

/// The numbers of the parts in a folder, in order.
pub(super) fn present(folder: &Path) -> Vec<usize> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut numbers: Vec<usize> = entries
        .filter_map(|entry| entry.file_name().to_str()?.strip_prefix(PREFIX)?.parse().ok())
        .filter(|&number| part_folder(folder, number).join(catalog::FILE).is_file())
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The folders of all of an archive's parts, or its own if it is in one piece. The first has the knowledge.
pub fn parts(folder: &Path) -> Result<Vec<PathBuf>> {
    let (numbers, mut count) = (present(folder), 1);
    if numbers.is_empty() {
        return Ok(vec![folder.into()]);
    }
    for &number in &numbers {
        match Catalog::open(&part_folder(folder, number)) {
            // It is being made, and has nothing yet.
            Err(ArchiveError::NotFound(_)) => {}
            catalog => count = count.max(state::decode(catalog?.state(COUNT)?)?.unwrap_or(0)),
        }
    }
    match (0..count).find(|number| numbers.binary_search(number).is_err()) {
        Some(missing) => Err(ArchiveError::MissingPart(part_folder(folder, missing))),
        None => Ok((0..count).map(|number| part_folder(folder, number)).collect()),
    }
}

impl Archive {
    /// What has been committed here, and if this is a part, in the other parts too.
    pub(super) fn with_other_parts(&self) -> Result<Snapshot> {
        match self.state(COUNT)? {
            Some(_) => Snapshot::open(self.folder.join("..")),
            None => self.snapshot(),
        }
    }

    /// For work that must see a stream's events one after another.
    pub(super) fn refuse_if_a_part(&self) -> Result<()> {
        self.state(COUNT)?.map_or(Ok(()), |_| Err(ArchiveError::IsAPart(self.folder.clone())))
    }
}

impl Snapshot {
    /// This, and another part of the same archive.
    pub(super) fn joined(mut self, other: Self) -> Self {
        self.folders.extend(other.folders);
        self.segments.extend(other.segments);
        self.blocks.extend(other.blocks);
        self.blocks.sort_by_key(Block::rank);
        // Each part's count takes in the records of the others that are numbered among its own.
        self.staged = self.staged.max(other.staged);
        self
    }
}

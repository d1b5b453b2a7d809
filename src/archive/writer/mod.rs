//! The one writer of an archive.

mod append;
mod behind;
mod commit;
mod compact;
mod names;
mod packer;
mod prune;
mod register;
#[cfg(feature = "cluster")]
mod rewind;
mod summarise;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use self::behind::Behind;
pub(super) use self::packer::BLOCK;
use self::packer::Packer;
pub use self::prune::{Pruned, Retention};
pub(crate) use self::register::{Claim, Register};
#[cfg(feature = "cluster")]
pub(super) use self::rewind::Mark;
pub use self::summarise::{Summarised, SummaryRule};
use super::catalog::{self, Catalog, Counters};
use super::error::{ArchiveError, Doing, Result};
use super::record::{Kind, Record};
use super::segment::{self, SegmentEntry};
use super::{Snapshot, disk};

const LOCK: &str = "writer.lock";

/// An archive, open for writing. Nothing that is added counts until [`Archive::commit`].
pub struct Archive {
    pub(super) folder: PathBuf,
    catalog: Catalog,
    /// The committed segments.
    segments: Vec<SegmentEntry>,
    counters: Counters,
    /// The counters of the last commit that was not only staged.
    published: Counters,
    packer: Packer,
    behind: Option<Behind>,
    /// The sequence numbers up to which events and matches are on disk.
    saved: [u64; 2],
    register: Option<Register>,
    /// A copy of each new record, for whoever has asked to follow them.
    pub(super) tap: Option<Vec<Record>>,
    /// Set while a write is under way, and for good if it fails.
    abandoned: bool,
    /// The operating system lets go of this when the process ends, however it ends.
    _lock: File,
}

impl Archive {
    /// Opens the archive in a folder, and makes it if there is none. A second writer is refused.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self> {
        let (folder, segments) = (folder.as_ref(), folder.as_ref().join(segment::FOLDER));
        if !super::parts::present(folder).is_empty() {
            return Err(ArchiveError::InParts(folder.into()));
        }
        (fs::create_dir_all(&segments).and_then(|()| disk::sync_name(folder)))
            .doing("create", folder)?;
        let lock = lock(folder)?;
        let files: Vec<PathBuf> = fs::read_dir(&segments)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .doing("read", &segments)?;
        if !files.is_empty() && matches!(Catalog::open(folder), Err(ArchiveError::NotFound(_))) {
            return Err(ArchiveError::NoCatalog(folder.into()));
        }
        let catalog = Catalog::create(folder)?;
        let catalog::Listing { counters, published, segments, recent } = catalog.listing()?;
        // A writer that was stopped leaves segments that it had not committed, or not yet deleted.
        for path in files {
            if segment::id(&path).is_some_and(|id| segments.iter().all(|kept| kept.id != id)) {
                fs::remove_file(&path).doing("delete", &path)?;
            }
        }
        let mut archive = Self {
            folder: folder.into(),
            catalog,
            segments,
            counters,
            published,
            packer: Packer::new(BLOCK),
            behind: None,
            saved: counters.sequences,
            register: None,
            tap: None,
            abandoned: false,
            _lock: lock,
        };
        recent.into_iter().flatten().try_for_each(|record| archive.packer.push(record))?;
        // A block must not end among the records of one commit, which leave the catalog together.
        if archive.packer.has_work() {
            archive.seal()?;
        }
        Ok(archive)
    }

    /// Opens an archive that must exist, to look after it. Whatever is staged is discarded.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Catalog::open(folder.as_ref())?;
        let mut archive = Self::create(folder)?;
        archive.clear_up()?;
        Ok(archive)
    }

    /// Ends each block at about this many triples, and not at 131,072. Smaller blocks make look-ups
    /// quicker, and scans and files larger.
    #[must_use]
    pub fn with_block_size(mut self, triples: usize) -> Self {
        self.packer.block = triples;
        self
    }

    /// What has been committed or staged.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::of(&self.folder, &self.catalog, true)
    }

    /// A value that was committed along with the records.
    pub fn state(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.catalog.state(name)
    }

    /// The [`Record::sequence`] of the last match that was added.
    pub fn last_match(&self) -> u64 {
        self.counters.sequences[Kind::Match as usize]
    }

    /// The last sequence numbers of events and of matches.
    pub(super) fn sequences(&self) -> [u64; 2] {
        self.counters.sequences
    }

    /// Whether enough has been added to fill a segment, so that a commit is cheap for what it saves.
    pub fn is_ripe(&self) -> bool {
        self.packer.blocks() >= packer::SEGMENT / 2
    }

    /// Makes the next commit put every record in a segment, even if its block is not full.
    pub fn seal(&mut self) -> Result<()> {
        self.packer.seal_all()
    }

    /// Runs a write. If that fails, memory and disk may disagree, so all later ones are refused.
    fn guarded<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if std::mem::replace(&mut self.abandoned, true) {
            return Err(ArchiveError::Abandoned);
        }
        let done = write(self)?;
        self.abandoned = false;
        Ok(done)
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        self.behind.take().into_iter().for_each(Behind::abandon);
        self.catalog.rest();
    }
}

fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let file = File::create(&path).doing("write", &path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(ArchiveError::Locked(folder.into())),
        Err(TryLockError::Error(error)) => Err(error).doing("lock", &path),
    }
}

//! The one writer of an archive.

mod append;
mod behind;
mod compact;
mod prune;
mod register;
#[cfg(feature = "cluster")]
mod rewind;
mod summarise;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use self::behind::Behind;
pub use self::prune::{Pruned, Retention};
pub(crate) use self::register::{Claim, Register};
#[cfg(feature = "cluster")]
pub(super) use self::rewind::Mark;
pub use self::summarise::{Summarised, SummaryRule};
use super::catalog::{self, Catalog, Change, Counters};
use super::error::{ArchiveError, Doing, Result};
use super::packer::{self, Packer};
use super::record::{Kind, Record};
use super::run::checkpoint::INTERRUPTED;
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
            packer: Packer::new(packer::BLOCK),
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

    /// Makes all that was added durable and visible at once, together with some named values
    /// (`None` removes one). Records that do not fill a block go into the catalog itself, so that a
    /// small commit is one append to its log. After a failure the archive must be opened again.
    pub fn commit(&mut self, state: &[(&str, Option<&[u8]>)]) -> Result<()> {
        self.commit_kinds(&Kind::ALL, state)
    }

    /// Of the records that are in no segment, only those of these kinds are saved.
    fn commit_kinds(&mut self, kinds: &[Kind], state: &[(&str, Option<&[u8]>)]) -> Result<()> {
        let last = self.counters.segment;
        self.guarded(|this| {
            let (mut added, mut removed) = this.take_behind(kinds)?;
            added.extend(this.packer.write(&this.folder, &mut this.counters.segment)?);
            let is_knowledge =
                |segment: &&SegmentEntry| segment.blocks[0].summary.kind == Kind::Knowledge;
            if added.iter().any(|new| is_knowledge(&new)) {
                removed.extend(this.segments.iter().filter(is_knowledge).map(|segment| segment.id));
            }
            this.published = this.counters;
            this.record_kinds(kinds, added, &removed, state)
        })?;
        match self.packer.full {
            Some(_) => self.guarded(|this| this.start_behind(this.counters.segment > last)),
            None => self.merge(&self.crowd()),
        }
    }

    /// Makes what was added durable, but leaves it to a later commit to show it to readers. The
    /// catalog must hold no recent records, and the knowledge must not have changed.
    pub(super) fn stage(&mut self, state: &[(&str, Option<&[u8]>)]) -> Result<()> {
        self.seal()?;
        self.guarded(|this| {
            let added = this.packer.write(&this.folder, &mut this.counters.segment)?;
            this.record(added, &[], state)
        })
    }

    /// Clears up after the last writer: puts its recent records in a segment, or drops its unfinished run.
    pub(super) fn clear_up(&mut self) -> Result<()> {
        if self.catalog.has_recent()? {
            self.flush()?;
        }
        if self.counters != self.published || self.state(INTERRUPTED)?.is_some() {
            self.discard_staged()?;
        }
        Ok(())
    }

    /// Drops all that was added since the last commit, with the checkpoint of the run that added it.
    /// The catalog must hold no recent records.
    pub(super) fn discard_staged(&mut self) -> Result<()> {
        self.guarded(|this| {
            let ids = this.segments.iter().map(|segment| segment.id);
            let staged: Vec<u64> = ids.filter(|&id| id > this.published.segment).collect();
            (this.counters, this.register) = (this.published, None);
            this.packer = Packer::new(this.packer.block);
            this.record(Vec::new(), &staged, &[(INTERRUPTED, None)])
        })
    }

    /// Commits with every record in a segment, where other programs can read it.
    pub fn close(mut self) -> Result<()> {
        self.flush()
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.seal()?;
        self.commit(&[])
    }

    fn publish(
        &mut self,
        added: Vec<SegmentEntry>,
        removed: &[u64],
        state: &[(&str, Option<&[u8]>)],
    ) -> Result<()> {
        self.published = self.counters;
        self.record(added, removed, state)
    }

    fn record(
        &mut self,
        added: Vec<SegmentEntry>,
        removed: &[u64],
        state: &[(&str, Option<&[u8]>)],
    ) -> Result<()> {
        self.record_kinds(&Kind::ALL, added, removed, state)
    }

    fn record_kinds(
        &mut self,
        kinds: &[Kind],
        added: Vec<SegmentEntry>,
        removed: &[u64],
        state: &[(&str, Option<&[u8]>)],
    ) -> Result<()> {
        let (counters, published) = (self.counters, self.published);
        let is_saved = |record: &Record| {
            !kinds.contains(&record.kind) || record.sequence <= self.saved[record.kind as usize]
        };
        let recent = self.packer.unsealed().map(|block| &block[block.partition_point(is_saved)..]);
        let recent = &Vec::from_iter(recent);
        self.catalog.commit(&Change {
            counters,
            published,
            added: &added,
            removed,
            recent,
            state,
        })?;
        for lane in (0..self.saved.len()).filter(|&lane| kinds.contains(&Kind::ALL[lane])) {
            self.saved[lane] = counters.sequences[lane];
        }
        if !removed.is_empty() {
            self.segments.retain(|segment| !removed.contains(&segment.id));
        }
        self.segments.extend(added);
        // If this fails, the next writer deletes them.
        removed.iter().for_each(|&id| _ = fs::remove_file(segment::path(&self.folder, id)));
        Ok(())
    }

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

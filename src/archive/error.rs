//! What can go wrong with an archive.

use std::io;
use std::path::{Path, PathBuf};

use super::catalog::VERSION;

/// An archive could not be read or written. Whatever was committed before is intact.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// The folder holds no archive.
    #[error("{} is not an archive; `fyke run --archive` makes one", .0.display())]
    NotFound(PathBuf),
    /// The folder has segments, but no catalog that lists them.
    #[error("{} has segments but no catalog; restore it from a backup, or use another folder", .0.display())]
    NoCatalog(PathBuf),
    /// A later release wrote the archive.
    #[error("{} has format version {version}, and this Fyke reads up to {VERSION}; use a newer Fyke", .folder.display())]
    Newer {
        /// The archive.
        folder: PathBuf,
        /// Its format version.
        version: u32,
    },
    /// The archive has a writer already.
    #[error("another process is writing to {}; an archive has one writer at a time", .0.display())]
    Locked(PathBuf),
    /// The folder holds the parts of a cluster's archive, and cannot be written to as one.
    #[error("{} is in parts, as a cluster writes it; add to it with --cluster, or use another folder", .0.display())]
    InParts(PathBuf),
    /// A cluster cannot add to an archive that is in one piece.
    #[error("{} was not written by a cluster; add to it without --cluster, or use another folder", .0.display())]
    NotInParts(PathBuf),
    /// A part of a cluster's archive is not there.
    #[error("{} is missing; copy it from the host that wrote it", .0.display())]
    MissingPart(PathBuf),
    /// The events of a cluster's archive cannot be summarised.
    #[error("{} has only some of each stream's events, so they cannot be summarised", .0.display())]
    IsAPart(PathBuf),
    /// A backup would overwrite something.
    #[error("{} is not empty; name a new folder for the backup", .0.display())]
    NotEmpty(PathBuf),
    /// A file is missing, or is not what was written.
    #[error("{} is {fault}; restore it from a backup", .path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: String,
    },
    /// The operating system refused.
    #[error("cannot {action} {}", .path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// Why it failed.
        source: io::Error,
    },
    /// SQLite refused.
    #[error("cannot use the archive's catalog")]
    Catalog(#[from] rusqlite::Error),
    /// A block could not be put into Parquet.
    #[error("cannot encode a segment")]
    Encoding(#[from] parquet::errors::ParquetError),
    /// An event's name, stream or triples are not allowed in RDF.
    #[error("the event {0} is not valid RDF, so it cannot be archived")]
    NotRdf(String),
    /// A write failed earlier, so the writer is no longer in step with the disk.
    #[error("an earlier write to the archive failed; open it again")]
    Abandoned,
}

pub(super) type Result<T, E = ArchiveError> = std::result::Result<T, E>;

impl ArchiveError {
    pub(super) fn damaged(path: &Path, fault: impl std::fmt::Display) -> Self {
        Self::Damaged { path: path.into(), fault: format!("damaged ({fault})") }
    }
}

/// Says what was being done to which file.
pub(super) trait Doing<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| ArchiveError::Io { action, path: path.into(), source })
    }
}

//! Why a cluster does not start, or stops.

use std::fmt;
use std::io;
use std::time::Duration;

use crate::archive::{ArchiveError, RunError};
use crate::model::binary;
use crate::order::{FeedError, SharedPass};

/// A process of the cluster, as messages name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Its place in the list of addresses.
    pub process: usize,
    /// Its address, as it was given.
    pub address: String,
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "process {} at {}", self.process, self.address)
    }
}

/// Why a process cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum ClusterError {
    /// Not a failure: discard the results so far, and begin a new run with a new engine.
    #[error("the input must be read again")]
    Again(SharedPass),
    /// Not a failure either: go on as after [`Self::Again`] with [`SharedPass::Hopeful`].
    #[error("the input is not that of the run that was stopped")]
    OtherInput,
    #[error("{} is missing on the host of {peer}; copy it there from the host that wrote it", .part.display())]
    MissingPart { part: std::path::PathBuf, peer: Peer },
    #[error("there is no process {process} among {count} addresses; they are numbered from 0")]
    NoSuchProcess { process: usize, count: usize },
    #[error("{address} cannot be the address of a process: {reason}")]
    Address { address: String, reason: String },
    #[error(
        "{0} is not a loopback address, and the links between processes are neither authenticated nor encrypted"
    )]
    Untrusted(String),
    #[error(
        "cannot listen on {address}: {cause}; run each process on the host that its address names"
    )]
    Listen { address: String, cause: io::Error },
    #[error("{peer} did not join within {patience:?}: {cause}")]
    Absent { peer: Peer, patience: Duration, cause: String },
    #[error("{peer} differs from this one in its {}", .what.join(" and "))]
    Mismatch { peer: Peer, what: Vec<String> },
    #[error("lost {peer}: {cause}")]
    Lost { peer: Peer, cause: String },
    #[error("{peer} stopped: {reason}")]
    Stopped { peer: Peer, reason: String },
    #[error(
        "another process sent what this one cannot read; run the same build of Fyke on every host"
    )]
    Garbled,
    #[error("cannot start the links between the processes: {0}")]
    Links(io::Error),
    #[error(
        "a query reads GRAPH fyke:archive, and no process of a cluster sees the whole archive; run it in one process"
    )]
    ReadsArchive,
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<FeedError> for ClusterError {
    fn from(error: FeedError) -> Self {
        Self::Run(error.into())
    }
}

impl From<ArchiveError> for ClusterError {
    fn from(error: ArchiveError) -> Self {
        Self::Run(error.into())
    }
}

impl From<crate::RestoreError> for ClusterError {
    fn from(error: crate::RestoreError) -> Self {
        Self::Run(error.into())
    }
}

impl From<binary::DecodeError> for ClusterError {
    fn from(_: binary::DecodeError) -> Self {
        Self::Garbled
    }
}

pub(super) type Result<T> = std::result::Result<T, ClusterError>;

//! Drives an engine and an archive together.
//!
//! A [`Recorder`] archives what an engine sees and finds. A [`Session`] adds what a run over inputs
//! needs: when to commit, and how to go on after a stop. [`Replay`] feeds an engine from an archive.

mod merge;
mod options;
mod policy;
mod position;
mod provenance;
mod recorder;
mod replay;
mod session;
#[cfg(test)]
mod tests;

#[cfg(feature = "server")]
pub(crate) use self::merge::unlabelled_digest;
pub use self::options::{Beginning, Found, Pace, SessionOptions};
pub use self::policy::{Level, Policy, PolicyError};
pub use self::position::Marked;
#[cfg(feature = "cluster")]
pub(crate) use self::position::fingerprint;
#[cfg(feature = "cluster")]
pub(crate) use self::recorder::drafts::{Draft, Role};
pub use self::recorder::{Added, Recorder};
pub use self::replay::{Caveat, Replay};
pub use self::session::Session;
use super::{ArchiveError, QueryError};
use crate::model::Time;
use crate::order::FeedError;

/// Why a run with an archive cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The input is not that of the run that was being resumed. [`Session::abandon`] it, and begin again.
    #[error("the input is not that of the run that was interrupted")]
    OtherInput,
    /// The input begins before the open runs that it would continue.
    #[error(
        "the input has an event at {end}, but the archive's open runs have already got to {clock}"
    )]
    Late {
        /// When the event ends.
        end: Time,
        /// Where the saved clock stands.
        clock: Time,
    },
    /// The input repeats only part of what the open runs have seen.
    #[error(
        "the input begins with events that the archive's open runs have seen, but does not go on as it did then"
    )]
    Diverged,
    /// The saved state of the engine cannot be used.
    #[error("cannot restore the archive's open runs")]
    Restore(#[from] crate::RestoreError),
    /// The archived knowledge does not go with the rules.
    #[error("cannot use the archive's knowledge")]
    Knowledge(#[from] Box<crate::enrich::KnowledgeError>),
    /// The engine refused an event.
    #[error(transparent)]
    Event(#[from] crate::EventError),
    /// An input could not be read.
    #[error(transparent)]
    Feed(#[from] FeedError),
    /// The archive could not be read or written.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    /// A Tail could not read `fyke:archive`.
    #[error(transparent)]
    History(#[from] QueryError),
}

//! What stops a read.

use std::io;
use std::sync::Arc;

use super::limits::Limit;

/// A fault after which an input cannot be read any further.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The file cannot be opened, read or unpacked.
    #[error("cannot read {file}: {cause}")]
    Io {
        /// The file, as the user named it.
        file: Arc<str>,
        /// What the system said.
        cause: io::Error,
    },
    /// The input is a URL that cannot be fetched.
    #[error(
        "cannot read {0}: such a URL is not fetched; pipe it in, as in `curl URL | fyke … --input \
        -`"
    )]
    Url(String),
    /// The file as a whole is not of a kind that holds events.
    #[error("{file}: {reason}")]
    Unusable {
        /// The file or folder, as the user named it.
        file: Arc<str>,
        /// What is wrong, and how to mend it.
        reason: String,
    },
    /// The input passes one of the [limits](super::limits).
    #[error("{file}:{line}: {limit}")]
    Limit {
        /// The file, as the user named it.
        file: Arc<str>,
        /// Counted from 1.
        line: u64,
        /// Which limit.
        limit: Limit,
    },
}

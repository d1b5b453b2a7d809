//! How a cluster archives.

use std::path::PathBuf;
use std::time::Duration;

use crate::archive::{Pace, Policy};

/// Where, what and how often a cluster archives.
#[derive(Clone, Debug)]
pub struct ArchiveOptions {
    /// The folder of the parts. It may be on a shared disk, or each host's own.
    pub folder: PathBuf,
    /// What to keep. The engine must have been made with [`Policy::keep`].
    pub policy: Policy,
    /// When readers see it.
    pub pace: Pace,
    /// The time between snapshots, unless records fill a segment sooner.
    pub interval: Duration,
    /// Whether to start afresh even if a stopped run could be resumed.
    pub drops_open: bool,
}

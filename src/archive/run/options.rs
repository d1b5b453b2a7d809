//! What a session is told, and what it tells.

use std::sync::Arc;

use super::Policy;
use crate::Restored;
use crate::archive::Record;
use crate::model::{Event, Time};
use crate::results::Match;

/// When a run commits, and what readers see of it meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// For files, which may yet prove to be out of order: readers see all at the end.
    AllAtOnce,
    /// For files that are known to be in order: readers see each checkpoint.
    Stepwise,
    /// For input that cannot be read again: commits are as frequent as is cheap.
    Live,
}

/// How a session runs.
#[derive(Clone, Debug)]
pub struct SessionOptions {
    /// What it keeps.
    pub policy: Policy,
    /// When it commits.
    pub pace: Pace,
    /// Where the clock goes when the input has ended.
    pub until: Option<Time>,
    /// Saves the open runs at the end, for the next session.
    pub keeps_open: bool,
    /// Drops the runs that an earlier session left open.
    pub drops_open: bool,
    /// Saves a run over files after so many events, or sooner if they fill a segment.
    pub checkpoint_events: u64,
}

impl SessionOptions {
    /// A session that begins where the last one left off, and leaves nothing open.
    pub fn new(policy: Policy, pace: Pace) -> Self {
        Self {
            policy,
            pace,
            until: None,
            keeps_open: false,
            drops_open: false,
            checkpoint_events: 1 << 19,
        }
    }
}

/// What a session found in the archive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Beginning {
    /// No open runs.
    Fresh,
    /// A run with the same queries, knowledge and policy that was stopped after so many events.
    Resumed(u64),
    /// Open runs, and what has changed since they were saved.
    Carried(Vec<Restored>),
}

/// A result of a session.
pub enum Found {
    /// One that the engine has just found.
    Now(Match),
    /// One that the resumed run had found before it was stopped, as an event on its query's stream.
    Before(Event),
}

impl Found {
    /// An archived match as it was given out, before the archive drew inferences from it.
    pub(crate) fn before(record: Record) -> Self {
        let mut event = Arc::unwrap_or_clone(record.event);
        event.forget_inferences();
        Self::Before(event)
    }
}

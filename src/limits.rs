//! Forks can multiply, so a query has limits. Passing one stops that query alone.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::model::{Duration, Term};

/// The most solutions that one event may give one step.
pub(crate) const MOST_SOLUTIONS: usize = 1_000_000;

/// What one query may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Open runs and held matches.
    pub runs: usize,
    /// Matches of one key that fall due at one event or one deadline.
    pub matches_per_event: usize,
    /// Bytes of runs, the events that they took, remembered negations and window contents.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { runs: 5_000_000, matches_per_event: 1_000_000, memory: 2 << 30 }
    }
}

/// Why a query was stopped. A `key` is written for a message, like ` for ?sensor = :s1`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum Stop {
    #[error(
        "it has more than {limit} open runs, most of them{key}; narrow the steps, shorten WITHIN or avoid MATCH ANY, or raise --max-runs"
    )]
    Runs { limit: usize, key: String },
    #[error(
        "more than {limit} matches fell due at once{key}; add SKIP PAST LAST EVENT or avoid MATCH ANY, or raise --max-matches"
    )]
    Matches { limit: usize, key: String },
    #[error("its state passed {} MiB, most of it{key}; narrow the steps or shorten the time limit, or raise --max-memory", limit >> 20)]
    Memory { limit: usize, key: String },
    #[error(
        "one event gave a step more than {MOST_SOLUTIONS} solutions; connect the step's triple patterns, so that they do not multiply"
    )]
    Solutions,
    #[error("its time limit is {}, not a duration; give it in the knowledge like \"PT10M\"^^xsd:duration", .0.as_ref().map_or("unbound".into(), Term::to_string))]
    NotADuration(Option<Term>),
    #[error(
        "its first negation had to look back {0}, past what was remembered; give it a fixed WITHIN clause, as long as the longest event"
    )]
    Forgotten(Duration),
    #[error(
        "its windows gave {0} results in one go; use a longer STEP or a nearer --until, or raise --max-memory"
    )]
    Backlog(usize),
    #[error("its update was refused: {0}")]
    Update(String),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub runs: usize,
    pub bytes: usize,
}

impl Limits {
    /// Results wait in memory until they are taken, and a leap of the clock can close any number of windows.
    pub(crate) fn check_backlog(&self, results: usize) -> Result<(), Stop> {
        if results * size_of::<crate::results::Match>() > self.memory {
            Err(Stop::Backlog(results))
        } else {
            Ok(())
        }
    }

    #[inline]
    pub(crate) fn check(&self, usage: Usage, key: impl FnOnce() -> String) -> Result<(), Stop> {
        if usage.runs > self.runs {
            Err(Stop::Runs { limit: self.runs, key: key() })
        } else if usage.bytes > self.memory {
            Err(Stop::Memory { limit: self.memory, key: key() })
        } else {
            Ok(())
        }
    }
}

impl Usage {
    pub const NONE: Self = Self { runs: 0, bytes: 0 };
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { runs: self.runs + other.runs, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            runs: self.runs.saturating_sub(other.runs),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

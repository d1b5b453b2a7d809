//! What the processes have done, as each learns at the end.

use serde::{Deserialize, Serialize};

use crate::archive::Added;
use crate::model::Term;

/// What one process has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The events that it read.
    pub read: u64,
    /// The events that concerned its key groups, whoever read them.
    pub taken: u64,
    /// The results that it gave.
    pub results: u64,
    /// The records that it set aside.
    pub set_aside: u64,
    /// Whether a limit stopped some query in it.
    pub has_stopped_a_query: bool,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// By process.
    pub work: Vec<Work>,
    /// What all processes have added to the archive.
    pub added: Added,
    /// The IRIs of the archive's policy that applied to nothing.
    pub idle_rules: Vec<Term>,
}

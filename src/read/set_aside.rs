//! Input that gave no event, and did not stop the read.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Format;

/// A record that gave no event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reject {
    /// The file, as the user named it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u64,
    /// What is wrong.
    pub reason: String,
    /// The format of `header` and `text`.
    pub format: Format,
    /// What must stand somewhere before `text` for it to be read: prefixes, or column names.
    pub header: Arc<str>,
    /// The record, in a form that can be mended and read again.
    pub text: String,
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.reason)
    }
}

/// Well-formed statements that are part of no event, such as a description of the data set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unused {
    /// The file of the first one.
    pub file: Arc<str>,
    /// Its line.
    pub line: u64,
    /// How many there are in all.
    pub count: u64,
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: this statement ", self.file, self.line)?;
        match self.count {
            1 => f.write_str("belongs")?,
            count => write!(f, "and {} more belong", count - 1)?,
        }
        f.write_str(" to no event; to use background facts, give them with --knowledge")
    }
}

/// The part of some input that gave no event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetAside {
    /// The bad records.
    pub rejects: Vec<Reject>,
    /// The statements outside any event.
    pub unused: Option<Unused>,
    /// What else the user may not expect, such as files in a folder that were passed over.
    pub warnings: Vec<String>,
}

impl SetAside {
    /// Adds what was set aside later.
    pub fn extend(&mut self, later: Self) {
        self.rejects.extend(later.rejects);
        later.warnings.into_iter().for_each(|warning| self.warn(warning));
        later.unused.into_iter().for_each(|unused| self.count(unused));
    }

    pub(crate) fn warn(&mut self, warning: String) {
        /// A folder could give one for each of its files.
        const MOST: usize = 20;
        if self.warnings.len() < MOST {
            self.warnings.push(warning);
        }
    }

    /// Adds to the statements outside any event.
    pub(crate) fn count(&mut self, more: Unused) {
        match &mut self.unused {
            Some(unused) => unused.count += more.count,
            None => self.unused = Some(more),
        }
    }
}

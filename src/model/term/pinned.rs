//! The vocabulary: terms that live as long as the process, so that copies need no counting.

use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashSet;

use super::Term;

/// Past these sizes a term stays counted, so that no input can grow the table without end.
const MOST_TERMS: usize = 1 << 16;
const LONGEST_TEXT: usize = 256;

static PINNED: LazyLock<Mutex<HashSet<Term>>> = LazyLock::new(Mutex::default);

impl Term {
    /// The same term, made free to clone and drop and comparable by address with its other pinned
    /// copies. This takes a lock; it pays for predicates, classes and the constants of queries.
    pub fn pin(&self) -> Self {
        let Some(text) = self.0.text().filter(|_| self.pinned_address().is_none()) else {
            return self.clone();
        };
        let mut pinned = PINNED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(term) = pinned.get(self) {
            return term.clone();
        }
        if pinned.len() >= MOST_TERMS || text.len() > LONGEST_TEXT {
            return self.clone();
        }
        let term = Self(self.0.leaked());
        pinned.insert(term.clone());
        term
    }

    /// A number that no other term has, if this one is pinned.
    #[inline]
    pub(crate) fn pinned_address(&self) -> Option<u64> {
        self.0.leaked_address()
    }
}

//! The processes of a cluster each try a share of the events, and one of them gives the message.

use super::Progress;
use crate::model::Term;

/// How many operations some event got through, and its row then.
pub type Reached = Option<(usize, Vec<Option<Term>>)>;

impl Progress {
    pub fn reached(&self) -> Reached {
        self.lock().reached.clone()
    }

    /// Takes note of how far another process's events got.
    pub fn reach(&self, theirs: Reached) {
        let (ours, count) = (&mut self.lock().reached, |it: &Reached| it.as_ref().map(|it| it.0));
        if count(&theirs) > count(ours) {
            *ours = theirs;
        }
    }
}

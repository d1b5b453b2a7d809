//! What a server needs of a recorder: it commits hundreds of times a second, and changes engines.

use super::{Knowledge, Past, Recorder, RunError, as_event};
use crate::archive::state;
use crate::enrich::{EVERYTHING, Enricher};
use crate::{Engine, Match};

impl Recorder {
    /// Keeps commits from waiting for segments, until [`Self::seal`].
    pub(crate) fn write_behind(&mut self) {
        self.archive.write_behind();
    }

    /// As [`Self::commit`], but leaves the knowledge, whose size the cost then does not depend on.
    /// A caller that could add the events again after a crash may let them lag until a later commit.
    pub(crate) fn commit_records(
        &mut self,
        engine: &mut Engine,
        may_lag: bool,
        state: &state::Values<'_>,
    ) -> Result<(), RunError> {
        // The archive that Tails read during recovery must lack nothing.
        match may_lag && self.past.is_none() {
            true => self.archive.commit_matches(state)?,
            false => self.archive.commit(state)?,
        }
        if self.past.as_deref().is_some_and(Past::is_heavy) {
            self.show_history(engine)?;
        }
        Ok(())
    }

    /// As [`Self::commit`], but knowledge that has been emptied is emptied in the archive too.
    pub(crate) fn commit_all(
        &mut self,
        engine: &mut Engine,
        state: &state::Values<'_>,
    ) -> Result<(), RunError> {
        let knowledge = engine.knowledge();
        let is_empty = knowledge.asserted().next().is_none();
        if is_empty && ![0, knowledge.digest()].contains(&self.provenance.current) {
            self.archive.set_knowledge(as_event(knowledge))?;
            self.provenance.current = knowledge.digest();
        }
        self.commit(engine, state)
    }

    /// Adds matches that were taken from an engine earlier.
    pub(crate) fn add_matches(
        &mut self,
        matches: &[Match],
        knowledge: &Knowledge,
    ) -> Result<(), RunError> {
        Ok(matches.iter().try_for_each(|found| self.add_match(found, knowledge))?)
    }

    /// Goes on with another engine, which started with the knowledge `given`.
    pub(crate) fn attach(
        &mut self,
        engine: &mut Engine,
        given: &Knowledge,
    ) -> Result<(), RunError> {
        self.given = given.clone();
        self.enricher = Enricher::new(given, EVERYTHING);
        self.show_history(engine)
    }

    /// Makes the next commit put every record in a segment.
    pub(crate) fn seal(&mut self) -> Result<(), RunError> {
        Ok(self.archive.seal()?)
    }
}

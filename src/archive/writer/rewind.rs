//! Lets a part of an archive go back to where all parts had got.

use serde::{Deserialize, Serialize};

use super::Archive;
use crate::archive::catalog::Counters;
use crate::archive::error::Result;
use crate::archive::record::Kind;
use crate::archive::state::Values;

/// How much had been staged at some moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::archive) struct Mark {
    segment: u64,
    sequences: [u64; 2],
}

impl Archive {
    /// Gives the next record of a kind this sequence number. Those in between are in other parts.
    pub(in crate::archive) fn skip_to(&mut self, kind: Kind, sequence: u64) {
        self.counters.sequences[kind as usize] = sequence - 1;
    }

    /// As [`Self::stage`], with named values that may hold the mark of what is staged.
    pub(in crate::archive) fn stage_marked<const N: usize>(
        &mut self,
        state: impl FnOnce(Mark) -> [(&'static str, Option<Vec<u8>>); N],
    ) -> Result<()> {
        self.seal()?;
        self.guarded(|this| {
            let added = this.packer.write(&this.folder, &mut this.counters.segment)?;
            let state =
                state(Mark { segment: this.counters.segment, sequences: this.counters.sequences });
            let state = state.each_ref().map(|(name, value)| (*name, value.as_deref()));
            this.transact(&Kind::ALL, added, &[], &state)
        })
    }

    /// Drops what was added after a mark, or after the last commit if that is later, and sets some
    /// named values. The catalog must hold no recent records.
    pub(in crate::archive) fn rewind(
        &mut self,
        mark: Option<Mark>,
        state: &Values<'_>,
    ) -> Result<()> {
        let counters = match mark.filter(|mark| mark.segment > self.published.segment) {
            Some(Mark { segment, sequences }) => Counters { segment, sequences },
            None => self.published,
        };
        self.go_back_to(counters, state)
    }
}

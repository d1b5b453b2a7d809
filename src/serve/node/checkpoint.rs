//! Saves the whole state, which makes the journal up to there needless.

use std::panic::resume_unwind;
use std::thread::{Builder, JoinHandle};

use serde::{Deserialize, Serialize};

use super::journal::{Packed, Sealed};
use super::{Counts, Node};
use crate::archive::go_to_background;
use crate::serve::clock::Clock;
use crate::serve::{STACK, ServeError};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    #[serde(with = "compressed")]
    pub engine: Vec<u8>,
    pub clock: Clock,
    pub held: Packed,
    pub counts: Counts,
}

mod compressed {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(&zstd::bulk::compress(bytes, -1).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<u8>, D::Error> {
        zstd::decode_all(<&[u8]>::deserialize(input)?).map_err(de::Error::custom)
    }
}

/// A checkpoint that another thread is turning into bytes.
pub(super) type Sealing = JoinHandle<Sealed>;

impl Node {
    /// Makes a checkpoint now, for a change that the journal cannot hold.
    pub(super) fn checkpoint(&mut self, with_setup: bool) -> Result<(), ServeError> {
        self.sealing = None;
        let checkpoint = Checkpoint { engine: self.engine.snapshot(), ..self.beside_the_engine() };
        let sealed = Sealed::new(self.journal.mark_checkpoint(), &checkpoint);
        self.commit_checkpoint(sealed, with_setup)
    }

    /// Begins a checkpoint when one is due, and commits it when it is ready. Events go on meanwhile.
    pub(super) fn tend_checkpoint(&mut self) -> Result<(), ServeError> {
        if let Some(sealing) = self.sealing.take_if(|sealing| sealing.is_finished()) {
            let sealed = sealing.join().unwrap_or_else(|panic| resume_unwind(panic));
            return self.commit_checkpoint(sealed, false);
        }
        if self.sealing.is_none() && self.journal.is_long() {
            let (engine, rest) = (self.engine.snapshot_later(), self.beside_the_engine());
            let round = self.journal.mark_checkpoint();
            let seal = move || {
                go_to_background();
                Sealed::new(round, &Checkpoint { engine: engine(), ..rest })
            };
            let thread = Builder::new().name("checkpoint".into()).stack_size(STACK).spawn(seal);
            self.sealing = Some(thread.map_err(ServeError::doing("start a thread"))?);
        }
        Ok(())
    }

    fn beside_the_engine(&self) -> Checkpoint {
        let held = Packed::new(self.held.events());
        Checkpoint { engine: Vec::new(), clock: self.clock, held, counts: self.counts }
    }

    fn commit_checkpoint(&mut self, sealed: Sealed, with_setup: bool) -> Result<(), ServeError> {
        self.journal.restart(sealed, with_setup.then_some(&self.setup));
        self.commit_with_knowledge()
    }
}

//! One run over inputs, which can be stopped at any moment and leave the archive sound.
//!
//! Records, the position in the input and the engine's snapshot always go into one transaction.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::position::{Marked, Skipper, Stretch};
use super::{Added, Beginning, Found, Pace, Recorder, RunError, SessionOptions};
use crate::archive::Archive;
use crate::archive::state::{self, CARRIED, FINISHED, INTERRUPTED};
use crate::model::{binary, mix};
use crate::order::Pass;
use crate::{Engine, EventError};

/// A live input that has been silent for this long may stay so, and so all is committed first.
const LULL: Duration = Duration::from_millis(150);
/// A live run works at least this many times as long as it spends on commits.
const WORK_PER_COMMIT: u32 = 5;
/// How many earlier inputs are remembered.
const REMEMBERED: usize = 10_000;

/// An engine's state, and where in the input it stood.
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    /// A hash of the queries, the knowledge and the policy.
    setup: u64,
    is_sorting: bool,
    /// The last sequence numbers of events and of matches before the run began.
    began_at: [u64; 2],
    /// What earlier runs have fed the engine, then what this one has.
    stretches: Vec<Stretch>,
    engine: Vec<u8>,
}

/// An engine's run over some input, into an archive.
pub struct Session {
    recorder: Recorder,
    options: SessionOptions,
    beginning: Beginning,
    /// Whether a stopped run was found that could not be resumed.
    has_dropped_a_run: bool,
    /// Its last stretch is this run's.
    checkpoint: Checkpoint,
    /// `None` once an event has been new.
    skipper: Option<Skipper>,
    skipped: u64,
    /// How many events have come since the last checkpoint.
    unsaved: u64,
    /// When the last batch was done with.
    idle_since: Instant,
    /// When the next commit of a live run is due.
    due_at: Instant,
}

impl Session {
    /// Restores into an engine, which has its queries, whatever the archive has to go on from.
    /// The input is to be read in `pass`, unless [`Self::pass`] says otherwise.
    pub fn begin(
        mut archive: Archive,
        engine: &mut Engine,
        options: SessionOptions,
        pass: Pass,
    ) -> Result<Self, RunError> {
        let setup = setup_digest(engine, &options);
        let interrupted: Option<Checkpoint> = state::decode(archive.state(INTERRUPTED)?)?;
        let was_interrupted = interrupted.is_some();
        let interrupted = interrupted.filter(|saved| saved.setup == setup && !options.drops_open);
        if interrupted.is_none() {
            archive.clear_up()?;
        }
        let began_at = archive.sequences();
        let mut recorder = Recorder::new(archive, options.policy.clone(), engine)?;
        let fresh = Checkpoint {
            setup,
            is_sorting: pass == Pass::Sorting,
            began_at,
            ..Checkpoint::default()
        };
        let carried: Option<Checkpoint> = match options.drops_open {
            true => None,
            false => state::decode(recorder.archive.state(CARRIED)?)?,
        };
        let (beginning, mut checkpoint) = match (interrupted, carried) {
            (Some(saved), _) => {
                engine.restore(&saved.engine)?;
                (Beginning::Resumed(saved.stretches.last().map_or(0, |last| last.events)), saved)
            }
            (None, Some(Checkpoint { engine: state, stretches, .. })) => {
                (Beginning::Carried(engine.restore(&state)?), Checkpoint { stretches, ..fresh })
            }
            (None, None) => (Beginning::Fresh, fresh),
        };
        let skipper = Skipper::new(checkpoint.stretches.clone());
        let is_resumed = matches!(beginning, Beginning::Resumed(_));
        if !is_resumed {
            checkpoint.stretches.retain(|stretch| stretch.events > 0);
            forget_oldest(&mut checkpoint.stretches);
            checkpoint.stretches.push(Stretch::default());
            if engine.reads_archive() {
                recorder.commit(engine, &[])?;
            }
        }
        Ok(Self {
            recorder,
            options,
            beginning,
            has_dropped_a_run: was_interrupted && !is_resumed,
            checkpoint,
            skipper: Some(skipper),
            skipped: 0,
            unsaved: 0,
            idle_since: Instant::now(),
            due_at: Instant::now(),
        })
    }

    /// What it goes on from.
    pub fn beginning(&self) -> &Beginning {
        &self.beginning
    }

    /// Whether a run had been stopped whose queries, knowledge or policy were not these.
    pub fn has_dropped_a_run(&self) -> bool {
        self.has_dropped_a_run
    }

    /// How the input must be read.
    pub fn pass(&self) -> Pass {
        if self.checkpoint.is_sorting { Pass::Sorting } else { Pass::Hopeful }
    }

    /// How many events of the input the engine had been fed before; `None` until that is clear.
    pub fn skipped(&self) -> Option<u64> {
        self.skipper.is_none().then_some(self.skipped)
    }

    /// What it records with.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Takes the next events of the input, which is always read from its beginning.
    pub fn push(
        &mut self,
        engine: &mut Engine,
        mut batch: Vec<Marked>,
        each: &mut dyn FnMut(Found),
    ) -> Result<(), RunError> {
        let waited = self.idle_since.elapsed();
        if let Some(skipper) = &mut self.skipper {
            let first_new = skipper.first_new(&batch).map_err(|error| self.mismatch(error))?;
            let Some(first_new) = first_new else { return Ok(()) };
            batch.drain(..first_new);
            self.stop_skipping(each)?;
        }
        self.unsaved += batch.len() as u64;
        let mut stretch = self.stretch();
        batch.iter().for_each(|event| stretch.add(event.mark));
        let (batch, mut results) =
            (batch.into_iter().map(|event| event.prepared).collect(), Vec::new());
        self.recorder.push(engine, batch, &mut results).map_err(|error| match error {
            RunError::Event(EventError::Late { end, clock }) => RunError::Late { end, clock },
            error => error,
        })?;
        self.checkpoint.stretches.last_mut().into_iter().for_each(|last| *last = stretch);
        results.into_iter().map(Found::Now).for_each(each);

        let is_due = match self.options.pace {
            Pace::Live => waited >= LULL || Instant::now() >= self.due_at,
            _ => self.unsaved >= self.options.checkpoint_events || self.recorder.archive.is_ripe(),
        };
        if is_due {
            self.save(engine)?;
        }
        self.idle_since = Instant::now();
        Ok(())
    }

    /// Makes the run so far durable, so that another process could go on from here.
    pub fn save(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        if std::mem::take(&mut self.unsaved) == 0 {
            return Ok(());
        }
        let started = Instant::now();
        let is_of_use = self.recorder.can_resume(engine) || self.options.pace == Pace::Live;
        let state = is_of_use.then(|| self.saved(engine));
        match self.options.pace {
            Pace::AllAtOnce => {
                self.recorder.archive.stage(&[(INTERRUPTED, state.as_deref())])?;
                self.recorder.show_history(engine)?;
            }
            Pace::Stepwise => {
                self.recorder.archive.seal()?;
                self.recorder.commit(engine, &[(INTERRUPTED, state.as_deref())])?;
            }
            Pace::Live => self.recorder.commit(engine, &[(CARRIED, state.as_deref())])?,
        }
        self.due_at = Instant::now() + started.elapsed() * WORK_PER_COMMIT;
        Ok(())
    }

    /// Says that the input has ended, and commits.
    pub fn finish(
        &mut self,
        engine: &mut Engine,
        each: &mut dyn FnMut(Found),
    ) -> Result<Added, RunError> {
        self.stop_skipping(each)?;
        self.options.until.into_iter().for_each(|until| engine.advance(until));
        if !self.options.keeps_open {
            engine.finish();
        }
        let mut results = Vec::new();
        self.recorder.collect(engine, &mut results)?;
        results.into_iter().map(Found::Now).for_each(each);

        self.unsaved = 0;
        let finished = self.note_finished(engine)?;
        let archive = &mut self.recorder.archive;
        archive.seal()?;
        let [events, matches] =
            [0, 1].map(|kind| archive.sequences()[kind] - self.checkpoint.began_at[kind]);
        let (finished, open) =
            (binary::encode(&finished), self.options.keeps_open.then(|| self.saved(engine)));
        self.recorder.commit(
            engine,
            &[(INTERRUPTED, None), (CARRIED, open.as_deref()), (FINISHED, Some(&finished))],
        )?;
        Ok(Added { events, matches })
    }

    /// Drops what readers have not seen yet, so that a new session can read the input afresh.
    pub fn abandon(mut self) -> Result<Archive, RunError> {
        self.recorder.archive.discard_staged()?;
        Ok(self.recorder.archive)
    }

    /// The hashes of the finished runs, with this one's. If it is there already, what it has staged goes.
    fn note_finished(&mut self, engine: &Engine) -> Result<Vec<u64>, RunError> {
        let (stretch, archive) = (self.stretch(), &mut self.recorder.archive);
        let until = self.options.until.map_or(0, |until| until.0 as u64);
        let run =
            [until, stretch.events, stretch.digest].into_iter().fold(self.checkpoint.setup, mix);
        let mut finished: Vec<u64> = state::decode(archive.state(FINISHED)?)?.unwrap_or_default();
        if finished.contains(&run) {
            // The same run again could find more, by reading its own results in `fyke:archive`.
            if self.options.pace == Pace::AllAtOnce {
                archive.discard_staged()?;
            }
        } else if stretch.events > 0 && engine.stopped().next().is_none() {
            finished.push(run);
            forget_oldest(&mut finished);
        }
        Ok(finished)
    }

    /// Checks what was passed over, and gives the results that a resumed run had found in it.
    fn stop_skipping(&mut self, each: &mut dyn FnMut(Found)) -> Result<(), RunError> {
        let Some(skipper) = self.skipper.take() else { return Ok(()) };
        if skipper.is_within_a_stretch() || self.is_resumed() && !skipper.is_through() {
            return Err(self.mismatch(RunError::Diverged));
        }
        self.skipped = skipper.skipped;
        if self.is_resumed() {
            let snapshot = self.recorder.archive.snapshot()?;
            for records in snapshot.matches_after(self.checkpoint.began_at[1], None) {
                records?.into_iter().map(Found::before).for_each(&mut *each);
            }
        }
        Ok(())
    }

    fn mismatch(&self, error: RunError) -> RunError {
        if self.is_resumed() { RunError::OtherInput } else { error }
    }

    fn is_resumed(&self) -> bool {
        matches!(self.beginning, Beginning::Resumed(_))
    }

    fn stretch(&self) -> Stretch {
        self.checkpoint.stretches.last().copied().unwrap_or_default()
    }

    /// The checkpoint as it is stored, with the engine's state as it is now.
    fn saved(&mut self, engine: &mut Engine) -> Vec<u8> {
        self.checkpoint.engine = engine.snapshot();
        let bytes = binary::encode(&self.checkpoint);
        self.checkpoint.engine = Vec::new();
        bytes
    }
}

/// A hash of all that a run must share with a stopped one to resume it.
fn setup_digest(engine: &mut Engine, options: &SessionOptions) -> u64 {
    let manner = xxh3_64(format!("{:?}", (&options.policy, options.pace)).as_bytes());
    let queries = engine.shapes().flat_map(|shape| [shape.query.digest(), shape.digest]);
    mix(queries.fold(manner, mix), engine.knowledge().digest())
}

fn forget_oldest<T>(inputs: &mut Vec<T>) {
    inputs.drain(..inputs.len().saturating_sub(REMEMBERED));
}

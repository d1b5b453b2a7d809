//! One run over inputs, which can be stopped at any moment and leave the archive sound.
//!
//! Records, the position in the input and the engine's snapshot always go into one transaction.

use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::checkpoint::{
    self, CARRIED, Checkpoint, FINISHED, INTERRUPTED, Marked, Skipper, Stretch,
};
use super::{Added, Beginning, Found, Pace, Recorder, RunError, SessionOptions};
use crate::archive::Archive;
use crate::model::mix;
use crate::order::Pass;

use crate::{Engine, EventError};

/// A live input that has been silent for this long may stay so, and so all is committed first.
const LULL: Duration = Duration::from_millis(150);
/// A live run works at least this many times as long as it spends on commits.
const WORK_PER_COMMIT: u32 = 5;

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
    unsaved: u64,
    /// When the last batch was done with, and when the next commit of a live run is due.
    times: [Instant; 2],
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
        let shapes = engine.shapes().flat_map(|shape| [shape.query.digest(), shape.digest]);
        let setup =
            shapes.fold(xxh3_64(format!("{:?}", (&options.policy, options.pace)).as_bytes()), mix);
        let setup = mix(setup, engine.knowledge().digest());
        let interrupted: Option<Checkpoint> = checkpoint::load(archive.state(INTERRUPTED)?)?;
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
            false => checkpoint::load(recorder.archive.state(CARRIED)?)?,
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
            checkpoint
                .stretches
                .drain(..checkpoint.stretches.len().saturating_sub(checkpoint::REMEMBERED));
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
            times: [Instant::now(); 2],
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
        let waited = self.times[0].elapsed();
        if let Some(skipper) = &mut self.skipper {
            let first_new = batch
                .iter()
                .map(|event| skipper.skips(event.mark))
                .enumerate()
                .find(|(_, skips)| !matches!(skips, Ok(true)));
            let Some((first_new, skips)) = first_new else { return Ok(()) };
            skips.map_err(|error| self.mismatch(error))?;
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
            Pace::Live => waited >= LULL || Instant::now() >= self.times[1],
            _ => self.unsaved >= self.options.checkpoint_events || self.recorder.archive.is_ripe(),
        };
        if is_due {
            self.save(engine)?;
        }
        self.times[0] = Instant::now();
        Ok(())
    }

    /// Makes the run so far durable, so that another process could go on from here.
    pub fn save(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        if std::mem::take(&mut self.unsaved) == 0 {
            return Ok(());
        }
        let started = Instant::now();
        // A resumed run gives all of its results, so it must find the earlier ones in the archive.
        let can_resume = self.recorder.has_every_match && engine.stopped().next().is_none();
        let state = (can_resume || self.options.pace == Pace::Live).then(|| self.saved(engine));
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
        self.times[1] = Instant::now() + started.elapsed() * WORK_PER_COMMIT;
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
        let (stretch, archive) = (self.stretch(), &mut self.recorder.archive);
        let until = self.options.until.map_or(0, |until| until.0 as u64);
        let run =
            [until, stretch.events, stretch.digest].into_iter().fold(self.checkpoint.setup, mix);
        let mut finished: Vec<u64> =
            checkpoint::load(archive.state(FINISHED)?)?.unwrap_or_default();
        if !finished.contains(&run) {
            finished
                .extend((stretch.events > 0 && engine.stopped().next().is_none()).then_some(run));
            finished.drain(..finished.len().saturating_sub(checkpoint::REMEMBERED));
        } else if self.options.pace == Pace::AllAtOnce {
            // The same run again could find more, by reading its own results in `fyke:archive`.
            archive.discard_staged()?;
        }
        archive.seal()?;
        let [events, matches] =
            [0, 1].map(|kind| archive.sequences()[kind] - self.checkpoint.began_at[kind]);
        let (finished, open) =
            (checkpoint::save(&finished), self.options.keeps_open.then(|| self.saved(engine)));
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

    fn stop_skipping(&mut self, each: &mut dyn FnMut(Found)) -> Result<(), RunError> {
        let Some(skipper) = self.skipper.take() else { return Ok(()) };
        let is_resumed = matches!(self.beginning, Beginning::Resumed(_));
        if skipper.is_within_a_stretch() || is_resumed && !skipper.is_through() {
            return Err(self.mismatch(RunError::Diverged));
        }
        self.skipped = skipper.skipped;
        if is_resumed {
            for records in
                self.recorder.archive.snapshot()?.matches_after(self.checkpoint.began_at[1], None)
            {
                for record in records? {
                    let mut event = std::sync::Arc::unwrap_or_clone(record.event);
                    event.forget_inferences();
                    each(Found::Before(event));
                }
            }
        }
        Ok(())
    }

    fn mismatch(&self, error: RunError) -> RunError {
        if matches!(self.beginning, Beginning::Resumed(_)) { RunError::OtherInput } else { error }
    }

    fn stretch(&self) -> Stretch {
        self.checkpoint.stretches.last().copied().unwrap_or_default()
    }

    fn saved(&mut self, engine: &mut Engine) -> Vec<u8> {
        self.checkpoint.engine = engine.snapshot();
        let bytes = checkpoint::save(&self.checkpoint);
        self.checkpoint.engine = Vec::new();
        bytes
    }
}

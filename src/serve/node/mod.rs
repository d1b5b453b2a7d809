//! The one owner of the engine and the archive.
//!
//! Its state on disk is a checkpoint and a journal of what has come since. Each entry of the journal
//! is committed together with the matches that it led to, so recovery runs the journal through the
//! engine again and throws the results away. Under heavy load the archive gets events only a block
//! at a time, so recovery also adds those that it lacks.

mod checkpoint;
mod ingest;
mod journal;
mod knowledge;
mod queries;
mod rehearsal;
mod setup;
mod thread;
mod traffic;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tokio::sync::broadcast;

use self::checkpoint::Sealing;
pub(super) use self::ingest::{Delivery, Receipt};
pub(super) use self::journal::Mark;
use self::journal::{Journal, Step};
pub(super) use self::knowledge::Document;
use self::setup::Setup;
pub(super) use self::thread::{Handle, start};
use self::traffic::Traffic;
use super::clock::{Clock, Held};
use super::lanes::Lanes;
use super::refusal::Failure;
use super::{Options, ServeError};
use crate::archive::{Archive, ArchiveError, Level, Policy, Recorder, RunError};
use crate::enrich::Knowledge;
use crate::model::{Term, Time};
use crate::{Engine, Match};

/// A reader that is more commits behind than this catches up from the archive.
const NEWS: usize = 64;
/// So do all readers after a commit whose matches took more events than this.
const LARGEST_NEWS: usize = 1 << 14;
/// How long the archive's copy of the knowledge may lag behind queries that update it.
const KNOWLEDGE_LAG: Duration = Duration::from_secs(1);

pub(super) struct Node {
    options: Arc<Options>,
    pub engine: Engine,
    recorder: Recorder,
    setup: Setup,
    /// The knowledge that the engine started with.
    given: Knowledge,
    pub clock: Clock,
    lanes: Lanes,
    pub held: Held,
    pub counts: Counts,
    journal: Journal,
    sealing: Option<Sealing>,
    traffic: Traffic,
    /// The matches since the last commit, and the sequence number of the last one before.
    found: Vec<Match>,
    published: u64,
    news: broadcast::Sender<Arc<News>>,
    /// When the last event that kept the clock from idling came.
    heard: Instant,
    /// When the first match since the knowledge was archived came.
    unsaved: Option<Instant>,
}

/// What became of the events that were posted.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Counts {
    pub accepted: u64,
    pub late: u64,
    pub early: u64,
    /// Requests that had an idempotency key.
    keys: u64,
}

/// What readers of results are told.
pub(super) enum News {
    /// The matches with the sequence numbers above `after`, up to `last`. If they are not given
    /// here, the archive has them.
    Matches {
        after: u64,
        last: u64,
        matches: Option<Vec<Match>>,
    },
    Removed(Term),
}

impl Node {
    /// Opens the folder, and goes on from where the last server stopped.
    fn open(options: Arc<Options>) -> Result<Self, Failure> {
        let archive = match Archive::open(&options.folder) {
            Err(ArchiveError::NotFound(_)) => Archive::create(&options.folder),
            opened => opened,
        }?;
        let (setup, checkpoint, steps, journal) = journal::recover(&archive)?;
        let given = setup.knowledge(&options, None)?;
        let mut engine = setup.engine(&given, &options)?.0;
        let mut recorder = Recorder::new(archive, policy(&options), &mut engine)?;
        recorder.write_behind();
        let mut held = Held::default();
        held.add(checkpoint.held.events()?);
        if !checkpoint.engine.is_empty() {
            let differences = engine.restore(&checkpoint.engine).map_err(RunError::from)?;
            differences.iter().for_each(|difference| (options.log)(&difference.to_string()));
        }
        let mut node = Self {
            published: recorder.archive().last_match(),
            options,
            engine,
            recorder,
            setup,
            given,
            clock: checkpoint.clock,
            lanes: Lanes::default(),
            held,
            counts: checkpoint.counts,
            journal,
            sealing: None,
            traffic: Traffic::new(),
            found: Vec::new(),
            news: broadcast::Sender::new(NEWS),
            heard: Instant::now(),
            unsaved: None,
        };
        steps.iter().try_for_each(|step| node.repeat(step))?;
        node.checkpoint(false)?;
        node.heard = Instant::now();
        Ok(node)
    }

    /// Takes a step of the journal again. Its matches are in the archive already.
    fn repeat(&mut self, step: &Step) -> Result<(), ServeError> {
        (self.clock, self.counts) = (step.clock, step.counts);
        self.held.add(step.events()?);
        for event in self.held.release(self.clock.watermark) {
            self.engine.push(event).map_err(RunError::from)?;
        }
        advance(&mut self.engine, &self.clock);
        self.engine.results().for_each(drop);
        self.recorder.add_events(&mut self.engine)?;
        self.engine.notices();
        if let Some([delete, insert]) = &step.edit {
            let refused = |error| {
                ServeError::State(format!("an edit of the knowledge no longer applies: {error}"))
            };
            self.engine.update_knowledge(delete, insert).map_err(refused)?;
        }
        Ok(())
    }

    /// Gives the engine the events that the clock has reached, and says whether that led to anything.
    fn release(&mut self) -> Result<bool, ServeError> {
        let due = self.held.release(self.clock.watermark);
        let (has_events, found) = (!due.is_empty(), self.found.len());
        if has_events {
            let preparer = self.engine.preparer();
            let batch = due.into_par_iter().with_min_len(256).map(|event| preparer.prepare(event));
            self.recorder.push(&mut self.engine, batch.collect(), &mut self.found)?;
        }
        advance(&mut self.engine, &self.clock);
        self.recorder.collect(&mut self.engine, &mut self.found)?;
        if let Some(notice) = self.engine.notices().first() {
            (self.options.log)(&format!("warning: {notice}"));
        }
        Ok(has_events || self.found.len() > found)
    }

    /// Makes the steps so far durable, together with their matches.
    fn commit(&mut self) -> Result<(), ServeError> {
        if self.unsaved.is_some_and(|since| since.elapsed() > KNOWLEDGE_LAG) {
            return self.commit_with_knowledge();
        }
        let (writes, may_lag) =
            (self.journal.take(), self.traffic.is_heavy() && self.options.keeps_all);
        if !writes.is_empty() || !may_lag && self.recorder.archive().lags() {
            self.recorder.commit_records(&mut self.engine, may_lag, &writes.as_state())?;
        }
        self.publish();
        Ok(())
    }

    /// The same, and brings the archive's copy of the knowledge up to date.
    fn commit_with_knowledge(&mut self) -> Result<(), ServeError> {
        self.recorder.commit_all(&mut self.engine, &self.journal.take().as_state())?;
        self.publish();
        self.unsaved = None;
        Ok(())
    }

    /// Makes the archive show all that the queries have seen, to whoever is about to read it.
    pub fn catch_up(&mut self) -> Result<(), ServeError> {
        if self.recorder.archive().lags() {
            self.recorder.commit_records(&mut self.engine, false, &[])?;
        }
        Ok(())
    }

    /// Tells the readers of the matches that have just been committed.
    fn publish(&mut self) {
        let (found, last) = (std::mem::take(&mut self.found), self.recorder.archive().last_match());
        let after = std::mem::replace(&mut self.published, last);
        if found.iter().any(|found| found.shape().columns.is_none()) {
            self.unsaved.get_or_insert_with(Instant::now);
        }
        if last > after {
            // A match that the archive had already has no number.
            let is_numbered = last - after == found.len() as u64;
            let size: usize = found.iter().map(|found| 1 + found.taken().len()).sum();
            let matches = (is_numbered && size <= LARGEST_NEWS).then_some(found);
            _ = self.news.send(Arc::new(News::Matches { after, last, matches }));
        }
    }

    /// The sequence number of the last match that has been committed.
    pub fn last_match(&self) -> u64 {
        self.published
    }

    /// The sequence number of the last match, and the news from there on.
    pub fn subscribe(&self) -> (u64, broadcast::Receiver<Arc<News>>) {
        (self.published, self.news.subscribe())
    }

    fn close(mut self) -> Result<(), ServeError> {
        self.recorder.seal()?;
        self.journal.clear();
        self.checkpoint(false)
    }
}

fn policy(options: &Options) -> Policy {
    let level = if options.keeps_all { Level::All } else { Level::Matches };
    Policy { level: Some(level), rules: Vec::new() }
}

/// Events may still end at the watermark itself, so deadlines pass only up to just before it.
fn advance(engine: &mut Engine, clock: &Clock) {
    if let Some(watermark) = clock.time() {
        engine.advance(Time(watermark.0 - 1));
    }
}

/// The wall clock.
pub(super) fn now() -> Time {
    Time(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64)
}

//! Each process writes its own part of the archive, and all take their snapshots together.
//!
//! Now and then all processes pause before the events of one time. They name and number the records
//! that they have made since the last pause, and add them to their parts. If a snapshot is due, each
//! stages its records and its engine's state, and only when all have done so may any be published.
//! So whenever they stop, the last snapshot that all parts have is no older than what readers see.

mod naming;
mod options;
mod recovery;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::naming::{Naming, Turn, Within};
pub use self::options::ArchiveOptions;
pub use self::recovery::Recovery;
use self::recovery::{Seen, Snapshot, Stage};
use super::error::{ClusterError, Result};
use super::{Cluster, SharedPass, Terms};
use crate::Engine;
use crate::archive::{Added, Draft, Found, Pace, Parts, part_folder};
use crate::engine::Placement;
use crate::model::{Term, Time, binary, mix};
use crate::results::{Match, Moment, Phase};

/// A process proposes a pause when it has read so many events, which bounds the records that wait.
const EVENTS_PER_ROUND: u64 = 1 << 14;
/// How the [name](Match::name) of a match begins.
const MATCH: &str = "urn:fyke:match:";

/// What each process says in a pause.
#[derive(Clone, Serialize, Deserialize)]
struct Vote {
    wants_snapshot: bool,
    can_resume: bool,
    seen: Seen,
}

pub(super) struct Archiving {
    options: ArchiveOptions,
    parts: Parts<Snapshot>,
    naming: Naming,
    drafts: Vec<Draft>,
    turns: Vec<Turn>,
    /// The last snapshot, or the makings of the first.
    snapshot: Snapshot,
    has_resumed: bool,
    /// Whether the input has yet to get to the snapshot that was restored.
    is_catching_up: bool,
    pub recovery: Option<Recovery>,
    /// The events that this process has read and its frontier has passed.
    seen: Seen,
    pub round: u64,
    /// The events read in this round, until this process has proposed a pause.
    unproposed: Option<u64>,
    /// When the last snapshot was done.
    saved_at: Instant,
}

impl Archiving {
    /// Opens this process's parts, and restores the engine if there is a run to resume.
    pub fn begin(
        cluster: &mut Cluster,
        engine: &mut Engine,
        options: ArchiveOptions,
        pass: SharedPass,
    ) -> Result<Self> {
        let manner = xxh3_64(format!("{:?}", (&options.policy, options.pace)).as_bytes());
        let (setup, seat) = (Terms::of_state(engine).into_iter().fold(manner, mix), cluster.seat());
        let recovery::Inventory { parts: count, common } =
            recovery::inventory(cluster, &options.folder)?;
        let is_wanted = !options.drops_open && !cluster.has_started_over();
        let was_stopped =
            is_wanted && common.as_ref().is_some_and(|last| last.stage != Stage::Final);
        let mut kept = common.filter(|last| match last.stage {
            Stage::Resumable => is_wanted && last.setup == setup,
            stage => stage == Stage::Final,
        });
        let (mut parts, states) = Parts::open(
            &options.folder,
            seat,
            count,
            kept.as_ref(),
            options.policy.clone(),
            engine,
        )?;
        if kept.take_if(|last| last.stage == Stage::Final).is_some() {
            parts.publish(engine)?;
            cluster.gather(())?;
            parts.forget()?;
        } else if let Some(snapshot) = &kept {
            engine.regroup(snapshot.began_with);
            recovery::restore(cluster, engine, &states)?;
        }
        let scratch = part_folder(&options.folder, seat.index);
        let naming = Naming::new(cluster, scratch, parts.sequences(), parts.outlines()?)?;
        let (began_at, before, seen) = (naming.sequences, Time::MIN, Seen::default());
        let fresh = Snapshot {
            setup,
            parts: count,
            began_with: seat.of,
            pass,
            began_at,
            before,
            seen,
            stage: Stage::Spent,
        };
        Ok(Self {
            options,
            parts,
            naming,
            drafts: Vec::new(),
            turns: Vec::new(),
            has_resumed: kept.is_some(),
            is_catching_up: kept.is_some(),
            recovery: (was_stopped && kept.is_none()).then_some(Recovery::Dropped),
            unproposed: kept.is_none().then_some(0),
            snapshot: Snapshot { parts: count, ..kept.unwrap_or(fresh) },
            seen,
            round: 0,
            saved_at: Instant::now(),
        })
    }

    /// How the input must be read.
    pub fn pass(&self) -> SharedPass {
        self.snapshot.pass
    }

    /// The time before which the restored engines have taken all events. The first pause is there.
    pub fn resumes_at(&self) -> Option<Time> {
        self.is_catching_up.then_some(self.snapshot.before)
    }

    pub fn note_read(&mut self, events: u64) {
        self.unproposed.iter_mut().for_each(|read| *read += events);
    }

    /// The round for which a process that has read up to a time is to propose a pause.
    pub fn wants_pause(&self, reached: Time) -> Option<u64> {
        let is_due = self.unproposed? >= EVENTS_PER_ROUND || self.is_overdue();
        (is_due && reached > self.snapshot.before).then_some(self.round)
    }

    /// How long a process may sleep before it asks [`Self::wants_pause`] again.
    pub fn patience(&self) -> Duration {
        (self.options.interval / 4).max(Duration::from_millis(10))
    }

    pub fn note_proposal(&mut self) {
        self.unproposed = None;
    }

    /// Counts an event of this process's share that the frontier has passed.
    #[inline]
    pub fn note_event(&mut self, mark: u64) {
        self.seen = self.seen.and(Seen::one(mark));
    }

    /// Takes the events that the engine has kept, which have these ranks.
    pub fn keep_events(&mut self, engine: &mut Engine, ranks: &[u64]) {
        for (event, &rank) in engine.kept_events().into_iter().zip(ranks) {
            let turn = Turn(Phase::Events.at(event.interval.end), Within::Input { rank });
            self.drafts.extend(self.parts.recorder.draft_event(event));
            self.turns.resize(self.drafts.len(), turn);
        }
    }

    pub fn keep_match(&mut self, engine: &mut Engine, due: Moment, found: &Match) -> Result<()> {
        self.parts.recorder.draft_match(found, engine.knowledge(), &mut self.drafts)?;
        // An earlier match that this one took must be archived as a match, so it keeps its place.
        let is_match = |name: &Term| name.as_iri().is_some_and(|iri| iri.starts_with(MATCH));
        let turn = |draft: &Draft| match is_match(&draft.event.name) {
            true => Turn(due, Within::Match),
            false => {
                Turn(due, Within::Taken { end: draft.event.interval.end, digest: draft.digest })
            }
        };
        self.turns.extend(self.drafts[self.turns.len()..].iter().map(turn));
        Ok(())
    }

    /// What all processes do when their engines have taken just the events before a time.
    pub fn pause(
        &mut self,
        cluster: &mut Cluster,
        engine: &mut Engine,
        placement: &Placement,
        before: Time,
        each: &mut dyn FnMut(Found),
    ) -> Result<()> {
        if std::mem::take(&mut self.is_catching_up) {
            self.catch_up(cluster, each)?;
        } else {
            self.file(cluster)?;
            self.save_if_due(cluster, engine, placement, before)?;
        }
        (self.round, self.unproposed) = (self.round + 1, Some(0));
        Ok(())
    }

    /// Commits the run. Gives what it has added to all parts, and the IRIs in the policy that applied
    /// to nothing.
    pub fn finish(
        mut self,
        cluster: &mut Cluster,
        engine: &mut Engine,
    ) -> Result<(Added, Vec<Term>)> {
        self.file(cluster)?;
        self.snapshot.stage = Stage::Final;
        self.save(cluster, engine, &[])?;
        // A resumed run has not tried the rules on all events.
        let idle = self.parts.recorder.idle_rules().filter(|_| !self.has_resumed);
        let mut idle = cluster.gather(Vec::from_iter(idle.cloned()))?;
        self.parts.forget()?;
        let mut everywhere = idle.pop().unwrap_or_default();
        everywhere.retain(|rule| idle.iter().all(|theirs| theirs.contains(rule)));
        let [events, matches] =
            [0, 1].map(|kind| self.naming.sequences[kind] - self.snapshot.began_at[kind]);
        Ok((Added { events, matches }, everywhere))
    }

    /// Takes a snapshot if any process wants one.
    fn save_if_due(
        &mut self,
        cluster: &mut Cluster,
        engine: &mut Engine,
        placement: &Placement,
        before: Time,
    ) -> Result<()> {
        let recorder = &self.parts.recorder;
        let votes = cluster.gather(Vote {
            wants_snapshot: self.is_overdue() || recorder.archive().is_ripe(),
            can_resume: self.options.pace == Pace::Live || recorder.can_resume(engine),
            seen: self.seen,
        })?;
        if !votes.iter().any(|vote| vote.wants_snapshot) {
            return Ok(());
        }
        let seen = votes.iter().map(|vote| vote.seen).fold(Seen::default(), Seen::and);
        let can_resume = votes.iter().all(|vote| vote.can_resume);
        let stage = if can_resume { Stage::Resumable } else { Stage::Spent };
        self.snapshot = Snapshot { before, seen, stage, ..self.snapshot };
        let state = can_resume.then(|| engine.holdings(placement));
        self.save(cluster, engine, &state.as_ref().map_or_default(binary::encode))
    }

    /// Checks that the input is the stopped run's, and gives the results that it had found.
    fn catch_up(&mut self, cluster: &mut Cluster, each: &mut dyn FnMut(Found)) -> Result<()> {
        let seen = cluster.gather(self.seen)?.into_iter().fold(Seen::default(), Seen::and);
        // A pipe need not start again from its beginning.
        if self.options.pace != Pace::Live {
            if seen != self.snapshot.seen {
                return Err(ClusterError::OtherInput);
            }
            for records in self.parts.matches_after(self.snapshot.began_at[1])? {
                records?.into_iter().map(Found::before).for_each(&mut *each);
            }
        }
        self.recovery =
            Some(Recovery::Resumed { from: self.snapshot.before, passed_over: seen.events });
        Ok(())
    }

    /// Adds to this process's part those of its drafts that no part has.
    fn file(&mut self, cluster: &mut Cluster) -> Result<()> {
        let (drafts, turns) = (std::mem::take(&mut self.drafts), std::mem::take(&mut self.turns));
        let claims = self.naming.claim(cluster, &drafts, &turns)?;
        let all = turns.into_iter().zip(drafts.iter().map(Draft::kind)).zip(&claims);
        let new: Vec<_> = all.filter(|(_, claim)| claim.is_new).map(|(record, _)| record).collect();
        let sequences = self.naming.number(cluster, &new)?;
        Ok(self.parts.recorder.add_drafts(drafts, claims, sequences)?)
    }

    fn save(&mut self, cluster: &mut Cluster, engine: &mut Engine, state: &[u8]) -> Result<()> {
        self.parts.stage(&self.snapshot, state)?;
        cluster.gather(())?;
        if self.options.pace != Pace::AllAtOnce || self.snapshot.stage == Stage::Final {
            self.parts.publish(engine)?;
        }
        self.saved_at = Instant::now();
        Ok(())
    }

    fn is_overdue(&self) -> bool {
        self.saved_at.elapsed() >= self.options.interval
    }
}

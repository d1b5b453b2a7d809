//! One pass of one process over its share of the work.

use std::task::Poll;
use std::time::Duration;

use hashbrown::HashSet;

use super::archiving::Archiving;
use super::error::{ClusterError, Result};
use super::flow::{Flow, Pause, Place, Read};
use super::intake::Intake;
use super::peers::Channel;
use super::{ArchiveOptions, Cluster, Outcome, Recovery, SharedPass, Work};
use crate::Engine;
use crate::archive::{Found, RunError, fingerprint};
use crate::model::{Event, Time};
use crate::order::{Feed, FeedError, Progress, Sources, Timed};
use crate::read::SetAside;

/// Takes the inputs through the engines of a cluster. After [`ClusterError::Again`], drop it, call
/// [`Cluster::agree_on`], and begin anew.
pub struct Run<'a> {
    cluster: &'a mut Cluster,
    engine: &'a mut Engine,
    pass: SharedPass,
    intake: Intake,
    flow: Flow,
    archiving: Option<Archiving>,
    is_provisional: bool,
    progress: Progress,
    /// The open names that have met here at the latest instant.
    open_names: (Time, HashSet<u64>),
    /// Whether the last step left entries that could be released.
    is_behind: bool,
    /// The queries that all processes know to be stopped, or will.
    halted: Vec<usize>,
    work: Work,
}

impl<'a> Run<'a> {
    /// Starts to read, for an engine that has its queries and has seen no events. A stopped run in
    /// the archive is resumed, in the pass that it had got to.
    pub fn begin(
        cluster: &'a mut Cluster,
        engine: &'a mut Engine,
        sources: &Sources,
        pass: SharedPass,
        archive: Option<ArchiveOptions>,
    ) -> Result<Self> {
        // First of all, since from here on another process may give the pass up, and all must have
        // made as many dataflows.
        let channel = Channel::new(&mut cluster.worker);
        engine.regroup(cluster.seat().of);
        let archiving =
            archive.map(|options| Archiving::begin(cluster, engine, options, pass)).transpose()?;
        let pass = archiving.as_ref().map_or(pass, Archiving::pass);
        let (marks, resumes_at) =
            (archiving.is_some(), archiving.as_ref().and_then(Archiving::resumes_at));
        let (seat, stream, preparer) = (cluster.seat(), engine.default_stream(), engine.preparer());
        let prepare = move |event: Event| Read {
            mark: if marks { fingerprint(&event) } else { 0 },
            prepared: match resumes_at.is_some_and(|time| event.end() < time) {
                true => preparer.nothing(event.end()),
                false => preparer.prepare(event),
            },
        };
        let mut flow = Flow::new(seat, channel, engine.placement(seat));
        flow.holds_back = archiving.is_some() && sources.has_pipe();
        flow.pauses.extend(resumes_at.map(|before| Pause { round: 0, before }));
        let feed = Feed::share(sources, &stream, pass, seat, prepare)?;
        Ok(Self {
            cluster,
            engine,
            pass,
            flow,
            archiving,
            is_provisional: feed.is_provisional(),
            progress: feed.progress(),
            intake: if sources.has_pipe() { Intake::of_pipes(feed) } else { Intake::Files(feed) },
            open_names: Default::default(),
            is_behind: false,
            halted: Vec::new(),
            work: Work::default(),
        })
    }

    /// Whether it may end with [`ClusterError::Again`], so that results must be held back.
    pub fn is_provisional(&self) -> bool {
        self.is_provisional
    }

    /// A view of how far the inputs have been read.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// The engine that it drives.
    pub fn engine(&self) -> &Engine {
        self.engine
    }

    /// Says once what has become of a run that was stopped, when that is clear.
    pub fn recovery(&mut self) -> Option<Recovery> {
        self.archiving.as_mut()?.recovery.take()
    }

    /// Does some work, or waits for some. Gives what this process set aside meanwhile, or `None` once
    /// all processes have read their shares and this one has taken its events.
    pub fn step(&mut self, each: &mut dyn FnMut(Found)) -> Result<Option<SetAside>> {
        // Until the engine has caught up, timely holds the others back for what it has not delivered.
        let read = if self.is_behind { None } else { self.exchange()? };
        let frontier = self.flow.frontier;
        let pause = self.archiving.as_ref().and_then(|it| self.flow.pause(it.round));
        self.is_behind = self.take(pause)?;
        // A pause, like the frontier, stands at an event that some process has read.
        let reached = (Place::START < frontier && frontier < Place::END).then(|| frontier.time());
        if let Some(time) = pause.or(reached).filter(|_| !self.is_behind) {
            self.engine.pass_event(time);
        }
        self.report(each)?;
        self.share_halts();
        if let Some((archiving, time)) =
            self.archiving.as_mut().zip(pause).filter(|_| !self.is_behind)
        {
            archiving.pause(self.cluster, self.engine, &self.flow.placement, time, each)?;
            self.is_behind = true;
        }
        Ok(read.or((self.is_behind || frontier < Place::END).then(SetAside::default)))
    }

    /// Ends the input where the last event of any process, or `until`, leaves the clock. The first
    /// process's engine then has the [summary](Engine::summary) of the whole cluster.
    pub fn finish(mut self, until: Option<Time>, each: &mut dyn FnMut(Found)) -> Result<Outcome> {
        let last = (self.flow.reached > Place::START).then(|| self.flow.reached.time());
        let last = self.cluster.gather(last)?.into_iter().max().flatten();
        last.into_iter().for_each(|last| self.engine.pass_event(last));
        until.into_iter().for_each(|until| self.engine.advance(until));
        self.engine.finish();
        self.report(each)?;
        let archived = self.archiving.map(|archiving| archiving.finish(self.cluster, self.engine));
        let (added, idle_rules) = archived.transpose()?.unwrap_or_default();

        self.work.has_stopped_a_query = self.engine.stopped().next().is_some();
        let work = self.cluster.gather(self.work)?;
        let own =
            (self.cluster.seat().index > 0).then(|| self.engine.holdings(&self.flow.placement));
        let to_first = [own].into_iter().chain(std::iter::repeat_with(|| None));
        for holdings in self.cluster.exchange(to_first)?.into_iter().flatten() {
            self.engine.absorb(holdings)?;
        }
        self.engine.set_events(work.iter().map(|work| work.read).sum());
        Ok(Outcome { work, added, idle_rules })
    }

    /// Reads, sends and receives, or waits until there is something of that to do.
    fn exchange(&mut self) -> Result<Option<SetAside>> {
        let read = if self.flow.has_room(self.intake.is_live()) { self.read()? } else { None };
        let round = self.archiving.as_ref().and_then(|it| it.wants_pause(self.flow.reached.time()));
        let is_due = round.is_some() || self.intake.is_live() || self.flow.is_worth_sending();
        if is_due && self.flow.send(round) {
            self.archiving.iter_mut().for_each(Archiving::note_proposal);
        }
        let next_snapshot = self.archiving.as_ref().filter(|_| self.flow.holds_back);
        let patience = next_snapshot.map(Archiving::patience);
        self.cluster.step(if read.is_some() { Some(Duration::ZERO) } else { patience })?;
        self.flow.receive()?;
        Ok(read)
    }

    /// A query that a limit stops in one process stops in all, when their clocks have got that far.
    fn share_halts(&mut self) {
        for halt in self.engine.halts(&self.halted) {
            self.halted.push(halt.query);
            self.cluster.announce(halt);
        }
        for halt in self.cluster.halts(self.engine.clock().unwrap_or(Time::MIN)) {
            self.halted.push(halt.query);
            self.engine.halt(halt);
        }
        let has_no_use = self.engine.stopped().count() == self.engine.shapes().count();
        if has_no_use && !self.is_provisional && self.archiving.is_none() {
            self.flow.close();
        }
    }

    /// Reads a batch, if one is to be had.
    fn read(&mut self) -> Result<Option<SetAside>> {
        let batch = match self.intake.poll() {
            Poll::Pending => return Ok(None),
            Poll::Ready(None) => {
                self.flow.close();
                return Ok(None);
            }
            Poll::Ready(Some(Err(FeedError::Restart))) => {
                return Err(ClusterError::Again(match self.pass {
                    SharedPass::Hopeful => SharedPass::Sorting,
                    _ => SharedPass::Gathering,
                }));
            }
            Poll::Ready(Some(batch)) => batch?,
        };
        let count = batch.events.len() as u64;
        self.work.read += count;
        self.work.set_aside += batch.set_aside.rejects.len() as u64;
        self.flow.add(batch.events);
        self.archiving.iter_mut().for_each(|archiving| archiving.note_read(count));
        Ok(Some(batch.set_aside))
    }

    /// Gives the engine a batch of the events that are due, and says whether there are more.
    fn take(&mut self, pause: Option<Time>) -> Result<bool> {
        let (mut batch, mut kept_ranks, mut is_split) = (Vec::new(), Vec::new(), false);
        let has_more = self.flow.release(pause, &mut batch, |placement, stub, prepared| {
            if stub.open_name != 0 {
                let (instant, names) = &mut self.open_names;
                if std::mem::replace(instant, prepared.end()) != prepared.end() {
                    names.clear();
                    names.shrink_to(16);
                }
                is_split |= !names.insert(stub.open_name);
            }
            if let Some(archiving) = &mut self.archiving {
                if stub.mark != 0 {
                    archiving.note_event(stub.mark);
                }
                kept_ranks.extend(placement.is_kept(prepared).then_some(stub.rank));
            }
        })?;
        if is_split {
            return Err(ClusterError::Again(SharedPass::Gathering));
        }
        self.work.taken += batch.len() as u64;
        self.engine.push_prepared(batch).map_err(RunError::from)?;
        self.archiving.iter_mut().for_each(|it| it.keep_events(self.engine, &kept_ranks));
        Ok(has_more)
    }

    fn report(&mut self, each: &mut dyn FnMut(Found)) -> Result<()> {
        for (due, found) in self.engine.due_results() {
            self.work.results += 1;
            self.archiving.iter_mut().try_for_each(|it| it.keep_match(self.engine, due, &found))?;
            each(Found::Now(found));
        }
        Ok(())
    }
}

//! Runs a new query over the archive, in an engine of its own, before it joins the others.

use std::sync::Arc;

use axum::http::StatusCode;

use super::setup::query_text;
use super::{Node, advance};
use crate::archive::{Kind, QueryError, Replay, Snapshot, Span};
use crate::model::Time;
use crate::serve::Options;
use crate::serve::limit::Limit;
use crate::serve::refusal::{Failure, Refusal};
use crate::{Engine, Keep, Match, Settings};

pub(in crate::serve) struct Rehearsal {
    options: Arc<Options>,
    engine: Engine,
    /// They are archived only if all goes well.
    found: Vec<Match>,
    from: Time,
    /// It has seen the events that end before this.
    reached: Time,
    /// The archive had all the events that end before this when it began.
    settled: Time,
    limit: Limit,
}

impl Rehearsal {
    /// Does what can be done while the node goes on with its own work.
    pub fn run_ahead(mut self) -> Result<Self, Refusal> {
        if self.settled > self.reached {
            self.run(Time(self.settled.0 - 1))?;
            self.reached = self.settled;
        }
        Ok(self)
    }

    fn run(&mut self, last: Time) -> Result<(), Refusal> {
        let (folder, streams) = (&self.options.folder, self.engine.input_streams());
        let archive = Snapshot::open(folder).map_err(QueryError::from)?;
        if self.engine.reads_archive() {
            let replay = Replay::open(folder, Span { first: self.from, last: Time::MAX });
            self.engine.set_history(replay.map_err(Refusal::failed)?.past());
        }
        for records in
            archive.records(&[Kind::Event, Kind::Match], Span { first: self.reached, last })
        {
            for record in records.map_err(QueryError::from)? {
                if record.kind == Kind::Event || streams.contains(&record.event.stream) {
                    self.engine
                        .push(Arc::unwrap_or_clone(record.event))
                        .map_err(Refusal::failed)?;
                }
            }
            self.found.extend(self.engine.results());
            self.limit.check().map_err(|refusal| refusal.with("help", "give a later `from`"))?;
        }
        Ok(())
    }
}

impl Node {
    /// Readies a query to run over the archive from a time on.
    pub fn rehearsal(&mut self, name: &str, text: &str, from: Time) -> Result<Rehearsal, Refusal> {
        let (knowledge, options) = (self.engine.knowledge().clone(), self.options.clone());
        let settings = Settings { knowledge, limits: options.limits, ..Settings::default() };
        let mut engine = Engine::new(Settings { keep: Keep::Taken, ..settings });
        let (shape, _) = engine.register(&query_text(name, text))?;
        let refuse =
            |reason| Refusal::new(StatusCode::CONFLICT, format!("{reason}; leave out `from`"));
        if engine.is_update(&shape.query) {
            return Err(refuse("an update cannot change the knowledge of the past"));
        } else if !options.keeps_all {
            return Err(refuse("with --keep matches the archive lacks events"));
        }
        // Another query may yet report a match that ends before the clock.
        let streams = engine.input_streams();
        let reads_results = self.engine.shapes().any(|other| streams.contains(&other.query));
        let settled = if reads_results { from } else { self.clock.watermark };
        let limit = Limit::new("the run over the archive", &options);
        Ok(Rehearsal { options, engine, found: Vec::new(), from, reached: from, settled, limit })
    }

    /// Takes a rehearsal up to the present. Nothing has changed if it is refused.
    pub(super) fn conclude(&self, mut rehearsal: Rehearsal) -> Result<Rehearsal, Refusal> {
        rehearsal.run(Time::MAX).map(|()| rehearsal)
    }

    /// Archives what a concluded rehearsal has found, and hands its runs to the engine.
    pub(super) fn adopt(&mut self, rehearsal: Rehearsal) -> Result<(), Failure> {
        let Rehearsal { engine: mut alone, mut found, .. } = rehearsal;
        self.recorder.add_matches(&found, alone.knowledge())?;
        self.found.append(&mut found);
        // An archive that `fyke run` wrote may reach further than this server has.
        if let Some(reached) = alone.clock().filter(|&time| time > self.clock.watermark) {
            self.clock.jump(reached);
            self.release()?;
        }
        advance(&mut alone, &self.clock);
        self.recorder.collect(&mut alone, &mut self.found)?;
        self.engine.adopt(alone);
        Ok(())
    }
}

//! Adds, replaces, pauses and removes queries.

use std::sync::Arc;

use axum::http::StatusCode;

use super::setup::query_text;
use super::{News, Node, advance};
use crate::archive::{Kind, Replay, RunError, Span};
use crate::model::Time;
use crate::results::Shape;
use crate::serve::refusal::{Failure, Refusal};
use crate::{Diagnostic, Engine, Keep, QueryText, Restored, Settings};

/// What came of putting a query.
pub(in crate::serve) struct Put {
    pub is_new: bool,
    /// The open runs of the query that it replaced.
    pub dropped: usize,
    pub warnings: Vec<Diagnostic>,
}

impl Node {
    /// The name, text and shape of each query.
    pub fn queries(&self) -> impl Iterator<Item = (&str, &str, &Arc<Shape>)> {
        let stored = self.setup.queries.iter().zip(self.engine.shapes());
        stored.map(|((name, text), shape)| (name.as_str(), text.as_str(), shape))
    }

    pub fn shape(&self, name: &str) -> Result<Arc<Shape>, Refusal> {
        let found = self.queries().find(|query| query.0 == name);
        found.map(|query| query.2.clone()).ok_or_else(|| Refusal::missing("query", name))
    }

    /// Adds or replaces a query. With `from`, it first runs over the archive from that time on.
    pub fn put_query(
        &mut self,
        name: &str,
        text: &str,
        from: Option<Time>,
    ) -> Result<Put, Failure> {
        let source = query_text(name, text);
        let past =
            from.map(|from| self.rehearsal(&source).map(|alone| (alone, from))).transpose()?;
        let old = self.shape(name).ok().map(|shape| shape.query.clone());
        let mut put = Put { is_new: old.is_none(), dropped: 0, warnings: Vec::new() };
        if let Some(index) = self.setup.queries.iter().position(|query| query.0 == name) {
            let mut setup = self.setup.clone();
            setup.queries[index].1 = text.into();
            let mut next = self.successor(&setup, &self.given.clone())?;
            for difference in &next.differences {
                if let Restored::Changed(_, open) | Restored::Removed(_, open) = difference {
                    put.dropped += open;
                }
            }
            put.warnings = next.warnings.swap_remove(index);
            (self.setup, self.engine) = (setup, next.engine);
        } else {
            put.warnings = self.engine.register(&source)?.1;
            self.setup.queries.push((name.into(), text.into()));
        }
        self.recorder.show_history(&mut self.engine)?;
        if let Some((alone, from)) = past {
            self.catch_up(alone, from)?;
        }
        self.checkpoint(true)?;
        let new = self.shape(name)?;
        if let Some(old) = old.filter(|old| *old != new.query) {
            _ = self.news.send(Arc::new(News::Removed(old)));
        }
        Ok(put)
    }

    /// Removes a query, and gives the number of open runs that go with it.
    pub fn delete_query(&mut self, name: &str) -> Result<usize, Failure> {
        let iri = self.shape(name)?.query.clone();
        let dropped = self.engine.unregister(&iri).map_or(0, |summary| summary.open);
        self.setup.queries.retain(|query| query.0 != name);
        self.checkpoint(true)?;
        self.recorder.show_history(&mut self.engine)?;
        _ = self.news.send(Arc::new(News::Removed(iri)));
        Ok(dropped)
    }

    /// Pauses or resumes a query, and gives the number of open runs that this drops.
    pub fn set_paused(&mut self, name: &str, is_paused: bool) -> Result<usize, Failure> {
        let shape = self.shape(name)?;
        let dropped = self.engine.set_paused(&shape.query, is_paused).unwrap_or_default();
        self.checkpoint(false)?;
        Ok(dropped)
    }

    /// An engine in which one query can run over the past.
    fn rehearsal(&mut self, source: &QueryText) -> Result<Engine, Refusal> {
        let (knowledge, limits) = (self.engine.knowledge().clone(), self.options.limits);
        let mut alone =
            Engine::new(Settings { knowledge, limits, keep: Keep::Taken, ..Settings::default() });
        let (shape, _) = alone.register(source)?;
        let reason = match () {
            () if alone.is_update(&shape.query) => {
                "an update cannot change the knowledge of the past"
            }
            () if !self.options.keeps_all => "with --keep matches the archive lacks events",
            () => return Ok(alone),
        };
        Err(Refusal::new(StatusCode::CONFLICT, format!("{reason}; leave out `from`")))
    }

    /// Archives what a query would have found since a time, and hands its runs to the engine.
    fn catch_up(&mut self, mut alone: Engine, from: Time) -> Result<(), Failure> {
        let (archive, streams) = (self.recorder.archive().snapshot()?, alone.input_streams());
        let span = Span { first: from, last: Time::MAX };
        if alone.reads_archive() {
            alone.set_history(Replay::open(&self.options.folder, span)?.past());
        }
        for records in archive.records(&[Kind::Event, Kind::Match], span) {
            for record in records? {
                if record.kind == Kind::Event || streams.contains(&record.event.stream) {
                    alone.push(Arc::unwrap_or_clone(record.event)).map_err(RunError::from)?;
                }
            }
            self.recorder.collect(&mut alone, &mut self.found)?;
            self.recorder.commit_records(&mut self.engine, &[])?;
            self.publish();
        }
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

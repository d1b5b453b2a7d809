//! Adds, replaces, pauses and removes queries.

use std::sync::Arc;

use super::rehearsal::Rehearsal;
use super::setup::query_text;
use super::{News, Node};
use crate::results::Shape;
use crate::serve::refusal::{Failure, Refusal};
use crate::{Diagnostic, Restored};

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

    /// Adds or replaces a query. It goes on from its rehearsal, if it has had one.
    pub fn put_query(
        &mut self,
        name: &str,
        text: &str,
        rehearsal: Option<Rehearsal>,
    ) -> Result<Put, Failure> {
        self.catch_up()?;
        let source = query_text(name, text);
        let rehearsal = rehearsal.map(|rehearsal| self.conclude(rehearsal)).transpose()?;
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
        rehearsal.map_or(Ok(()), |rehearsal| self.adopt(rehearsal))?;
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
}

//! The archive as a running query's Tail sees it.

use super::QueryError;
use super::budget::Limits;
use super::read::{Reader, Union};
use crate::archive::Snapshot;
use crate::archive::record::Record;
use crate::archive::segment::Projection;
use crate::model::Time;
use crate::plan::Source;

/// The default graph of a snapshot and of the records that have been added since.
pub struct Past(Reader);

impl Past {
    /// The part of a snapshot that stays decoded is at most about a gigabyte.
    pub fn new(snapshot: &Snapshot) -> Self {
        let mut reader = Reader::new(snapshot.blocks.clone(), Projection::All, Limits::default());
        reader.budget.limits = Limits { memory: u64::MAX, time: std::time::Duration::MAX };
        Self(reader)
    }

    /// Takes in new records.
    pub fn extend(&mut self, records: Vec<Record>) {
        records.chunk_by(|a, b| a.kind == b.kind).for_each(|run| self.0.extend(run.to_vec()));
    }

    /// Gives `read` the default graph as far as the records that end before the horizon.
    pub fn before(&self, horizon: Time, read: &mut dyn FnMut(Source<'_>)) {
        let mut graph = Union { horizon: Some(horizon), ..Union::whole(&self.0) };
        for blocks in [&mut graph.graphs, &mut graph.descriptions] {
            blocks.retain(|index| self.0.blocks[*index as usize].summary.ends.first < horizon);
        }
        read(Source::Other(&graph));
    }

    /// Fails if some read did, in which case what it gave is incomplete.
    pub fn check(&self) -> Result<(), QueryError> {
        self.0.budget.outcome()
    }
}

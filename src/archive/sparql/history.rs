//! The archive as a running query's Tail sees it.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::QueryError;
use super::budget::Limits;
use super::read::{Reader, Union};
use crate::History;
use crate::archive::Snapshot;
use crate::archive::record::Record;
use crate::archive::segment::Projection;
use crate::archive::writer::BLOCK;
use crate::model::Time;
use crate::plan::Source;

/// The default graph of a snapshot and of the records that have been added since.
pub struct Past(RwLock<Reader>);

impl Past {
    /// At most about a gigabyte of the snapshot stays decoded.
    pub(in crate::archive) fn new(snapshot: &Snapshot) -> Self {
        let mut reader = Reader::new(snapshot.blocks.clone(), Projection::All, Limits::default());
        reader.budget.limits = Limits { memory: u64::MAX, time: std::time::Duration::MAX };
        Self(RwLock::new(reader))
    }

    pub(in crate::archive) fn extend(&self, records: Vec<Record>) {
        let mut reader = self.0.write().unwrap_or_else(PoisonError::into_inner);
        records.chunk_by(|a, b| a.kind == b.kind).for_each(|run| reader.extend(run.to_vec()));
    }

    /// Whether it holds so many records in memory that a new snapshot should take its place.
    pub(in crate::archive) fn is_heavy(&self) -> bool {
        let reader = self.reader();
        let in_memory = reader.blocks.iter().filter(|block| block.segment().is_none());
        in_memory.map(|block| block.summary.weight()).sum::<usize>() > 4 * BLOCK
    }

    /// Fails if the archive could not be read, so that some Tail saw too little of it.
    pub fn check(&self) -> Result<(), QueryError> {
        self.reader().budget.outcome()
    }

    fn reader(&self) -> RwLockReadGuard<'_, Reader> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl History for Past {
    fn before(&self, horizon: Time, read: &mut dyn FnMut(Source<'_>)) {
        let reader = self.reader();
        let mut graph = Union { horizon: Some(horizon), ..Union::whole(&reader) };
        for blocks in [&mut graph.graphs, &mut graph.descriptions] {
            blocks.retain(|index| reader.blocks[*index as usize].summary.ends.first < horizon);
        }
        read(Source::Other(&graph));
    }
}

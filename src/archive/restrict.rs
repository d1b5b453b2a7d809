//! A snapshot that shows only some streams.

use std::sync::Arc;

use super::block::Block;
use super::segment::{Place, Projection};
use super::{Kind, Limits, QueryError, Record, Snapshot};
use crate::model::Term;

/// About what a decoded triple takes.
const TRIPLE_BYTES: u64 = 150;

impl Snapshot {
    /// The events and matches on these streams, and no knowledge. Those that share a block with
    /// other streams are held in memory, so that no statistic or filter tells of the others.
    pub(crate) fn restricted(self, streams: &[Term], limits: Limits) -> Result<Self, QueryError> {
        let (mut blocks, mut bytes) = (Vec::new(), 0);
        for block in self.blocks.iter().filter(|block| block.summary.kind != Kind::Knowledge) {
            let is_there = |stream| block.may_hold(Place::Description, stream).unwrap_or(true);
            if !streams.iter().any(is_there) {
                continue;
            }
            let mut records = Arc::unwrap_or_clone(block.records(&Projection::All)?);
            let all = records.len();
            records.retain(|record| streams.contains(&record.event.stream));
            if records.len() == all {
                blocks.push(block.clone());
                continue;
            }
            bytes += TRIPLE_BYTES * records.iter().map(Record::size).sum::<usize>() as u64;
            if bytes > limits.memory {
                return Err(QueryError::Memory(limits.memory));
            }
            blocks.extend(Block::in_memory(records));
        }
        Ok(Self { blocks, ..self })
    }
}

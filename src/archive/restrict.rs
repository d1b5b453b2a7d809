//! A snapshot that shows only some streams.

use std::sync::Arc;

use super::block::Block;
use super::segment::Projection;
use super::{Budget, Limits, QueryError, Snapshot};
use crate::model::Term;

impl Snapshot {
    /// The events and matches on these streams, and no knowledge. Those that share a block with
    /// other streams are held in memory, so that no statistic or filter tells of the others.
    pub(crate) fn restricted(self, streams: &[Term], limits: Limits) -> Result<Self, QueryError> {
        let (mut blocks, budget) = (Vec::new(), Budget::new(limits));
        let is_shown = |iri: &&String| streams.iter().any(|stream| stream.as_iri() == Some(iri));
        for block in self.timed_blocks() {
            let there = block.streams()?;
            match there.keys().filter(is_shown).count() {
                0 => {}
                all if all == there.len() => blocks.push(block.clone()),
                _ => {
                    let mut records = Arc::unwrap_or_clone(block.records(&Projection::All)?);
                    records.retain(|record| streams.contains(&record.event.stream));
                    blocks.extend(Block::in_memory(records));
                    _ = budget.check();
                    budget.outcome()?;
                }
            }
        }
        Ok(Self { blocks, ..self })
    }
}

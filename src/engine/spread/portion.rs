//! What one process needs of an event that another has read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{FIRST, Placement};
use crate::engine::Prepared;
use crate::matcher::Matcher;
use crate::model::binary::{self, DecodeError};
use crate::model::{Event, Time};
use crate::steps::Arrival;

/// Comes before each thing in a portion.
#[derive(Serialize, Deserialize)]
enum Tag {
    /// The graph of what follows. It travels once, unless queries see it under different aliases.
    Graph,
    Arrival {
        has_graph: bool,
        /// Whether another process counts the event for the summary.
        is_repeat: bool,
    },
    /// The notices of an event that [`FIRST`] must see whole.
    Deferred,
}

/// The bytes for one process.
#[derive(Clone, Default)]
pub(crate) struct Portion {
    pub bytes: Vec<u8>,
    /// The last graph among them.
    graph: Option<Arc<Event>>,
}

impl Portion {
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.graph = None;
    }

    #[inline]
    fn add(&mut self, arrival: &Arrival, is_repeat: bool) {
        arrival.event.iter().for_each(|graph| self.add_graph(graph));
        let tag = Tag::Arrival { has_graph: arrival.event.is_some(), is_repeat };
        binary::append(&(tag, arrival.to_wire()), &mut self.bytes);
    }

    fn add_graph(&mut self, graph: &Arc<Event>) {
        if !self.graph.replace(Arc::clone(graph)).is_some_and(|last| Arc::ptr_eq(&last, graph)) {
            binary::append(&(Tag::Graph, graph), &mut self.bytes);
        }
    }
}

impl Placement {
    /// Moves what other processes need of an event into their portions, which must be empty, and
    /// calls `concerns` at least once with each of those processes.
    #[inline]
    pub fn divide(
        &self,
        prepared: &mut Prepared,
        portions: &mut [Portion],
        mut concerns: impl FnMut(usize),
    ) {
        let own = self.seat.index;
        prepared.arrivals.retain(|arrival| {
            let all = &self.holders[arrival.query as usize];
            let holders = &all[Matcher::groups_of(arrival, all.len())];
            // Groups go round, unless one process has them all.
            let count = if holders.get(1) == holders.first() { 1 } else { self.seat.of };
            let holders = &holders[..count.min(holders.len())];
            let stays = holders.contains(&own);
            for (nth, &process) in holders.iter().enumerate().filter(|(_, it)| **it != own) {
                portions[process].add(arrival, stays || nth > 0);
                concerns(process);
            }
            stays
        });
        if let Some(event) = prepared.event.take_if(|_| self.defers && own != FIRST) {
            portions[FIRST].add_graph(&event);
            binary::append(&(Tag::Deferred, prepared.notices.take()), &mut portions[FIRST].bytes);
            concerns(FIRST);
        }
    }

    /// Makes of a portion's bytes what the engine takes, in its place at the end of a batch.
    #[inline]
    pub fn receive(
        &self,
        end: Time,
        mut bytes: &[u8],
        batch: &mut Vec<Prepared>,
    ) -> Result<(), DecodeError> {
        let (prepared, mut graph) = (batch.push_mut(Prepared::nothing(end, self.generation)), None);
        while !bytes.is_empty() {
            match take(&mut bytes)? {
                Tag::Graph => graph = Some(take(&mut bytes)?),
                Tag::Arrival { has_graph, is_repeat } => {
                    let mut arrival = Arrival::from_wire(take(&mut bytes)?, end);
                    arrival.event = graph.as_ref().filter(|_| has_graph).cloned();
                    arrival.fits.iter_mut().for_each(|fit| fit.is_first &= !is_repeat);
                    prepared.arrivals.push(arrival);
                }
                Tag::Deferred => {
                    (prepared.event, prepared.notices) = (graph.take(), take(&mut bytes)?)
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, DecodeError> {
    let value;
    (value, *bytes) = postcard::take_from_bytes(bytes)?;
    Ok(value)
}

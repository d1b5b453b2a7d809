//! Limits hold in each process, and a query that passes one in any of them stops in all.

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::limits::Stop;
use crate::model::Time;

/// The news that a query was stopped.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Halt {
    pub query: usize,
    /// The clock when it was noticed. The results before the stop are due by then.
    pub time: Time,
    stop: Stop,
}

impl Engine {
    /// The queries that are stopped, except those that are `known` to be.
    pub(crate) fn halts(&self, known: &[usize]) -> Vec<Halt> {
        let halts = self.queries.iter().enumerate().filter_map(|(number, query)| {
            let stop = query.state.stop.as_ref().filter(|_| !known.contains(&number))?;
            Some(Halt { query: number, time: self.clock.time, stop: stop.clone() })
        });
        halts.collect()
    }

    pub(crate) fn halt(&mut self, Halt { query, stop, .. }: Halt) {
        if let Some(query) = self.queries.get_mut(query).filter(|it| it.state.stop.is_none()) {
            query.stop_if(Err(stop));
        }
    }
}

//! Shows an event that has aliases of its own to each query under the names that the query uses.
//!
//! Plans have the knowledge's representatives compiled in, but cannot know those of one event.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::query::Query;
use crate::enrich::Aliases;
use crate::model::{Event, Term, TermMap};
use crate::steps::Arrivals;

/// The queries that name each IRI.
pub(super) struct Mentions(TermMap<Vec<u32>>);

impl Mentions {
    pub fn new(queries: &[Query], members: &[usize]) -> Self {
        let mut mentions = TermMap::<Vec<u32>>::default();
        for &query in members {
            for name in queries[query].representatives() {
                mentions.entry(name.clone()).or_default().push(query as u32);
            }
        }
        Self(mentions)
    }

    /// Replaces the arrivals of each query that names an alias with those of its view of the event.
    #[cold]
    pub fn respell(
        &self,
        event: &Event,
        aliases: &Aliases,
        needs_graph: &[bool],
        arrivals: &mut Arrivals,
        mut sift: impl FnMut(&Event, &mut Arrivals),
    ) {
        let mut used = BTreeMap::<u32, Vec<&Term>>::new();
        for name in aliases.members() {
            for &query in self.0.get(name).into_iter().flatten() {
                used.entry(query).or_default().push(name);
            }
        }
        used.retain(|_, names| names.iter().any(|&name| aliases.representative(name) != name));
        arrivals.retain(|arrival| !used.contains_key(&arrival.query));
        for (query, names) in used {
            let (view, mut found) = (Arc::new(aliases.view(event, &names)), Arrivals::new());
            sift(&view, &mut found);
            for mut arrival in found.into_iter().filter(|arrival| arrival.query == query) {
                arrival.event = needs_graph[query as usize].then(|| Arc::clone(&view));
                arrivals.push(arrival);
            }
        }
    }
}

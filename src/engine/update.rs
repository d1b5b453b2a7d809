//! Updates to the knowledge, and the events on `fyke:changes` that announce them.

use std::sync::Arc;

use hashbrown::HashMap;

use super::network::Network;
use super::{Engine, Notice};
use crate::enrich::{Changes, Knowledge, UpdateError};
use crate::limits::Stop;
use crate::model::vocab::fyke;
use crate::model::{Event, Term, Triple};
use crate::results::Match;

impl Engine {
    /// Edits the knowledge from outside. The next event sees the change, and open runs go on.
    pub fn update_knowledge(
        &mut self,
        delete: &[Triple],
        insert: &[Triple],
    ) -> Result<Changes, UpdateError> {
        self.flush();
        // The network is put back below if it can follow the change, and else built again.
        let network = self.network.take().and_then(Arc::into_inner);
        self.rewire();
        let Some(mut network) = network else {
            return Arc::make_mut(&mut self.knowledge).update(delete, insert);
        };
        // The queries that take whole batches have a copy of their own once a query has made an
        // update. Until then theirs is let go, so that the knowledge is edited in place.
        let shared = network.preparer.knowledge;
        let own = (!Arc::ptr_eq(&shared, &self.knowledge)).then_some(shared);
        let changes = Arc::make_mut(&mut self.knowledge).update(delete, insert)?;
        let (knowledge, early) = match own {
            None => (Arc::clone(&self.knowledge), Ok(changes.clone())),
            Some(mut own) => {
                let early = Arc::make_mut(&mut own).update(delete, insert);
                (own, early)
            }
        };
        // New representatives need new plans.
        if let Ok(early @ Changes { regrouped: false, .. }) = early
            && !changes.regrouped
        {
            network.preparer.stage.sieve.follow(early.altered(), knowledge.graph());
            (network.preparer.knowledge, network.preparer.generation) =
                (knowledge, self.generation);
            network.follow(&changes, &self.knowledge);
            self.network = Some(Arc::new(network));
        }
        Ok(changes)
    }
}

impl Network {
    /// Lets the queries that take events in turn see the thresholds that have changed.
    fn follow(&self, changes: &Changes, knowledge: &Knowledge) {
        let Some(ordered) = &self.ordered else { return };
        for stage in ordered.deferred.iter().chain([&ordered.derived]) {
            stage.sieve.follow(changes.altered(), knowledge.graph());
        }
    }
}

/// Deletes and then inserts what a match's head says. With `announces`, gives the event for
/// `fyke:changes` if anything was altered.
pub(super) fn apply(
    engine: &mut Engine,
    found: &Match,
    announces: bool,
) -> Result<Option<Event>, Stop> {
    let mut changes = Arc::make_mut(&mut engine.knowledge)
        .update(&found.deleted, &found.graph)
        .map_err(|error| Stop::Update(error.to_string()))?;
    // The batch at hand was prepared with the old representatives, so plans cannot follow them.
    let renamed = engine
        .queries
        .iter()
        .filter(|_| changes.regrouped)
        .find_map(|query| query.renamed(&engine.knowledge));
    if let Some(name) = renamed.cloned() {
        let undone =
            Arc::make_mut(&mut engine.knowledge).update(&changes.inserted, &changes.deleted);
        let refusal = format!(
            "it would change what {name}, which a query names, is owl:sameAs; state that in the \
             knowledge files"
        );
        return Err(Stop::Update(undone.map_or_else(|error| error.to_string(), |_| refusal)));
    }
    engine.network.iter().for_each(|network| network.follow(&changes, &engine.knowledge));
    engine.updates += u64::from(!changes.is_empty());
    let notice = |problem| Notice { event: found.name(), time: found.interval.end, problem };
    engine.notices.add(changes.problems.drain(..).map(notice));
    Ok((announces && !changes.is_empty()).then(|| announcement(found, &changes)))
}

fn announcement(found: &Match, changes: &Changes) -> Event {
    let identity = format!("{:032x}", found.identity());
    let (mut nodes, mut graph) = (HashMap::new(), Vec::new());
    let altered = changes
        .deleted
        .iter()
        .map(|triple| (triple, &fyke::OLD))
        .chain(changes.inserted.iter().map(|triple| (triple, &fyke::NEW)));
    for (Triple { subject, predicate, object }, role) in altered {
        let count = nodes.len();
        let node = nodes.entry((subject, predicate)).or_insert_with(|| {
            let node = Term::blank(&format!("c{identity}n{count}"));
            graph.push(Triple::new(node.clone(), fyke::SUBJECT.clone(), subject.clone()));
            graph.push(Triple::new(node.clone(), fyke::PREDICATE.clone(), predicate.clone()));
            node
        });
        graph.push(Triple::new(node.clone(), Term::clone(role), object.clone()));
    }
    Event::new(
        Term::iri(&format!("{}change:{identity}", fyke::NAMESPACE)),
        found.interval.end,
        graph,
    )
    .on(fyke::CHANGES.clone())
}

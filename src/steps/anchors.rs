//! An index that picks the few sub-queries an event can fit.
//!
//! Each sub-query is filed under one triple that it cannot do without, the one that the fewest
//! other sub-queries need.

use hashbrown::HashMap;

use crate::model::{TermMap, Triple};
use crate::plan::{Pattern, Plan};

#[derive(Default)]
pub(super) struct Anchors {
    by_predicate: TermMap<Filed>,
    unanchored: Vec<u32>,
}

#[derive(Default)]
struct Filed {
    any: Vec<u32>,
    by_subject: TermMap<Vec<u32>>,
    by_object: TermMap<Vec<u32>>,
}

impl Anchors {
    /// Also gives each plan's anchor, as a place among its operations.
    pub fn new(plans: &[&Plan]) -> (Self, Vec<Option<usize>>) {
        let candidates = |plan: &Plan| {
            plan.requires().filter(|(_, [_, predicate, _])| predicate.is_some()).collect::<Vec<_>>()
        };
        let mut demand = HashMap::<Pattern, usize>::new();
        plans
            .iter()
            .flat_map(|plan| candidates(plan))
            .for_each(|(_, pattern)| *demand.entry(pattern).or_default() += 1);

        let mut anchors = Self::default();
        let mut places = Vec::new();
        for (id, plan) in (0..).zip(plans) {
            let is_vague = |[subject, _, object]: &Pattern| subject.is_none() && object.is_none();
            let best = candidates(plan)
                .into_iter()
                .min_by_key(|(_, pattern)| (is_vague(pattern), demand[pattern]));
            places.push(best.as_ref().map(|&(place, _)| place));
            let list = match best {
                Some((_, [subject, Some(predicate), object])) => {
                    let filed = anchors.by_predicate.entry(predicate).or_default();
                    match (subject, object) {
                        (Some(subject), _) => filed.by_subject.entry(subject).or_default(),
                        (_, Some(object)) => filed.by_object.entry(object).or_default(),
                        _ => &mut filed.any,
                    }
                }
                _ => &mut anchors.unanchored,
            };
            list.push(id);
        }
        (anchors, places)
    }

    /// Replaces `picked` with the sub-queries whose anchors are among the triples, in order.
    #[inline]
    pub fn pick(&self, triples: &[Triple], picked: &mut Vec<u32>) {
        picked.clear();
        let mut add = |ids: &[u32]| ids.iter().for_each(|&id| picked.push(id));
        add(&self.unanchored);
        for triple in triples {
            let Some(filed) = self.by_predicate.get(&triple.predicate) else { continue };
            add(&filed.any);
            add(filed.by_object.get(&triple.object).map_or(&[], Vec::as_slice));
            add(filed.by_subject.get(&triple.subject).map_or(&[], Vec::as_slice));
        }
        if picked.len() > 1 {
            picked.sort_unstable();
            picked.dedup();
        }
    }
}

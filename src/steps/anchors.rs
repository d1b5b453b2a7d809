//! An index that picks the few sub-queries an event can fit.
//!
//! Each sub-query is filed under one triple that it cannot do without, the one that the fewest
//! other sub-queries need. Where that leaves a crowd, their conditions tell them apart: by the
//! terms that they list, or by the [`Ranges`] of a value.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::ranges::Ranges;
use crate::model::{Graph, Term, TermMap, Triple};
use crate::plan::{Pattern, Plan};
use crate::rewrite::KNOWLEDGE;

/// Fewer sub-queries than this are simply tried, which also shows best why one never fits.
const CROWD: usize = 8;

/// Marks, in a list of sub-queries, the number of some [`Ranges`]. Such entries sort last.
const RANGES: u32 = 1 << 31;

#[derive(Default)]
pub(super) struct Anchors {
    by_predicate: TermMap<Filed>,
    unanchored: Vec<u32>,
    ranges: Vec<Ranges>,
    /// For a subject and a predicate of the knowledge: which members of which ranges read it.
    thresholds: HashMap<[Term; 2], Vec<(usize, u32)>>,
}

#[derive(Default)]
struct Filed {
    any: Vec<u32>,
    by_subject: TermMap<Vec<u32>>,
    by_object: TermMap<Vec<u32>>,
}

impl Anchors {
    /// Also gives each plan's anchor, as a place among its operations.
    pub fn new(plans: &[&Plan], knowledge: &Graph) -> (Self, Vec<Option<usize>>) {
        let (mut anchors, mut places) = (Self::default(), Vec::new());
        let mut lists = IndexMap::<Pattern, Vec<u32>>::new();
        for (id, anchor) in (0..).zip(choose(plans)) {
            places.push(anchor.as_ref().map(|&(place, _)| place));
            let patterns = anchor.map_or(vec![Pattern::default()], |(_, patterns)| patterns);
            patterns.into_iter().for_each(|pattern| lists.entry(pattern).or_default().push(id));
        }
        for (pattern, mut list) in lists {
            let mut by_predicate = IndexMap::<_, Vec<_>>::new();
            for &id in list.iter().filter(|_| list.len() >= CROWD) {
                if let Some(range) = plans[id as usize].range(KNOWLEDGE) {
                    by_predicate.entry(range.predicate.clone()).or_default().push((id, range));
                }
            }
            for (predicate, members) in
                by_predicate.into_iter().filter(|(_, all)| all.len() >= CROWD)
            {
                members.iter().for_each(|(id, range)| places[*id as usize] = Some(range.place));
                list.retain(|id| members.binary_search_by_key(id, |&(id, _)| id).is_err());
                list.push(anchors.add_ranges(Ranges::new(predicate, members, knowledge)));
            }
            anchors.list(pattern).append(&mut list);
        }
        (anchors, places)
    }

    fn add_ranges(&mut self, ranges: Ranges) -> u32 {
        let number = self.ranges.len();
        for (stated, member) in ranges.thresholds() {
            self.thresholds.entry(stated.clone()).or_default().push((number, member));
        }
        self.ranges.push(ranges);
        RANGES | number as u32
    }

    fn list(&mut self, [subject, predicate, object]: Pattern) -> &mut Vec<u32> {
        let Some(predicate) = predicate else { return &mut self.unanchored };
        let filed = self.by_predicate.entry(predicate).or_default();
        match (subject, object) {
            (Some(subject), _) => filed.by_subject.entry(subject).or_default(),
            (_, Some(object)) => filed.by_object.entry(object).or_default(),
            _ => &mut filed.any,
        }
    }

    /// Reads again the thresholds among the triples that have come or gone; with `None`, all.
    pub fn follow<'a>(&self, altered: Option<impl Iterator<Item = &'a Triple>>, knowledge: &Graph) {
        if self.thresholds.is_empty() {
            return;
        }
        let readers = |triple: &Triple| {
            self.thresholds.get(&[triple.subject.clone(), triple.predicate.clone()])
        };
        let readers: Vec<_> = match altered {
            Some(triples) => triples.filter_map(readers).collect(),
            None => self.thresholds.values().collect(),
        };
        let mut stale = BTreeMap::<usize, Vec<u32>>::new();
        for &(ranges, member) in readers.into_iter().flatten() {
            stale.entry(ranges).or_default().push(member);
        }
        for (ranges, mut members) in stale {
            members.sort_unstable();
            self.ranges[ranges].follow(&members, knowledge);
        }
    }

    /// Replaces `picked` with the sub-queries whose anchors are among the triples, in order.
    #[inline(always)]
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
        tidy(picked);
        if picked.last().is_some_and(|&last| last >= RANGES) {
            self.pick_in_ranges(triples, picked);
        }
    }

    fn pick_in_ranges(&self, triples: &[Triple], picked: &mut Vec<u32>) {
        let marks = picked.partition_point(|&id| id < RANGES)..picked.len();
        for mark in marks.clone() {
            self.ranges[(picked[mark] - RANGES) as usize].pick(triples, picked);
        }
        picked.drain(marks);
        tidy(picked);
    }
}

#[inline]
fn tidy(picked: &mut Vec<u32>) {
    if picked.len() > 1 {
        picked.sort_unstable();
        picked.dedup();
    }
}

/// For each plan, the place of its anchor, and the patterns of which an event must have one.
fn choose(plans: &[&Plan]) -> Vec<Option<(usize, Vec<Pattern>)>> {
    let stated = |plan: &Plan| -> Vec<_> {
        let triples = plan.requires().filter(|(_, [_, predicate, _])| predicate.is_some());
        triples.map(|(place, pattern)| (place, vec![pattern])).collect()
    };
    let candidates: Vec<_> =
        plans.iter().map(|plan| [stated(plan), plan.requires_one_of().collect()]).collect();
    let mut demands = HashMap::<&Pattern, usize>::new();
    for pattern in candidates.iter().flatten().flatten().flat_map(|(_, patterns)| patterns) {
        *demands.entry(pattern).or_default() += 1;
    }
    let cost = |(_, patterns): &&(usize, Vec<Pattern>)| {
        let is_vague = |[subject, _, object]: &Pattern| subject.is_none() && object.is_none();
        (patterns.iter().any(is_vague), patterns.iter().map(|one| demands[one]).sum::<usize>())
    };
    let best = |[stated, listed]: &[Vec<_>; 2]| {
        let best = stated.iter().min_by_key(cost)?;
        let listed = listed.iter().filter(|_| cost(&best).1 >= CROWD);
        [best].into_iter().chain(listed).min_by_key(cost).cloned()
    };
    candidates.iter().map(best).collect()
}

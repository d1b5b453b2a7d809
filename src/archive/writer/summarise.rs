//! Merges consecutive events of a key that say the same thing into one that spans them.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::Archive;
use super::compact::Rewrite;
use crate::archive::Snapshot;
use crate::archive::error::Result;
use crate::archive::record::{Kind, Record};
use crate::archive::segment::{Place, Span};
use crate::archive::text::hash;
use crate::model::{Duration, Event, Term, Time};

/// Which events to merge.
#[derive(Clone, Debug)]
pub struct SummaryRule {
    /// The properties whose values make an event's key, such as `sosa:madeBySensor`. With none, the
    /// key is the subjects that the event shares with other events.
    pub keys: Vec<Term>,
    /// Properties whose values do not count as something said, such as a message number.
    pub ignored: Vec<Term>,
    /// The longest silence between two events that are merged.
    pub gap: Duration,
    /// Only events that end before this are merged.
    pub before: Time,
}

/// What summarising did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summarised {
    /// Events that were merged into an earlier one.
    pub merged: u64,
    /// Events that have no key, and so were left alone.
    pub keyless: u64,
}

/// A term, or the number of a node that only one event speaks of.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Shared(Term),
    Own(usize),
    /// The event's own start or end.
    Stamp,
}

/// The first of some events that say the same, stretched to the end of the last.
struct Episode {
    record: Record,
    says: Vec<[Node; 3]>,
}

struct Summariser<'a> {
    rule: &'a SummaryRule,
    /// The hashes of the subjects of more than one event, and of the nodes of the knowledge.
    shared: HashSet<u64>,
    /// The hashes of the names of the events that matches took, which must stay as they are.
    taken: HashSet<u64>,
    open: HashMap<Vec<Term>, Episode>,
    outcome: Summarised,
}

impl Archive {
    /// Merges events for good. The merged event has the first one's name and graph.
    pub fn summarise(&mut self, rule: &SummaryRule) -> Result<Summarised> {
        self.refuse_if_a_part()?;
        self.flush()?;
        self.register = None;
        let snapshot = self.snapshot()?;
        let mut summariser = Summariser::new(rule, &snapshot)?;
        let replaced: HashSet<u64> =
            snapshot.timed_blocks().filter_map(|block| block.segment()).collect();
        self.rewrite(&Vec::from_iter(replaced), |rewrite| {
            for records in snapshot.records(&[Kind::Event], Span::ALL) {
                let records = records?;
                let now = records.last().map_or(Time::MIN, |record| record.event.interval.end);
                records.into_iter().try_for_each(|record| summariser.take(record, rewrite))?;
                summariser.close_before(now - rule.gap, rewrite)?;
            }
            summariser.close_before(Time::MAX, rewrite)?;
            snapshot.blocks_of(Kind::Match).try_for_each(|block| rewrite.carry(block))
        })?;
        Ok(summariser.outcome)
    }
}

impl<'a> Summariser<'a> {
    fn new(rule: &'a SummaryRule, snapshot: &Snapshot) -> Result<Self> {
        let (mut subjects, mut taken) = (Vec::new(), HashSet::new());
        for records in snapshot.records(&[Kind::Event], Span::ALL) {
            for record in records? {
                let mut own: Vec<u64> =
                    record.event.asserted().iter().map(|t| hash(&t.subject)).collect();
                own.sort_unstable();
                own.dedup();
                subjects.append(&mut own);
            }
        }
        subjects.sort_unstable();
        let repeated = subjects.windows(2).filter(|pair| pair[0] == pair[1]);
        let mut shared: HashSet<u64> = repeated.map(|pair| pair[0]).collect();
        for block in snapshot.blocks_of(Kind::Knowledge) {
            shared.extend(block.hashes(Place::Subject)?);
        }
        for block in snapshot.blocks_of(Kind::Match) {
            taken.extend(block.hashes(Place::Description)?);
        }
        Ok(Self { rule, shared, taken, open: HashMap::new(), outcome: Summarised::default() })
    }

    fn take(&mut self, record: Record, rewrite: &mut Rewrite) -> Result<()> {
        let interval = record.event.interval;
        let Some(key) = self.key(&record.event) else {
            self.outcome.keyless += 1;
            return rewrite.push(record);
        };
        let is_fixed = interval.end >= self.rule.before || self.taken.contains(&hash(&record.name));
        let says = self.says(&record.event);
        if let Some(episode) = self.open.get_mut(&key)
            && !is_fixed
            && episode.says == says
            && interval.start - episode.record.event.interval.end <= self.rule.gap
        {
            let spanned = &mut Arc::make_mut(&mut episode.record.event).interval;
            (spanned.start, spanned.end) = (spanned.start.min(interval.start), interval.end);
            self.outcome.merged += 1;
            return Ok(());
        }
        self.open.remove(&key).map_or(Ok(()), |over| rewrite.push(over.record))?;
        if is_fixed {
            return rewrite.push(record);
        }
        self.open.insert(key, Episode { record, says });
        Ok(())
    }

    /// Writes the episodes that no later instant can continue. If an interval that reaches further
    /// back comes later, it starts an episode of its own.
    fn close_before(&mut self, time: Time, rewrite: &mut Rewrite) -> Result<()> {
        let is_over = |record: &Record| record.event.interval.end < time || time == Time::MAX;
        let over = self.open.extract_if(|_, episode| is_over(&episode.record));
        let over: BTreeMap<_, _> =
            over.map(|(_, Episode { record, .. })| (record.sequence, record)).collect();
        over.into_values().try_for_each(|record| rewrite.push(record))
    }

    /// The event's stream, then the terms of its key.
    fn key(&self, event: &Event) -> Option<Vec<Term>> {
        let triples = || event.triples().iter();
        let mut key = vec![event.stream.clone()];
        let mut add = |mut terms: Vec<&Term>| {
            terms.sort();
            terms.dedup();
            key.extend(terms.iter().copied().cloned());
            (!terms.is_empty()).then_some(())
        };
        if self.rule.keys.is_empty() {
            let subjects = event.asserted().iter().map(|triple| &triple.subject);
            add(subjects.filter(|subject| self.shared.contains(&hash(subject))).collect())?;
        }
        for property in &self.rule.keys {
            add(triples().filter(|t| t.predicate == *property).map(|t| &t.object).collect())?;
        }
        Some(key)
    }

    /// The asserted triples, less what would differ between any two events.
    fn says(&self, event: &Event) -> Vec<[Node; 3]> {
        let said = || event.asserted().iter().filter(|t| !self.rule.ignored.contains(&t.predicate));
        let mut own: HashMap<_, _> = HashMap::from([(&event.name, 0)]);
        for subject in said().map(|t| &t.subject).filter(|s| !self.shared.contains(&hash(s))) {
            let number = own.len();
            own.entry(subject).or_insert(number);
        }
        let node =
            |term: &Term| match (own.get(term), term.as_timestamp().map(|stamp| stamp.time())) {
                (Some(&number), _) => Node::Own(number),
                (_, Some(time)) if [event.interval.start, event.interval.end].contains(&time) => {
                    Node::Stamp
                }
                _ => Node::Shared(term.clone()),
            };
        let mut says: Vec<_> = said().map(|triple| triple.terms().map(node)).collect();
        says.sort();
        says
    }
}

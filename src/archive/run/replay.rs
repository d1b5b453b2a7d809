//! Feeds an engine from an archive, and from there on into other input.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;

use super::RunError;
use super::checkpoint::{self, Provenance};
use crate::archive::catalog::Catalog;
use crate::archive::sparql::Past;
use crate::archive::{Kind, Snapshot, Span};
use crate::enrich::Knowledge;
use crate::model::{Event, Term, Time, mix, vocab};
use crate::order::{Batch, Feed};

/// How many archived events go into one batch at most.
const BATCH: usize = 4096;

/// The events that an archive has in a span of time, ready to be run again.
pub struct Replay {
    snapshot: Snapshot,
    span: Span,
    provenance: Provenance,
    given: Option<Vec<u8>>,
}

/// A reason why a replay may find less than a run over the original input would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// Not every event was kept.
    Partial,
    /// The rules or the entailment are not those that the archive was written with.
    OtherRules,
}

impl Replay {
    /// Takes a snapshot of the archive. A writer may be at work.
    pub fn open(folder: &std::path::Path, span: Span) -> Result<Self, RunError> {
        let catalog = Catalog::open(&crate::archive::parts(folder)?[0])?;
        Ok(Self {
            snapshot: Snapshot::open(folder)?,
            span,
            provenance: checkpoint::load(catalog.state(checkpoint::PROVENANCE)?)?
                .unwrap_or_default(),
            given: catalog.state(checkpoint::GIVEN)?,
        })
    }

    /// If `knowledge` has only rules, gives it the triples that the archive's last run was given.
    pub fn supply(&self, knowledge: &mut Knowledge) -> Result<Vec<Caveat>, RunError> {
        let mut caveats = Vec::from_iter(self.provenance.is_partial.then_some(Caveat::Partial));
        if knowledge.asserted().next().is_some() {
            return Ok(caveats);
        }
        let before = knowledge.digest();
        let triples = match &self.given {
            Some(bytes) => checkpoint::load_graph(bytes)?,
            None => self
                .snapshot
                .knowledge()?
                .map_or_else(Vec::new, |all| all.event.asserted().to_vec()),
        };
        if !triples.is_empty() {
            *knowledge = knowledge.with_asserted(triples).map_err(Box::new)?;
        }
        let is_known = [0, before, knowledge.digest()].contains(&self.provenance.given);
        caveats.extend((!is_known).then_some(Caveat::OtherRules));
        Ok(caveats)
    }

    /// The archive, for [`Engine::set_history`](crate::Engine::set_history).
    pub fn past(&self) -> Arc<Past> {
        Arc::new(Past::new(&self.snapshot))
    }

    /// The archived events, merged in stream order with those of `input` that are not among them.
    ///
    /// `streams` are those that the queries name. Matches on one of them are replayed too. If there is
    /// just one and the archive has nothing on it, it stands for `fyke:input`, as it would in a run.
    pub fn events(
        &self,
        streams: &[Term],
        input: Option<Feed<Event>>,
    ) -> Result<impl Iterator<Item = Result<Batch<Event>, RunError>> + use<>, RunError> {
        let archived = self.snapshot.info()?.streams;
        let has = |stream: &Term, kind: Option<Kind>| {
            archived.iter().any(|known| {
                stream.as_iri() == Some(&known.iri) && kind.is_none_or(|kind| kind == known.kind)
            })
        };
        let queries: Vec<Term> =
            streams.iter().filter(|stream| has(stream, Some(Kind::Match))).cloned().collect();
        let stand_in = match streams {
            [only] if !has(only, None) => Some(only.clone()),
            _ => None,
        };
        let kinds: &[Kind] =
            if queries.is_empty() { &[Kind::Event] } else { &[Kind::Event, Kind::Match] };
        let archived = self.snapshot.records(kinds, self.span).map(move |records| {
            let wanted = records?
                .into_iter()
                .filter(|r| r.kind == Kind::Event || queries.contains(&r.event.stream));
            let event = |record: crate::archive::Record| match (
                Arc::unwrap_or_clone(record.event),
                &stand_in,
            ) {
                (event, Some(stream)) if event.stream == *vocab::fyke::INPUT => {
                    event.on(stream.clone())
                }
                (event, _) => event,
            };
            Ok(wanted.map(event).collect())
        });
        let mut merge = Merge {
            archived,
            input,
            span: self.span,
            waiting: Default::default(),
            instant: (Time::MIN, HashMap::new()),
        };
        Ok(std::iter::from_fn(move || merge.batch().transpose()))
    }
}

struct Merge<A> {
    archived: A,
    /// `None` once it has ended.
    input: Option<Feed<Event>>,
    span: Span,
    /// Events of the archive, and of the input.
    waiting: [VecDeque<Event>; 2],
    /// The archived events of the latest instant that the input has not repeated yet.
    instant: (Time, HashMap<u64, u32>),
}

impl<A: Iterator<Item = Result<Vec<Event>, RunError>>> Merge<A> {
    fn batch(&mut self) -> Result<Option<Batch<Event>>, RunError> {
        let ([old, new], mut batch) = (&mut self.waiting, Batch::default());
        while old.is_empty()
            && let Some(events) = self.archived.next()
        {
            *old = events?.into();
        }
        if new.is_empty() {
            match self.input.as_mut().and_then(Iterator::next).transpose()? {
                Some(Batch { events, set_aside }) => {
                    new.extend(
                        events.into_iter().filter(|event| self.span.contains(event.interval.end)),
                    );
                    batch.set_aside = set_aside;
                }
                None if old.is_empty() => return Ok(None),
                None => self.input = None,
            }
        }
        if self.input.is_none() {
            batch.events.extend(old.drain(..old.len().min(BATCH)));
            return Ok(Some(batch));
        }
        // If the archive runs out here, the next batch refills it before the input goes on.
        let had_old = !old.is_empty();
        while let Some(time) = new.front().map(|event| event.interval.end)
            && (!had_old || !old.is_empty())
        {
            let (latest, repeats) = &mut self.instant;
            if let Some(event) = old.pop_front_if(|event| event.interval.end <= time) {
                if std::mem::replace(latest, event.interval.end) != event.interval.end {
                    repeats.clear();
                }
                *repeats.entry(likeness(&event)).or_default() += 1;
                batch.events.push(event);
            } else if let Some(event) = new.pop_front() {
                match (*latest == time).then(|| repeats.get_mut(&likeness(&event))).flatten() {
                    Some(count @ 1..) => *count -= 1,
                    _ => batch.events.push(event),
                }
            }
        }
        Ok(Some(batch))
    }
}

/// A hash of an event that leaves out the labels of blank nodes, which differ from file to file.
fn likeness(event: &Event) -> u64 {
    let digest = |term: &Term| if term.as_blank().is_some() { 0 } else { term.digest() };
    let triples =
        event.asserted().iter().map(|triple| triple.terms().map(digest).into_iter().fold(0, mix));
    mix(mix(digest(&event.name), event.interval.start.0 as u64), triples.fold(0, u64::wrapping_add))
}

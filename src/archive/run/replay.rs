//! Feeds an engine from an archive, and from there on into other input.

use std::sync::Arc;

use super::RunError;
use super::merge::Merge;
use super::provenance::{Provenance, decode_given};
use crate::archive::catalog::Catalog;
use crate::archive::sparql::Past;
use crate::archive::{Kind, Record, Snapshot, Span, state};
use crate::enrich::Knowledge;
use crate::model::{Event, Term, vocab};
use crate::order::{Batch, Feed};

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
            provenance: state::decode(catalog.state(state::PROVENANCE)?)?.unwrap_or_default(),
            given: catalog.state(state::GIVEN)?,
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
            Some(bytes) => decode_given(bytes)?,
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
        let is_wanted = move |record: &Record| {
            record.kind == Kind::Event || queries.contains(&record.event.stream)
        };
        let event = move |record: Record| match (Arc::unwrap_or_clone(record.event), &stand_in) {
            (event, Some(stream)) if event.stream == *vocab::fyke::INPUT => {
                event.on(stream.clone())
            }
            (event, _) => event,
        };
        let archived = (self.snapshot.records(kinds, self.span))
            .map(move |records| Ok(records?.into_iter().filter(&is_wanted).map(&event).collect()));
        let mut merge = Merge::new(archived, input, self.span);
        Ok(std::iter::from_fn(move || merge.batch().transpose()))
    }
}

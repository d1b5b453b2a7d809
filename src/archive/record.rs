//! An event as the archive holds it.

use std::sync::Arc;

use crate::model::vocab::{fyke, prov, rdf};
use crate::model::{Event, Term, Triple};
use crate::plan::{Flow, MORE};

/// What a record is. A block holds records of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// An event that came in.
    Event,
    /// A query's result, on the stream that the query names.
    Match,
    /// The background knowledge, which has no time and no stream.
    Knowledge,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Event, Self::Match, Self::Knowledge];

    /// The word that stands for it in segments and in the catalog.
    pub fn name(self) -> &'static str {
        ["event", "match", "knowledge"][self as usize]
    }
}

/// An archived event, match or knowledge graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Which of the three it is.
    pub kind: Kind,
    /// Its number among the records of its kind, in the order in which they were archived.
    pub sequence: u64,
    /// The name of its graph in the archive. That is the event's own, unless another had it first.
    pub name: Term,
    /// The event as it came, with its inferences.
    pub event: Arc<Event>,
    /// For a match, what it took, in stream order.
    pub took: Vec<Link>,
    /// Part of [`Event::digest`], by which the event is known if it comes again.
    pub(super) digest: u32,
}

/// An event that a match took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// `fyke:step:` and the name of the step that took it.
    pub step: Term,
    /// Its [`Record::name`].
    pub event: Term,
}

/// What a record counts for in a block, in triples, however few it has.
pub(super) const LEAST_WEIGHT: usize = 8;

/// What the IRI of a step begins with.
pub(super) const STEP: &str = "urn:fyke:step:";

impl Record {
    pub(super) fn knowledge(event: Arc<Event>) -> Self {
        let name = event.name.clone();
        Self { kind: Kind::Knowledge, sequence: 0, name, event, took: Vec::new(), digest: 0 }
    }

    /// The name that the event came with, if it has another in the archive.
    pub fn given_name(&self) -> Option<&Term> {
        (self.name != self.event.name).then_some(&self.event.name)
    }

    /// What the default graph says about the record.
    pub fn description(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        _ = self.describe(None, |predicate, object| {
            triples.push(Triple::new(self.name.clone(), predicate.clone(), object.clone()));
            MORE
        });
        triples
    }

    /// Gives the predicate and object of each triple of the description, or those of one predicate.
    #[inline]
    pub(super) fn describe(
        &self,
        only: Option<&Term>,
        mut say: impl FnMut(&Term, &Term) -> Flow,
    ) -> Flow {
        if self.kind == Kind::Knowledge {
            return MORE;
        }
        let mut offer = |predicate: &Term, object: &Term| {
            if only.is_none_or(|only| only == predicate) { say(predicate, object) } else { MORE }
        };
        offer(&fyke::START, &self.event.interval.start.into())?;
        offer(&fyke::END, &self.event.interval.end.into())?;
        offer(&fyke::STREAM, &self.event.stream)?;
        if let Some(name) = self.given_name() {
            offer(&fyke::NAME, name)?;
        }
        if self.kind == Kind::Match {
            offer(&rdf::TYPE, &fyke::MATCH)?;
            offer(&fyke::QUERY, &self.event.stream)?;
        }
        self.took.iter().try_for_each(|Link { step, event }| {
            offer(&prov::WAS_DERIVED_FROM, event)?;
            offer(step, event)
        })
    }

    /// Whether some description may have this predicate.
    pub(super) fn may_describe(predicate: &Term) -> bool {
        [&fyke::START, &fyke::END, &fyke::STREAM, &fyke::NAME]
            .iter()
            .any(|term| ***term == *predicate)
            || Self::only_describes_matches(predicate)
    }

    pub(super) fn only_describes_matches(predicate: &Term) -> bool {
        [&rdf::TYPE, &fyke::QUERY, &prov::WAS_DERIVED_FROM].iter().any(|term| ***term == *predicate)
            || predicate.as_iri().is_some_and(|iri| iri.starts_with(STEP))
    }

    /// Its triples and links, with a long string counting as several.
    pub(super) fn size(&self) -> usize {
        let triples = self.event.triples();
        let text: usize = triples.iter().filter_map(|t| t.object.as_string()).map(str::len).sum();
        triples.len() + self.took.len() + text / 64
    }
}

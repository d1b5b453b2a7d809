//! What an input holds, for a user who has yet to write a query for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;

use super::harvest::{self, Policy, Scatter};
use super::{FeedError, sorted};
use crate::model::{Duration, Event, Interval, Term, vocab};
use crate::read::piece::Piece;
use crate::read::resources::ldes;
use crate::read::source::{Chunk, Source};
use crate::read::{Document, Format, Input, Options, SetAside};

/// Further classes and properties, and further rejects, are not listed.
const MOST_LISTED: usize = 1000;
const MOST_TIME_PLACES: usize = 8;
const SAMPLES: usize = 3;

/// A summary of an input's events.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The formats of its files.
    pub formats: Vec<Format>,
    /// The mapping that was written for its first table, if it was given none.
    pub starter: Option<String>,
    /// The number of events.
    pub events: u64,
    /// The number of their triples.
    pub triples: u64,
    /// From the first start to the last end.
    pub span: Option<Interval>,
    /// Where the first events state their time, unless the input is a pipe.
    pub time_places: Vec<TimePlace>,
    /// How far the events are from being in order; `None` if their statements are scattered.
    pub disorder: Option<Disorder>,
    /// The number of instances of each class.
    pub classes: BTreeMap<Term, u64>,
    /// The use of each property but `rdf:type`.
    pub properties: BTreeMap<Term, Usage>,
    /// The number of records that gave no event.
    pub rejected: u64,
    /// The first of those, and what else was not used.
    pub set_aside: SetAside,
}

/// A property that states a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimePlace {
    /// Its IRI.
    pub property: Term,
    /// Whether it is used in the default graph, next to the events' graphs.
    pub is_outside: bool,
}

/// The events that come after a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Disorder {
    /// How many there are.
    pub count: u64,
    /// The `--max-delay` that a pipe would need for them.
    pub delay: Duration,
}

/// How a property is used.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The number of triples.
    pub count: u64,
    /// Its first few different values.
    pub samples: Vec<Term>,
}

impl Survey {
    /// Reads all of `input`. A table with no mapping is read by one that is written for it.
    pub fn of(input: &Input, options: &Options) -> Result<Self, FeedError> {
        let source = Source { writes_starter: true, ..Source::new(input, options)? };
        let (mut documents, mut tally) = (Documents::default(), Tally::default());
        let scatter = if source.is_pipe() { Scatter::Settle } else { Scatter::Restart };
        let policy = Policy { prepare: Box::new(|event| event), scatter };
        let outcome = harvest::all(&source, policy).try_for_each(|harvest| {
            let harvest = harvest?;
            documents.add(&harvest.document);
            tally.add(&harvest.batch.events, harvest.batch.set_aside);
            Ok(())
        });
        let survey = match outcome {
            Ok(()) => tally.finish(),
            Err(FeedError::Restart) => Self::of_scattered(&source)?,
            Err(error) => return Err(error),
        };
        let first = if source.is_pipe() { None } else { source.chunks().next().transpose()? };
        if let Some(chunk) = &first {
            documents.add(&chunk.document);
        }
        let Documents { formats, starter } = documents;
        let time_places = first.as_ref().map(time_places).unwrap_or_default();
        Ok(Self { formats, starter, time_places, ..survey })
    }

    /// Sorting hides how far the events were from being in order.
    fn of_scattered(source: &Source) -> Result<Self, FeedError> {
        let mut tally = Tally::default();
        for batch in sorted::lane(source.clone(), Arc::new(|event| event)) {
            let batch = batch?;
            tally.add(&batch.events, batch.set_aside);
        }
        Ok(Self { disorder: None, ..tally.finish() })
    }
}

/// What is known of the documents, apart from their events.
#[derive(Default)]
struct Documents {
    formats: Vec<Format>,
    starter: Option<String>,
}

impl Documents {
    fn add(&mut self, document: &Document) {
        if !self.formats.contains(&document.format) {
            self.formats.push(document.format);
        }
        self.starter = self.starter.take().or_else(|| document.starter.clone());
    }
}

/// The properties that speak of time in a document's first chunk.
fn time_places(chunk: &Chunk) -> Vec<TimePlace> {
    let (mut places, mut has_graphs) = (Vec::new(), false);
    chunk.parse(&mut |piece| {
        let (triples, is_outside) = match &piece {
            Piece::Note(note) => (std::slice::from_ref(&note.triple), true),
            Piece::Block(block) => (&block.triples[..], false),
            Piece::Event(_, event) => (event.asserted(), false),
            _ => return,
        };
        has_graphs |= matches!(piece, Piece::Block(_));
        let dating = &chunk.document.dating;
        for triple in triples {
            let is_stated = dating.is_about_time(triple) || ldes::is_timestamp_path(triple);
            let property =
                if ldes::is_timestamp_path(triple) { &triple.object } else { &triple.predicate };
            let place = TimePlace { property: property.clone(), is_outside };
            if is_stated && places.len() < MOST_TIME_PLACES && !places.contains(&place) {
                places.push(place);
            }
        }
    });
    places.iter_mut().for_each(|place| place.is_outside &= has_graphs);
    places
}

#[derive(Default)]
struct Tally {
    survey: Survey,
    disorder: Disorder,
    classes: HashMap<Term, u64>,
    properties: HashMap<Term, Usage>,
}

impl Tally {
    fn finish(self) -> Survey {
        Survey {
            disorder: Some(self.disorder),
            classes: self.classes.into_iter().collect(),
            properties: self.properties.into_iter().collect(),
            ..self.survey
        }
    }

    fn add(&mut self, events: &[Event], set_aside: SetAside) {
        self.survey.rejected += set_aside.rejects.len() as u64;
        self.survey.set_aside.extend(set_aside);
        self.survey.set_aside.rejects.truncate(MOST_LISTED);
        for event in events {
            let Interval { start, end } = event.interval;
            let span = self.survey.span.get_or_insert(event.interval);
            if end < span.end {
                self.disorder = Disorder {
                    count: self.disorder.count + 1,
                    delay: self.disorder.delay.max(span.end - end),
                };
            }
            *span = Interval { start: start.min(span.start), end: end.max(span.end) };
            self.survey.events += 1;
            self.survey.triples += event.asserted().len() as u64;
            for triple in event.asserted() {
                if triple.predicate == *vocab::rdf::TYPE {
                    if let Some(count) = listed(&mut self.classes, &triple.object) {
                        *count += 1;
                    }
                } else if let Some(usage) = listed(&mut self.properties, &triple.predicate) {
                    usage.count += 1;
                    if usage.samples.len() < SAMPLES && !usage.samples.contains(&triple.object) {
                        usage.samples.push(triple.object.clone());
                    }
                }
            }
        }
    }
}

/// The entry of `key`, unless it is new and the list is full.
fn listed<'a, V: Default>(map: &'a mut HashMap<Term, V>, key: &Term) -> Option<&'a mut V> {
    if map.len() < MOST_LISTED {
        Some(map.entry(key.clone()).or_default())
    } else {
        map.get_mut(key)
    }
}

//! A block of records, wherever it is.

use std::sync::Arc;

use super::error::Result;
use super::record::{Kind, Record};
use super::segment::{self, Key, Place, Projection, Segment, Streams, Summary};
use super::text;
use crate::model::Term;

/// Records of one kind that are read together. Cloning it is cheap.
#[derive(Clone)]
pub(super) struct Block {
    pub summary: Summary,
    pub home: Home,
}

#[derive(Clone)]
pub(super) enum Home {
    /// A segment, and the block's row group there.
    Segment(Arc<Segment>, usize),
    Memory(Arc<Vec<Record>>),
}

impl Block {
    /// The blocks of some segments, by kind and then in the order in which they were archived.
    pub(super) fn of_segments(segments: &[Arc<Segment>]) -> Vec<Self> {
        let mut blocks = Vec::new();
        for segment in segments {
            blocks.extend(segment.entry.blocks.iter().enumerate().map(|(group, entry)| Self {
                summary: entry.summary,
                home: Home::Segment(segment.clone(), group),
            }));
        }
        blocks.sort_by_key(Self::rank);
        blocks
    }

    pub(super) fn rank(&self) -> (Kind, u64) {
        (self.summary.kind, self.summary.last_sequence)
    }

    /// `None` if there are no records.
    pub(super) fn in_memory(records: Vec<Record>) -> Option<Self> {
        let summary = Summary::of(records.first()?.kind, &records);
        Some(Self { summary, home: Home::Memory(Arc::new(records)) })
    }

    /// The number of its segment.
    pub(super) fn segment(&self) -> Option<u64> {
        match &self.home {
            Home::Segment(segment, _) => Some(segment.entry.id),
            Home::Memory(_) => None,
        }
    }

    /// The bytes that it takes in its segment, with its share of the footer.
    pub(super) fn bytes(&self) -> u64 {
        let Home::Segment(segment, group) = &self.home else { return 0 };
        let entry = &segment.entry.blocks[*group];
        entry.data.length
            + entry.filter.length
            + segment.entry.footer.length / segment.entry.blocks.len() as u64
    }

    /// Its records, with at least the triples of the projection.
    pub(super) fn records(&self, projection: &Projection) -> Result<Arc<Vec<Record>>> {
        match &self.home {
            Home::Segment(segment, group) => segment.records(*group, projection).map(Arc::new),
            Home::Memory(records) => Ok(records.clone()),
        }
    }

    pub(super) fn streams(&self) -> Result<Streams> {
        match &self.home {
            Home::Segment(segment, group) => segment.streams(*group),
            Home::Memory(records) => Ok(segment::streams(records)),
        }
    }

    /// False if the term surely stands in that place in none of its records.
    pub(super) fn may_hold(&self, place: Place, term: &Term) -> Result<bool> {
        match &self.home {
            Home::Segment(segment, group) => segment.may_hold(*group, Key::new(place, term)),
            Home::Memory(_) => Ok(true),
        }
    }

    /// The [`text::hash`] of each term that stands in a place.
    pub(super) fn hashes(&self, place: Place) -> Result<Vec<u64>> {
        let mut hashes = Vec::new();
        match &self.home {
            Home::Segment(segment, group) => return segment.hashes(*group, place),
            Home::Memory(records) => {
                for record in records.iter() {
                    record.terms_in(place, |_, term| hashes.push(text::hash(term)));
                }
            }
        }
        Ok(hashes)
    }
}

impl Record {
    /// Gives each term that stands in a place, with the index of its triple if it has one.
    #[inline]
    pub(super) fn terms_in(&self, place: Place, mut each: impl FnMut(usize, &Term)) {
        match place {
            Place::Name => each(0, &self.name),
            Place::Description => {
                let taken = self.took.iter().map(|link| &link.event);
                (self.given_name().into_iter().chain([&self.event.stream]).chain(taken))
                    .for_each(|term| each(0, term));
            }
            Place::Subject | Place::Predicate | Place::Object => {
                for (index, triple) in self.event.triples().iter().enumerate() {
                    each(index, triple.terms()[place as usize]);
                }
            }
        }
    }
}

/// Each block's records in turn, decoded ahead on other threads.
pub(super) fn read(
    blocks: Vec<Block>,
    projection: Projection,
) -> impl Iterator<Item = Result<Vec<Record>>> + Send {
    super::job::ahead(blocks.into_iter().map(move |block| {
        let projection = projection.clone();
        move || block.records(&projection).map(Arc::unwrap_or_clone)
    }))
}

//! The archive as of one commit, for any number of readers beside the writer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block::{self, Block};
use super::catalog::{Catalog, Listing};
use super::error::Result;
use super::record::{Kind, Record};
use super::segment::{Place, Projection, Segment, Span};
use crate::model::{Term, Time};

/// How many segments are kept open, so that the writer cannot take them away. Small segments come
/// first, since they are the ones that merge by themselves.
const HELD_OPEN: usize = 200;

/// What an archive held when this was opened. Later commits do not show in it.
#[derive(Clone)]
pub struct Snapshot {
    /// That of the archive, or of each of its parts.
    pub(super) folders: Vec<PathBuf>,
    pub(super) segments: Vec<Arc<Segment>>,
    /// In the order of [`Block::rank`].
    pub(super) blocks: Vec<Block>,
    /// How many records an unfinished run has staged.
    pub(super) staged: u64,
}

impl Snapshot {
    /// Reads the catalog of the archive, or of each of its parts. This takes no lock and never
    /// waits for the writer's work.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let none = Self { folders: vec![], segments: vec![], blocks: vec![], staged: 0 };
        super::parts(folder.as_ref())?.iter().try_fold(none, |all, part| {
            Ok(all.joined(Self::of(part, &Catalog::open(part)?, false)?))
        })
    }

    pub(super) fn of(folder: &Path, catalog: &Catalog, with_staged: bool) -> Result<Self> {
        let mut listing = catalog.listing()?;
        loop {
            let Listing { mut segments, recent, counters, published } = listing;
            let listed = segments.len();
            segments.retain(|segment| with_staged || segment.id <= published.segment);
            let staged =
                (0..2).map(|kind| counters.sequences[kind] - published.sequences[kind]).sum();
            let mut segments: Vec<_> =
                segments.into_iter().map(|entry| Segment::new(folder, entry)).collect();
            segments.sort_by_key(|segment| segment.entry.footer.offset);
            let missing =
                segments.iter_mut().take(HELD_OPEN).map(Segment::hold).filter(|held| !held);
            if missing.count() > 0 {
                // A merge since the listing explains it. If not, whoever reads it will say so.
                listing = catalog.listing()?;
                if listing.counters != counters || listing.segments.len() != listed {
                    continue;
                }
            }
            segments.sort_by_key(|segment| segment.entry.id);
            let segments: Vec<_> = segments.into_iter().map(Arc::new).collect();
            let mut blocks = Block::of_segments(&segments);
            blocks.extend(recent.into_iter().filter_map(Block::in_memory));
            blocks.sort_by_key(Block::rank);
            return Ok(Self { folders: vec![folder.into()], segments, blocks, staged });
        }
    }

    /// The background knowledge of the last run that had any.
    pub fn knowledge(&self) -> Result<Option<Record>> {
        let blocks = self.blocks_of(Kind::Knowledge).cloned().collect();
        Ok(block::read(blocks, Projection::All).next().transpose()?.and_then(|mut all| all.pop()))
    }

    /// The records of some kinds that end within a span, in stream order and in batches.
    pub fn records(
        &self,
        kinds: &[Kind],
        ends: Span,
    ) -> impl Iterator<Item = Result<Vec<Record>>> + Send + use<> {
        let mut blocks: Vec<Block> = (kinds.iter().flat_map(|&kind| self.blocks_of(kind)))
            .filter(|block| block.summary.ends.overlaps(ends))
            .cloned()
            .collect();
        blocks.sort_by_key(|block| block.summary.ends.first);
        // Blocks may overlap in time. After each one, what ends before the next begins is in order.
        let limits: Vec<Option<Time>> =
            blocks.iter().skip(1).map(|next| Some(next.summary.ends.first)).chain([None]).collect();
        let mut waiting: Vec<Record> = Vec::new();
        block::read(blocks, Projection::All).zip(limits).map(move |(records, limit)| {
            waiting.extend(records?.into_iter().filter(|r| ends.contains(r.event.interval.end)));
            waiting.sort_by_key(|r| (r.event.interval.end, r.kind, r.sequence));
            let ready = waiting.partition_point(|r| limit.is_none_or(|t| r.event.interval.end < t));
            let later = waiting.split_off(ready);
            Ok(std::mem::replace(&mut waiting, later))
        })
    }

    /// The matches whose [`Record::sequence`] is above `after`, in its order and in batches: those
    /// of one query, or of all.
    pub fn matches_after(
        &self,
        after: u64,
        query: Option<Term>,
    ) -> impl Iterator<Item = Result<Vec<Record>>> + Send + use<> {
        let may_have = |block: &&Block| {
            let is_there = |query| block.may_hold(Place::Description, query);
            block.summary.last_sequence > after
                && query.as_ref().is_none_or(|query| is_there(query).unwrap_or(true))
        };
        let blocks = self.blocks_of(Kind::Match).filter(may_have).cloned().collect();
        block::read(blocks, Projection::All).map(move |records| {
            let is_wanted = |record: &Record| {
                record.sequence > after && query.as_ref().is_none_or(|q| *q == record.event.stream)
            };
            Ok(records?.into_iter().filter(is_wanted).collect())
        })
    }

    /// The blocks of events and of matches.
    pub(super) fn timed_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| block.summary.kind != Kind::Knowledge)
    }

    pub(super) fn blocks_of(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.summary.kind == kind)
    }
}
